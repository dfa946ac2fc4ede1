import type { BodySource, LargeBody } from "../definitions/message-type.js";
import type { Queryable } from "../definitions/query.js";
import { SodaError } from "../errors.js";

/** The kernel's chunk size. */
const CHUNK_BYTES = 1024 * 1024;

/** A body that stays in the database, and is read a chunk at a time. */
export class StoredBody implements LargeBody {
  readonly #source: Queryable;

  constructor(
    readonly ticket: Buffer,
    source: Queryable,
  ) {
    this.#source = source;
  }

  async *[Symbol.asyncIterator](): AsyncIterator<Buffer> {
    for (let chunk = 0; ; chunk++) {
      const { rows } = await this.#source.query("select soda.read_body($1, $2) as bytes", [
        this.ticket,
        chunk,
      ]);
      if (rows[0].bytes === null) return;
      yield rows[0].bytes;
    }
  }
}

/** Stores each body, and returns their tickets. One that was received is passed on without a copy. */
export async function upload(to: Queryable, bodies: readonly unknown[]): Promise<Buffer[]> {
  const tickets = [];
  for (const body of bodies)
    tickets.push(body instanceof StoredBody ? body.ticket : await uploadOne(to, body as BodySource));
  return tickets;
}

async function uploadOne(to: Queryable, source: BodySource): Promise<Buffer> {
  if (!(source instanceof Uint8Array) && !source?.[Symbol.asyncIterator]) throw notBytes();
  // One buffer serves every chunk, since each is awaited before the next is filled.
  const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
  let filled = 0;
  let ticket: Buffer | undefined;
  const flush = async (): Promise<Buffer> => {
    const { rows } = await to.query("select soda.append_body($1, $2) as ticket", [
      ticket,
      chunk.subarray(0, filled),
    ]);
    filled = 0;
    return rows[0].ticket;
  };
  for await (const piece of source instanceof Uint8Array ? [source] : source) {
    if (!(piece instanceof Uint8Array)) throw notBytes();
    for (let start = 0; start < piece.length; ) {
      const part = piece.subarray(start, start + CHUNK_BYTES - filled);
      chunk.set(part, filled);
      filled += part.length;
      start += part.length;
      if (filled === CHUNK_BYTES) ticket = await flush();
    }
  }
  return flush();
}

function notBytes(): SodaError {
  return new SodaError("invalid_body", "a stream body is not bytes", {
    hint: "Pass a Buffer, or a stream or async iterable of Buffers with no text encoding set.",
  });
}
