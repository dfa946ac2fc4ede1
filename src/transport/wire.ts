import { Ajv, type ValidateFunction } from "ajv";

/** What docs/wire-format.md fixes, apart from envelopes and manifests. */
export const VERSION = 1;
export const PATH = `/soda/v${VERSION}/`;
export const MAX_BODY_BYTES = 16 * 1024 * 1024;
/** The most that one envelope is asked to carry. With the parcel that overruns it, that is well within a body. */
export const MAX_BUDGET = 4 * 1024 * 1024;
export const MAX_WAIT_MS = 15_000;

/** The far side has sent something that no Soda would. */
export class Malformed extends Error {}

const ajv = new Ajv({ allowUnionTypes: true });

export function shape<T>(schema: object): ValidateFunction<T> {
  return ajv.compile<T>(schema);
}

/** JSON, and the bytes that it describes. */
export function writeFrame(json: string, bytes: readonly Buffer[]): Buffer {
  const length = Buffer.alloc(4);
  length.writeUInt32BE(Buffer.byteLength(json));
  return Buffer.concat([length, Buffer.from(json), ...bytes]);
}

export function readFrame<T>(frame: Buffer, fits: ValidateFunction<T>): { head: T; bytes: Buffer } {
  let head: unknown;
  let end: number;
  try {
    end = 4 + frame.readUInt32BE();
    head = JSON.parse(frame.toString("utf8", 4, end));
  } catch {
    throw new Malformed("The frame does not begin with JSON.");
  }
  if (!fits(head)) throw new Malformed(`${ajv.errorsText(fits.errors, { dataVar: "frame" }).slice(0, 200)}.`);
  return { head, bytes: frame.subarray(end) };
}

/** Cuts bytes into parts of these sizes, which must account for all of them. A null size has no part. */
export function split<Size extends number | null>(bytes: Buffer, sizes: readonly Size[]) {
  let end = 0;
  const parts = sizes.map((size) => {
    if (size === null) return null;
    end += size;
    return bytes.subarray(end - size, end);
  });
  if (end !== bytes.length) throw new Malformed("The sizes do not add up to the bytes.");
  return parts as (null extends Size ? Buffer | null : Buffer)[];
}

export const COUNT = { type: "integer", minimum: 0, maximum: Number.MAX_SAFE_INTEGER };
export const NAME = { type: "string", minLength: 1, maxLength: 128 };

export function list(items: object, maxItems: number): object {
  return { type: "array", items, maxItems };
}

/** Fields that it does not name are let through, so that a later release can add some. */
export function record(required: Record<string, object>, optional: Record<string, object> = {}) {
  return { type: "object", properties: { ...required, ...optional }, required: Object.keys(required) };
}

export function orNull(schema: { type: string }): object {
  return { ...schema, type: [schema.type, "null"] };
}
