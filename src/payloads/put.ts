import { setImmediate } from "node:timers/promises";
import { CHUNK_BYTES, inChunks } from "../database/chunks.js";
import type { Ticket } from "../definitions/claims.js";
import type { BodySource } from "../definitions/message-type.js";
import type { Queryable } from "../definitions/query.js";
import { SodaError } from "../errors.js";
import { type Format, Indexer } from "./indexer.js";

const FORMAT = "select soda.payload_format($1) as format";
const append = (alone: string) => `soda.append_payload($1, $2, $3, $4, ${alone})`;
const APPEND = `select ${append("$5")} as body`;
const FINISH = `select soda.create_payload(${append("false")}, $5, $6, $7, $8) as claim`;

const CHARSET = /\s*;\s*charset\s*=\s*"?([^";\s]*)"?/i;
const NO_FILTERS = { first: 0, bits: Buffer.alloc(0) };

interface Upload {
  readonly contentType: string;
  readonly keepFor: string | undefined;
  /** Each statement is a transaction of its own. */
  readonly alone: boolean;
}

export async function put(to: Queryable, source: BodySource | string, upload: Upload): Promise<Ticket> {
  const isText = typeof source === "string";
  if (isText && /\p{Surrogate}/u.test(source))
    throw new SodaError("invalid_body", "the text has half of a surrogate pair", {
      hint: "Pass well-formed text, or bytes.",
    });
  if (!isText && !(source instanceof Uint8Array) && !source?.[Symbol.asyncIterator])
    throw new SodaError("invalid_body", "a payload is a string, bytes or a stream", {
      hint: 'For a value, put JSON.stringify(value) with the contentType "application/json".',
    });
  let { contentType } = upload;
  let chunks = inChunks(isText ? Buffer.from(source) : source);
  // First, so that a stream that fails to open has a listener.
  const first = await chunks.next();
  const rest = chunks;
  try {
    const format: Format | null = (await to.query(FORMAT, [contentType])).rows[0].format;
    chunks = (async function* () {
      yield first.value;
      yield* rest;
    })();
    if (format) {
      const { asUtf8 } = await import("./utf8.js");
      chunks = inChunks(asUtf8(chunks, format, isText ? "utf-8" : CHARSET.exec(contentType)?.[1]));
      contentType = contentType.replace(CHARSET, "");
    }
    return await store(to, chunks, format ? new Indexer(format) : undefined, { ...upload, contentType });
  } finally {
    await rest.return(undefined);
  }
}

/** The database writes each chunk while the next is read and scanned. */
async function store(
  to: Queryable,
  chunks: AsyncIterable<Buffer>,
  indexer: Indexer | undefined,
  { contentType, keepFor, alone }: Upload,
): Promise<Ticket> {
  const copy = Buffer.allocUnsafe(CHUNK_BYTES);
  let written: Promise<Buffer | null> = Promise.resolve(null);
  let size = 0;
  for await (const chunk of chunks) {
    const { first, bits } = indexer?.write(chunk) ?? NO_FILTERS;
    const body = await written;
    size += chunk.length;
    if (chunk.length < CHUNK_BYTES) {
      const outline = indexer ? JSON.stringify(indexer.end().outline) : null;
      const values = [body, chunk, first, bits, contentType, keepFor ?? null, size, outline];
      return { claim: (await to.query(FINISH, values)).rows[0].claim, contentType };
    }
    chunk.copy(copy);
    written = to.query(APPEND, [body, copy, first, bits, alone]).then(({ rows }) => rows[0].body);
    written.catch(() => {});
    await setImmediate();
  }
  throw new Error("the last chunk was a full one");
}
