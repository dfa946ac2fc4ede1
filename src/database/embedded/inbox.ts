import { FROM_CLIENT, HEADER_BYTES } from "./protocol.js";

// PostgreSQL's own limits. It answers a breach with FATAL, which here would end everyone's session.
const SMALL_BYTES = 10_000;
const LARGE_BYTES = 0x3fff_fffe;
const { bind, copyData, functionCall, parse, query } = FROM_CLIENT;
const LARGE_TYPES: number[] = [bind, copyData, functionCall, parse, query];
const MAX_LENGTH = new Map(
  Object.values(FROM_CLIENT).map((type) => [type, LARGE_TYPES.includes(type) ? LARGE_BYTES : SMALL_BYTES]),
);

export class ProtocolViolation extends Error {}

/** Cuts one client's bytes into whole messages, copying only those that arrived in pieces. */
export class Inbox {
  readonly #chunks: Buffer[] = [];
  #size = 0;

  get isEmpty(): boolean {
    return this.#size === 0;
  }

  push(chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#size += chunk.length;
  }

  /** The next packet of the opening exchange, once all of it is here. */
  nextPacket(): Buffer | undefined {
    const length = this.#peek(4)?.readInt32BE(0);
    if (length === undefined) return undefined;
    if (length < 8 || length > SMALL_BYTES) throw new ProtocolViolation("invalid length of startup packet");
    return this.#take(length);
  }

  /** The next message, once all of it is here. */
  nextMessage(): Buffer | undefined {
    const header = this.#peek(HEADER_BYTES);
    if (!header) return undefined;
    const type = header.readUInt8(0);
    const length = header.readInt32BE(1);
    const maxLength = MAX_LENGTH.get(type);
    if (maxLength === undefined) throw new ProtocolViolation(`invalid frontend message type ${type}`);
    if (length < 4 || length > maxLength) throw new ProtocolViolation("invalid message length");
    return this.#take(length + 1);
  }

  /** The first chunk, joined with as many others as make it `bytes` long. */
  #peek(bytes: number): Buffer | undefined {
    if (this.#size < bytes) return undefined;
    let count = 0;
    let joined = 0;
    for (const chunk of this.#chunks) {
      count++;
      joined += chunk.length;
      if (joined >= bytes) break;
    }
    if (count > 1) this.#chunks.unshift(Buffer.concat(this.#chunks.splice(0, count)));
    return this.#chunks[0];
  }

  #take(bytes: number): Buffer | undefined {
    const first = this.#peek(bytes);
    if (!first) return undefined;
    this.#size -= bytes;
    if (first.length === bytes) return this.#chunks.shift();
    this.#chunks[0] = first.subarray(bytes);
    return first.subarray(0, bytes);
  }
}
