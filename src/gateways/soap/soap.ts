import { isUtf8 } from "node:buffer";
import type { XmlDocument } from "libxml2-wasm";
import { send } from "../../net/response.js";
import type { Exchange } from "../exchange.js";
import { invalid } from "../method.js";
import { notFound } from "../refusals.js";
import { Addressing, defaultAction } from "./addressing.js";
import { envelope, parse, partsOf, SOAP_11, SOAP_12, versionOf } from "./envelope.js";
import { ProtocolFault, problemFault, protocolFault, type Reply } from "./fault.js";
import { type Invocation, readInvocation, writeResult } from "./invocation.js";
import { WSRM } from "./namespaces.js";
import { readReliable } from "./reliable/reliable.js";
import { TryAgain } from "./reliable/turns.js";
import { wsdl } from "./wsdl.js";

const OPENING_BRACE = 0x7b;

export async function describe({ endpoint, site, address, response }: Exchange): Promise<void> {
  if (endpoint.wsdl === "none") throw notFound("This endpoint has no WSDL.");
  // A custom one was text before it was stored, and goes out as UTF-8 whatever it declares.
  const custom = endpoint.wsdl?.replace(/^<\?xml\s[^>]*>/, "");
  send(
    response,
    200,
    SOAP_11.contentType,
    custom ?? wsdl(endpoint, address, await site.catalog.methods(endpoint)),
  );
}

export async function answer(exchange: Exchange): Promise<void> {
  const { request, response, endpoint } = exchange;
  const bytes = await exchange.body();
  // Whoever sends JSON here has left out the method, and could not read a fault.
  if (bytes[0] === OPENING_BRACE)
    throw invalid(`This address takes SOAP. Send JSON to /${endpoint.name}/METHOD.`);
  const { "content-type": contentType = "" } = request.headers;
  let version = /application\/soap\+xml/i.test(contentType) ? SOAP_12 : SOAP_11;
  let addressing: Addressing | undefined;
  let reply: Reply | undefined;
  try {
    if (/^multipart\//i.test(contentType))
      throw invalid(
        "MTOM and attachments are not accepted. Send the envelope as text, with bytes as base64.",
      );
    const document = documentIn(exchange, bytes);
    let run: () => Promise<Reply | undefined>;
    try {
      const { root } = document;
      version = versionOf(root);
      if (document.dtd) throw invalid("SOAP allows no DOCTYPE.");
      const parts = partsOf(root, version);
      const isReliable =
        endpoint.requireSequence || parts.reliability.length > 0 || parts.body[0]?.namespaceUri === WSRM;
      if (isReliable || parts.addressing.length > 0) addressing = new Addressing();
      addressing?.read(parts.addressing);
      const plain = async () => plainCall(exchange, await readInvocation(exchange, parts.body), addressing);
      run = await (addressing && isReliable
        ? readReliable({ exchange, version, addressing, bytes }, parts, plain)
        : plain());
    } finally {
      document.dispose();
    }
    reply = await run();
  } catch (error) {
    // As a fault, it would end the client's sequence.
    if (error instanceof TryAgain) throw error;
    if (error instanceof ProtocolFault) reply = protocolFault(version, error);
    else {
      reply = problemFault(version, exchange.problem(error));
      // WCF reads no fault that comes with SOAP 1.2's 400, and its stock bindings for 1.2 are addressed.
      if (addressing) reply = { ...reply, status: 500 };
    }
  }
  if (!reply) return void response.writeHead(202, { "content-length": 0 }).end();
  const headers = addressing ? addressing.headersOf(reply) + reply.headers : "";
  send(response, reply.status, version.contentType, envelope(version, headers, reply.body));
}

/** A byte order mark or a charset overrules the declaration, which tools often leave wrong. */
function documentIn(exchange: Exchange, bytes: Buffer): XmlDocument {
  const encoding = exchange.encodingOf(bytes);
  if (!encoding) return parse(bytes, undefined);
  const isReady = encoding === "utf-8" && isUtf8(bytes);
  return parse(isReady ? bytes : Buffer.from(exchange.text(bytes, encoding)), "utf-8");
}

function plainCall(
  exchange: Exchange,
  { name, method, input }: Invocation,
  addressing: Addressing | undefined,
) {
  return async (): Promise<Reply | undefined> => {
    const json = exchange.unwrap(await method.call(exchange.call(name, input)));
    if (addressing?.wantsReply === false) return undefined;
    const action = addressing ? defaultAction(exchange.endpoint, `${name}Response`) : "";
    return { status: 200, action, headers: "", body: writeResult(exchange.endpoint, name, method, json) };
  };
}
