import { readFile } from "node:fs/promises";
import type { IncomingMessage, ServerResponse } from "node:http";
import { send, wrongMethod } from "../../net/response.js";
import { notFound } from "../refusals.js";

const BUILT = new URL("../../console/", import.meta.url);

const TYPES = new Map([
  ["index.html", "text/html"],
  ["main.js", "text/javascript"],
  ["main.css", "text/css"],
  ["icon.svg", "image/svg+xml"],
]);

export async function sendFile(
  request: IncomingMessage,
  response: ServerResponse,
  path: string[],
): Promise<void> {
  if (request.method !== "GET" && request.method !== "HEAD") throw wrongMethod(response, "GET");
  // Relative, as all the console's addresses are, so that a proxy may put it under a prefix.
  if (path.length === 0) return void response.writeHead(302, { location: "console/" }).end();
  const name = path.join("/") || "index.html";
  const type = TYPES.get(name);
  if (!type) throw notFound("The console has no such file.");
  send(response, 200, `${type}; charset=utf-8`, await readFile(new URL(name, BUILT)));
}
