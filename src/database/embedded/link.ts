import type { Socket } from "node:net";
import type { MessagePort } from "node:worker_threads";

/** One end of a byte pipe between a client and the engine: a port in its process, a socket from others. */
export interface Link {
  listen(onData: (chunk: Buffer) => void, onClose: () => void): void;
  /** Sends a copy, so the caller may reuse the parts. */
  send(parts: readonly Buffer[]): void;
  /** Closes once what was sent is on its way. */
  end(): void;
  destroy(): void;
  ref(): void;
  unref(): void;
}

export function portLink(port: MessagePort): Link {
  return {
    listen(onData, onClose) {
      port.on("message", (bytes: ArrayBuffer) => onData(Buffer.from(bytes))).once("close", onClose);
    },
    send(parts) {
      // Memory of its own, outside Buffer's pool, can be handed to the other thread without a second copy.
      const bytes = Buffer.allocUnsafeSlow(parts.reduce((sum, part) => sum + part.length, 0));
      let at = 0;
      for (const part of parts) at += part.copy(bytes, at);
      port.postMessage(bytes.buffer, [bytes.buffer]);
    },
    end: () => port.close(),
    destroy: () => port.close(),
    ref: () => port.ref(),
    unref: () => port.unref(),
  };
}

export function socketLink(socket: Socket): Link {
  // Every failure means that the other end has gone, which "close" then reports.
  socket.on("error", () => {});
  return {
    listen(onData, onClose) {
      if (socket.closed) process.nextTick(onClose);
      else socket.on("data", onData).once("close", onClose);
    },
    send: (parts) => void socket.write(Buffer.concat(parts)),
    end: () => socket.destroySoon(),
    destroy: () => socket.destroy(),
    ref: () => socket.ref(),
    unref: () => socket.unref(),
  };
}
