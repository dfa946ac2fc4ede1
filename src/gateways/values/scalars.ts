import { isWhole } from "../../validation/decimal.js";
import { digitsOf, writeExactJson } from "../../validation/json-text.js";
import type { Schema } from "../method.js";
import { ISO, isoDuration, isoTime, isoTimestamp, postgresDuration, toMicroseconds } from "./times.js";

/** A type that has no parts. PostgreSQL checks whatever `read` lets through. */
export interface Scalar {
  readonly schema: Schema;
  /** Finishes "it must be ...". */
  readonly expected: string;
  /** A JSON value as the server reads it, or undefined if it is not of this type. */
  read(value: unknown): string | undefined;
  /** The server's text as JSON text. */
  write(text: string): string;
}

/** The server's text is not of the type that the catalog gave a moment ago. */
export class Outdated extends Error {}

const asIs = (text: string) => text;
const NUMBER = /^-?\d+(\.\d+)?(e[+-]?\d+)?$/;
const NOT_FINITE = /^(NaN|-?Infinity)$/;

function writeNumber(text: string): string {
  if (NUMBER.test(text)) return text;
  if (NOT_FINITE.test(text)) return `"${text}"`;
  throw new Outdated();
}

/** The test is quicker than JSON.stringify, and most text passes it. */
function writeString(text: string): string {
  return /^[ !#-[\]-\uD7FF]*$/.test(text) ? `"${text}"` : JSON.stringify(text);
}

function string(
  schema: Schema,
  expected: string,
  pattern?: Pick<RegExp, "test">,
  read = asIs,
  write = asIs,
): Scalar {
  return {
    schema: { type: "string", ...schema },
    expected,
    read: (value) => (typeof value === "string" && pattern?.test(value) !== false ? read(value) : undefined),
    write: (text) => writeString(write(text)),
  };
}

/** Some languages write 5 as 5.0. */
function wholeNumber(value: unknown): string | undefined {
  const digits = digitsOf(value) ?? "";
  if (/^-?\d+$/.test(digits)) return digits;
  return digits && isWhole(digits) && Number.isSafeInteger(Number(digits))
    ? String(Number(digits))
    : undefined;
}

/** Node would drop a stray character, or one too many, without a word. */
export function isBase64(text: string): boolean {
  return /^[A-Za-z0-9+/]*={0,2}$/.test(text) && text.replace(/==?$/, "").length % 4 !== 1;
}

function integer(schema: Schema): Scalar {
  return {
    schema: { type: "integer", format: "int32", ...schema },
    expected: "a whole number",
    read: wholeNumber,
    write: writeNumber,
  };
}

function float(format: string): Scalar {
  return {
    schema: { type: "number", format },
    expected: "a number",
    read: (value) => (typeof value === "string" && NOT_FINITE.test(value) ? value : digitsOf(value)),
    write: writeNumber,
  };
}

/** Written as a string, since most clients would round a number. Either is read, with every digit. */
function exact(format: string, expected: string, pattern: RegExp, ofNumber = digitsOf): Scalar {
  const asString = string({ format }, expected, pattern);
  return { ...asString, read: (value) => asString.read(ofNumber(value) ?? value) };
}

const JSON_VALUE: Scalar = { schema: {}, expected: "JSON", read: writeExactJson, write: asIs };

export const TEXT = string({}, "a string");

export function oneOf(labels: string[], title: string): Scalar {
  const known = new Set<unknown>(labels);
  return {
    ...string({ title, enum: labels }, `one of ${JSON.stringify(labels)}`),
    read: (value) => (known.has(value) ? (value as string) : undefined),
  };
}

/** By their names in pg_catalog. Any other type travels as its text. */
export const SCALARS: Record<string, Scalar | undefined> = {
  bool: {
    schema: { type: "boolean" },
    expected: "true or false",
    read: (value) => (typeof value === "boolean" ? String(value) : undefined),
    write: (text) => String(text === "t"),
  },
  int2: integer({ minimum: -32768, maximum: 32767 }),
  int4: integer({}),
  int8: exact("int64", "a whole number", /^[+-]?\d+$/, wholeNumber),
  numeric: exact("decimal", "a decimal number", /^([+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?|NaN|-?Infinity)$/),
  float4: float("float"),
  float8: float("double"),
  json: JSON_VALUE,
  jsonb: JSON_VALUE,
  uuid: string({ format: "uuid" }, "a UUID"),
  bytea: string(
    { contentEncoding: "base64" },
    "base64",
    { test: isBase64 },
    (base64) => `\\x${Buffer.from(base64, "base64").toString("hex")}`,
    (hex) => Buffer.from(hex.slice(2), "hex").toString("base64"),
  ),
  date: string({ format: "date" }, "a date, such as 2030-01-31", ISO.date),
  time: string({ format: "time-local" }, "a time with no offset, such as 09:30:00", ISO.time, toMicroseconds),
  timetz: string(
    { format: "time" },
    "a time with an offset, such as 09:30:00+01:00",
    ISO.timetz,
    toMicroseconds,
    isoTime,
  ),
  timestamp: string(
    { format: "date-time-local" },
    "a date and time with no offset, such as 2030-01-31T09:30:00",
    ISO.timestamp,
    toMicroseconds,
    isoTime,
  ),
  timestamptz: string(
    { format: "date-time" },
    "a date and time with an offset, such as 2030-01-31T09:30:00Z",
    ISO.timestamptz,
    toMicroseconds,
    isoTimestamp,
  ),
  interval: string(
    { format: "duration" },
    "a duration, such as P1DT2H",
    undefined,
    postgresDuration,
    isoDuration,
  ),
};
