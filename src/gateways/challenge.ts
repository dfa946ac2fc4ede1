import type { ServerResponse } from "node:http";
import { finished } from "node:stream";
import type { Problem } from "../definitions/problem.js";
import { problemDocument, sendProblem } from "../net/response.js";

const LINGER_MS = 30_000;

/**
 * Asks for a credential. .NET sends its password only after a 401, and reads that only once it has sent its whole body.
 * So the answer goes at once, but the connection stays for a while, and what still comes on it is thrown away.
 */
export function challenge(response: ServerResponse, problem: Problem): void {
  const { req: request } = response;
  response.setHeader("www-authenticate", ['Basic realm="soda", charset="UTF-8"', "Bearer"]);
  if (request.complete || request.method !== "POST") return void sendProblem(response, problem);
  const body = JSON.stringify(problemDocument(problem));
  response.writeHead(problem.status, {
    "content-type": "application/problem+json",
    "content-length": Buffer.byteLength(body),
    connection: "close",
  });
  response.write(body);
  const timer = setTimeout(() => response.destroy(), LINGER_MS).unref();
  finished(request.resume(), () => {
    clearTimeout(timer);
    response.end();
  });
}
