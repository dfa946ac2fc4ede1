import { type ServerResponse, STATUS_CODES } from "node:http";
import { finished } from "node:stream";
import { type Problem, ProblemError } from "../definitions/problem.js";

const LINGER_MS = 30_000;

/**
 * Some clients, .NET's among them, read an answer only once they have sent their whole body. So one that comes early goes
 * at once, but the connection stays for a while, and what still comes on it is thrown away.
 */
export function send(response: ServerResponse, status: number, type: string, body: string | Buffer): void {
  const { req: request } = response;
  const headers = { "content-type": type, "content-length": Buffer.byteLength(body) };
  if (request.complete || !hasBody(request.headers))
    return void response.writeHead(status, headers).end(body);
  response.setHeader("connection", "close").writeHead(status, headers).write(body);
  const timer = setTimeout(() => response.destroy(), LINGER_MS).unref();
  finished(request.resume(), () => {
    clearTimeout(timer);
    response.end();
  });
}

function hasBody(headers: ServerResponse["req"]["headers"]): boolean {
  return Number(headers["content-length"]) > 0 || headers["transfer-encoding"] !== undefined;
}

/** As RFC 9457 has it. */
export function problemDocument({ status, detail, code }: Problem) {
  return { status, title: STATUS_CODES[status], detail, code };
}

export function sendProblem(response: ServerResponse, problem: Problem): void {
  if (response.headersSent) response.destroy();
  else send(response, problem.status, "application/problem+json", JSON.stringify(problemDocument(problem)));
}

export function wrongMethod(response: ServerResponse, ...allowed: string[]): ProblemError {
  response.setHeader("allow", allowed.join(", "));
  return new ProblemError(405, `Use ${allowed.join(" or ")}.`, { code: "wrong_method" });
}

/** Aborted once the caller has gone, or has been answered. */
export function goneSignal(response: ServerResponse): AbortSignal {
  const gone = new AbortController();
  if (response.closed) gone.abort();
  else response.once("close", () => gone.abort());
  return gone.signal;
}
