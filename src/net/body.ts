import type { IncomingMessage } from "node:http";
import { ProblemError } from "../definitions/problem.js";

/** Refuses a body that declares itself too large without reading it, and any other once it is. */
export function checkLength(
  message: IncomingMessage,
  limit: number,
  length: string | number | undefined = message.headers["content-length"],
): void {
  if (Number(length) > limit) throw tooLarge("body", limit);
}

export function tooLarge(what: string, limit: number): ProblemError {
  return new ProblemError(413, `The ${what} is over the limit of ${limit} bytes.`, {
    code: "body_too_large",
  });
}

/** `take` is told of each piece, and may throw to refuse it. On events, since an iterator costs a tenth of a small call. */
export function readBody(
  message: IncomingMessage,
  limit: number,
  take?: (bytes: number) => void,
): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    checkLength(message, limit);
    const chunks: Buffer[] = [];
    let length = 0;
    const onData = (chunk: Buffer) => {
      try {
        length += chunk.length;
        checkLength(message, limit, length);
        take?.(chunk.length);
        chunks.push(chunk);
      } catch (error) {
        message.off("data", onData).pause();
        reject(error);
      }
    };
    const onClose = () => {
      if (!message.readableEnded) reject(message.errored ?? new Error("the connection was closed"));
    };
    if (message.destroyed) return onClose();
    message.on("data", onData).on("close", onClose);
    message.on("end", () =>
      resolve(chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks, length)),
    );
  });
}
