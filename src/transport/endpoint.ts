import { timingSafeEqual } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { TLSSocket } from "node:tls";
import { ProblemError } from "../definitions/problem.js";
import { describeError } from "../errors.js";
import type { Log } from "../log.js";
import { checkLength, readBody } from "../net/body.js";
import { goneSignal, send, wrongMethod } from "../net/response.js";
import type { Responder } from "../net/server.js";
import { bearerToken, readLabel } from "./envelope.js";
import type { Line, Links } from "./links.js";
import { asRefusal } from "./refusal.js";
import {
  COUNT,
  list,
  MAX_BODY_BYTES,
  MAX_BUDGET,
  MAX_WAIT_MS,
  PATH,
  readFrame,
  record,
  shape,
  VERSION,
  writeFrame,
} from "./wire.js";

interface Call extends Line {
  readonly body: Buffer;
  readonly query: URLSearchParams;
  readonly gone: AbortSignal;
}

/** Bounds the memory that one peer can take up. */
const BYTES_IN_HAND = 4 * MAX_BODY_BYTES;
const BEARER = /^Bearer (([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\.([1-9]\d{0,8})\.[0-9a-f]{64})$/i;

const VERBS = new Map([
  [`${PATH}exchange`, exchange],
  [`${PATH}leave`, leave],
  [`${PATH}collect`, collect],
]);

/** Answers peers. Nothing of a body is read until its sender is known. */
export function answerPeers(links: Links, log: Log): Responder {
  const inHand = new Map<string, number>();
  let lastProblem = "";
  return async (request, response) => {
    try {
      const [path = "", query] = (request.url ?? "").split("?");
      const verb = VERBS.get(path);
      if (!verb)
        throw new ProblemError(404, `This is Soda, wire format ${VERSION}. Its requests go to ${PATH}.`);
      if (request.method !== "POST") throw wrongMethod(response, "POST");
      checkLength(request, MAX_BODY_BYTES);
      const caller = await authenticate(links, request);

      // Even an empty request holds a connection, and may be answered with much.
      const bytes = Math.max(Number(request.headers["content-length"] ?? MAX_BODY_BYTES), 128 * 1024);
      const add = (amount: number) => inHand.set(caller.peerId, (inHand.get(caller.peerId) ?? 0) + amount);
      try {
        if ((add(bytes).get(caller.peerId) ?? 0) > BYTES_IN_HAND)
          throw new ProblemError(429, "This peer has too many requests open.");
        const body = await readBody(request, MAX_BODY_BYTES);
        const call = { ...caller, body, query: new URLSearchParams(query), gone: goneSignal(response) };
        send(response, 200, "application/octet-stream", await verb(links, call));
      } finally {
        add(-bytes);
      }
    } catch (error) {
      const refusal = asRefusal(error);
      if (refusal?.status === 401) response.setHeader("www-authenticate", "Bearer");
      if (refusal) throw refusal;
      const problem = describeError(error);
      if (!request.socket.destroyed && problem !== lastProblem) {
        lastProblem = problem;
        log({ level: "warn", message: `a peer's request failed, and it will try again: ${problem}`, error });
      }
      throw new ProblemError(503, "The database there is not available.");
    }
  };
}

async function authenticate(links: Links, { headers, socket }: IncomingMessage): Promise<Line> {
  const [, token, peerId = "", generation] = BEARER.exec(headers.authorization ?? "") ?? [];
  if (!token) throw new ProblemError(401, "The request has no credential.");
  const caller = { peerId, generation: Number(generation) };
  const { rows } = await links.pool.query("select * from soda.peer_secret($1, $2)", [peerId, generation]);
  const { secret, certificate } = rows[0];
  if (
    !secret ||
    !timingSafeEqual(Buffer.from(token), Buffer.from(bearerToken(peerId, caller.generation, secret)))
  )
    throw new ProblemError(401, "The credential is not known there, or has been revoked or replaced.");
  const shown =
    socket instanceof TLSSocket && socket.authorized ? socket.getPeerCertificate().subject?.CN : undefined;
  if (certificate !== null && shown !== certificate)
    throw new ProblemError(401, `The credential is valid only with a certificate for "${certificate}".`);
  return { ...caller, secret };
}

async function exchange(links: Links, call: Call): Promise<Buffer> {
  const { budget, waitMs } = patience(call);
  const { linkId } = await links.receive(call.body, { line: call, fromHolder: true });
  if (budget > 0) links.collecting.set(linkId, true);
  return (await links.next(linkId, budget, budget > 0 ? waitMs : 0, call.gone)).seal();
}

async function leave(links: Links, { peerId, generation, body, query }: Call): Promise<Buffer> {
  readLabel(body);
  // It must fit into the answer to a collection, after a full budget of others.
  if (body.length > MAX_BODY_BYTES - MAX_BUDGET - 1024 * 1024)
    throw new ProblemError(413, "The envelope is too large to forward.");
  const values = [
    peerId,
    generation,
    query.get("to")?.slice(0, 300),
    query.get("topic")?.slice(0, 100),
    body,
  ];
  await links.write("select soda.leave_envelope($1, $2, $3, $4, $5)", values);
  return Buffer.alloc(0);
}

const fitsCollection = shape<{ done: number[] }>(record({ done: list(COUNT, 1000) }));

async function collect(links: Links, call: Call): Promise<Buffer> {
  const { budget, waitMs } = patience(call);
  const values = [call.peerId, call.generation, readFrame(call.body, fitsCollection).head.done, budget];
  const look = () =>
    links.write("select id::text, sender, bytes from soda.collect_envelopes($1, $2, $3, $4)", values);
  const { rows } = await links.lookout.await(
    call.peerId,
    waitMs,
    call.gone,
    look,
    (found) => found.rows.length > 0,
  );
  const envelopes = rows.map(({ id, sender, bytes }) => ({
    id: Number(id),
    from: sender,
    size: bytes.length,
  }));
  return writeFrame(
    JSON.stringify({ envelopes }),
    rows.map(({ bytes }) => bytes),
  );
}

/** How much the caller will take, and how long it will wait for it. */
function patience({ query }: Call): { budget: number; waitMs: number } {
  const count = (field: string, most: number) => {
    const text = query.get(field) ?? "0";
    if (!/^\d+$/.test(text)) throw new ProblemError(400, `"${field}" is not a whole number.`);
    return Math.min(Number(text), most);
  };
  return { budget: count("budget", MAX_BUDGET), waitMs: count("wait", MAX_WAIT_MS) };
}
