import type { XmlElement } from "libxml2-wasm";
import type { Problem } from "../../../definitions/problem.js";
import type { Exchange } from "../../exchange.js";
import { invalid } from "../../method.js";
import { escapeLabel } from "../../xml-text.js";
import { type Addressing, defaultAction } from "../addressing.js";
import type { Parts, Version } from "../envelope.js";
import { ProtocolFault, problemFault, type Reply } from "../fault.js";
import { readInvocation, writeResult } from "../invocation.js";
import { WSRM } from "../namespaces.js";
import {
  acknowledgement,
  type Headers,
  identified,
  identifierIn,
  readCreation,
  readHeaders,
  sequenceHeader,
  unknownSequence,
} from "./elements.js";
import { Sequences } from "./sequences.js";
import { type Message, type Result, TryAgain, takeTurn } from "./turns.js";

interface Incoming {
  readonly exchange: Exchange;
  readonly version: Version;
  readonly addressing: Addressing;
  readonly bytes: Buffer;
}

/** Makes the reply, and needs the document no more. With none, the response is an empty 202. */
type Run = () => Promise<Reply | undefined>;

/** Reads a request that has to do with WS-ReliableMessaging. `readPlain` reads a call that is in no sequence. */
export function readReliable(incoming: Incoming, parts: Parts, readPlain: () => Promise<Run>): Promise<Run> {
  return new ReliableRequest(incoming, readHeaders(parts.reliability)).read(parts.body, readPlain);
}

class ReliableRequest {
  readonly #sequences: Sequences;

  constructor(
    private readonly incoming: Incoming,
    private readonly headers: Headers,
  ) {
    this.#sequences = new Sequences(incoming.exchange);
  }

  async read(body: XmlElement[], readPlain: () => Promise<Run>): Promise<Run> {
    const { place, asked, seen } = this.headers;
    const [first] = body;
    if (first?.namespaceUri === WSRM) return this.#repeatable(this.#readOperation(first));
    if (place) return this.#repeatable(await this.#readMessage(place, body));
    if (!first && asked.size + seen.size > 0) return this.#repeatable(() => this.#acknowledge());
    if (this.incoming.exchange.endpoint.requireSequence)
      throw new ProtocolFault(["wsrm:WSRMRequired"], "This endpoint takes SOAP calls only in a sequence.");
    const run = await readPlain();
    return async () => {
      const headers = await this.#answerRiders();
      const reply = await run();
      return reply && { ...reply, headers };
    };
  }

  /** If the sequence's own bookkeeping fails, the client is to send the same again. */
  #repeatable(run: Run): Run {
    return () =>
      run().catch((error) => {
        if (error instanceof ProtocolFault || error instanceof TryAgain) throw error;
        throw new TryAgain({ ...this.incoming.exchange.problem(error), status: 503 });
      });
  }

  #readOperation(request: XmlElement): Run {
    const { name } = request;
    const response = (content: string, headers: string): Reply => ({
      status: 200,
      action: `${WSRM}/${name}Response`,
      headers,
      body: `<wsrm:${name}Response>${content}</wsrm:${name}Response>`,
    });
    if (name === "CreateSequence") {
      const { offer, expires } = readCreation(request);
      return async () => response(await this.#create(offer, expires), await this.#answerRiders());
    }
    if (name !== "CloseSequence" && name !== "TerminateSequence")
      throw invalid(`<${name}> is not a request of WS-ReliableMessaging.`);
    const identifier = identifierIn(request);
    return async () => {
      const others = await this.#answerRiders(identifier);
      const accepted = await this.#sequences.end(
        identifier,
        name === "CloseSequence" ? "closed" : "terminated",
      );
      return response(identified(identifier), acknowledgement(identifier, accepted, true) + others);
    };
  }

  async #create(offer: string | undefined, expires: string | undefined): Promise<string> {
    const { addressing, exchange } = this.incoming;
    // WCF wants back the very address that it wrote.
    const address = escapeLabel(addressing.to ?? exchange.address);
    return [
      identified(await this.#sequences.create(offer, expires)),
      expires && `<wsrm:Expires>${expires}</wsrm:Expires>`,
      "<wsrm:IncompleteSequenceBehavior>NoDiscard</wsrm:IncompleteSequenceBehavior>",
      offer && `<wsrm:Accept><wsrm:AcksTo><wsa:Address>${address}</wsa:Address></wsrm:AcksTo></wsrm:Accept>`,
    ].join("");
  }

  async #readMessage(
    { identifier, number }: NonNullable<Headers["place"]>,
    body: XmlElement[],
  ): Promise<Run> {
    const { exchange, addressing, bytes } = this.incoming;
    const { seen, asked } = this.headers;
    if (exchange.request.headers["idempotency-key"] !== undefined)
      throw invalid("A message in a sequence is known by its number, and takes no Idempotency-Key.");
    const message: Message = {
      identifier,
      number,
      name: body[0]?.name.slice(0, 200) ?? "",
      // A body that cannot be read has its turn too, or the messages behind it would never have theirs.
      invocation: await readInvocation(exchange, body).catch((error) => exchange.problem(error)),
      wantsReply: addressing.wantsReply,
      seen,
      envelope: bytes,
    };
    return async () => {
      const result = await takeTurn(exchange, this.#sequences, message);
      const { offer, answer } = result;
      // WCF takes any envelope for the end of its request.
      if (!result.isAccepted && asked.size === 0) return undefined;
      const headers = result.acknowledgement + (await this.#answerRiders(identifier, offer));
      if (!answer || (!addressing.wantsReply && "json" in answer.outcome)) return acknowledgements(headers);
      const { status, action, body } = await this.#write(message, answer);
      return {
        status,
        action,
        body,
        headers: offer === null ? headers : sequenceHeader(offer, number) + headers,
      };
    };
  }

  async #write({ invocation }: Message, { name, outcome }: NonNullable<Result["answer"]>): Promise<Reply> {
    const { exchange, version } = this.incoming;
    const { endpoint } = exchange;
    const fault = (problem: Problem) => ({
      ...problemFault(version, problem, defaultAction(endpoint, name, "Fault", "Problem")),
      // WCF does not read the envelope of a 400, and would give up the whole sequence.
      status: 500,
    });
    if ("problem" in outcome) return fault(outcome.problem);
    const method = "method" in invocation && invocation.name === name ? invocation.method : undefined;
    try {
      const body = writeResult(endpoint, name, method, outcome.json);
      return { status: 200, action: defaultAction(endpoint, `${name}Response`), headers: "", body };
    } catch (error) {
      return fault(exchange.problem(error));
    }
  }

  /** For an envelope that has nothing but these headers. */
  async #acknowledge(): Promise<Reply | undefined> {
    for (const [offer, ranges] of this.headers.seen) {
      const isValid = await this.#sequences.acknowledge(offer, ranges);
      if (isValid === null) throw unknownSequence(offer);
      if (!isValid)
        throw new ProtocolFault(["wsrm:InvalidAcknowledgement"], "It covers an answer that was never sent.", {
          detail: echoed(offer, ranges),
        });
    }
    let headers = "";
    for (const identifier of this.headers.asked) headers += await this.#acknowledgementOf(identifier);
    return headers ? acknowledgements(headers) : undefined;
  }

  /** For the headers that ride on a message, apart from its own sequence's. A fault of theirs must not become its fault. */
  async #answerRiders(own?: string, ownOffer?: string | null): Promise<string> {
    for (const [offer, ranges] of this.headers.seen)
      if (offer !== ownOffer) await this.#sequences.acknowledge(offer, ranges);
    let headers = "";
    for (const identifier of this.headers.asked) {
      if (identifier === own) continue;
      headers += await this.#acknowledgementOf(identifier).catch((error) => {
        if (error instanceof ProtocolFault) return "";
        throw error;
      });
    }
    return headers;
  }

  async #acknowledgementOf(identifier: string): Promise<string> {
    const { accepted, state } = await this.#sequences.visit(identifier);
    return acknowledgement(identifier, accepted, state === "closed");
  }
}

function acknowledgements(headers: string): Reply {
  return { status: 200, action: `${WSRM}/SequenceAcknowledgement`, headers, body: "" };
}

function echoed(offer: string, ranges: string): string {
  const elements = [...ranges.matchAll(/(\d+),(\d+)/g)].map(
    ([, lower, upper]) => `<wsrm:AcknowledgementRange Lower="${lower}" Upper="${upper}"/>`,
  );
  return `<wsrm:SequenceAcknowledgement>${identified(offer)}${elements.join("")}</wsrm:SequenceAcknowledgement>`;
}
