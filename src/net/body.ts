import type { IncomingMessage } from "node:http";
import { HttpError } from "./http-error.js";

/** Refuses a body that declares itself too large without reading it, and any other once it is. */
export function checkLength(
  message: IncomingMessage,
  limit: number,
  length = message.headers["content-length"],
): void {
  if (Number(length) > limit) throw new HttpError(413, `The body is over the limit of ${limit} bytes.`);
}

export async function readBody(message: IncomingMessage, limit: number): Promise<Buffer> {
  checkLength(message, limit);
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of message.iterator({ destroyOnReturn: false })) {
    length += chunk.length;
    checkLength(message, limit, String(length));
    chunks.push(chunk);
  }
  return Buffer.concat(chunks, length);
}
