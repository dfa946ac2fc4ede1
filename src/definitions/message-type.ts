import { createHash } from "node:crypto";
import { inspect } from "node:util";
import type { StandardSchemaV1 } from "@standard-schema/spec";
import { SodaError } from "../errors.js";
import { type About, aboutOf } from "./about.js";
import { checkOptionNames } from "./options.js";
import { canExport, exportInput, isStandard, refusal } from "./standard-schema.js";

export type Validation =
  "none" | "empty" | "well_formed_xml" | "fragment_xml" | "valid_xml" | "json" | "json_schema" | "stream";

/** `In` is what senders pass, `Out` is `message.body`. */
export interface MessageType<Name extends string = string, In = unknown, Out = unknown> extends About {
  readonly name: Name;
  readonly validation: Validation;
  /** For `json_schema`: what the database stores. */
  readonly jsonSchema?: object;
  /** For `valid_xml`: the schema collection. */
  readonly xsd?: readonly string[];
  /** A short stable hash of `jsonSchema` or `xsd`. Key order does not matter. */
  readonly fingerprint?: string;
  readonly standard?: StandardSchemaV1;
  /** Set where bodies are given in another type's form. */
  readonly mapping?: MappingRule;
  /** Set on a service's own form of a type that arrives. */
  readonly arrives?: { readonly type: MessageType; readonly chain: readonly MappingRule[] };
  /** Set by `checkedIn`: a body of more bytes than this travels as a ticket. */
  readonly checkInOver?: number;
  /** For the compiler only: never set. */
  readonly types?: { readonly input: In; readonly output: Out };
}

export interface XmlType<Name extends string = string> extends MessageType<Name, string, string> {
  readonly validation: "well_formed_xml" | "valid_xml";
}

export interface MappingRule {
  readonly from: MessageType;
  readonly to: MessageType;
  readonly how: string | ((body: never, original: never) => unknown);
  readonly lists: readonly string[];
  readonly timeoutMs: number;
}

export type BodyIn<T> = OwnBody<T extends { mapping: { from: infer From } } ? From : T>;
type OwnBody<T> = T extends MessageType<string, infer In, unknown> ? In : never;
export type BodyOut<T> = T extends MessageType<string, unknown, infer Out> ? Out : never;

/** Bytes of any size up to 2 GiB: a Buffer, a readable stream, or a body that was received. */
export type BodySource = Uint8Array | AsyncIterable<Uint8Array>;

/** A received body that is fetched as it is read. `Readable.from` and `pipeline` take it as it is. */
export interface LargeBody extends AsyncIterable<Buffer> {}

declare const described: unique symbol;

/** A JSON Schema, with the TypeScript type it describes. */
export interface JsonSchema<Body> {
  readonly [described]: Body;
}

/** Gives a raw JSON Schema a body type. The compiler takes your word that the two agree. */
export function jsonSchema<Body>(schema: object): JsonSchema<Body> {
  return schema as JsonSchema<Body>;
}

/** A message with no body. */
export function messageType<Name extends string>(
  name: Name,
  schema?: undefined,
  about?: About,
): MessageType<Name, undefined, undefined>;
/** JSON, checked by zod or any other Standard Schema. */
export function messageType<Name extends string, Schema extends StandardSchemaV1>(
  name: Name,
  schema: Schema,
  about?: About,
): MessageType<Name, StandardSchemaV1.InferInput<Schema>, StandardSchemaV1.InferOutput<Schema>>;
/** JSON, checked by a typed JSON Schema. */
export function messageType<Name extends string, Body>(
  name: Name,
  schema: JsonSchema<Body>,
  about?: About,
): MessageType<Name, Body, Body>;
/** XML that is well-formed, or valid against a collection of schema documents. */
export function messageType<Name extends string>(
  name: Name,
  schema: "xml" | { readonly xsd: string | readonly string[] },
  about?: About,
): XmlType<Name>;
/** Bytes, unchecked. */
export function messageType<Name extends string>(
  name: Name,
  schema: "bytes",
  about?: About,
): MessageType<Name, Uint8Array, Buffer>;
/** Bytes that are stored and read in pieces, so that they need not fit in memory. */
export function messageType<Name extends string>(
  name: Name,
  schema: "stream",
  about?: About,
): MessageType<Name, BodySource, LargeBody>;
/** Any JSON, or JSON checked by a raw JSON Schema (2020-12 or draft-07). */
export function messageType<Name extends string>(
  name: Name,
  schema: "json" | object,
  about?: About,
): MessageType<Name>;
export function messageType(name: string, schema?: unknown, about?: About): MessageType {
  checkName("message type", name);
  checkOptionNames(`message type "${name}"`, about, { description: true, concepts: true });
  return Object.freeze({ name, ...bodyRules(name, schema), ...aboutOf(`message type "${name}"`, about) });
}

const MAX_NAME_LENGTH = 128;

/** Refuses a name that the database cannot store. `kind` is what it names, such as "service". */
export function checkName(kind: string, name: unknown): asserts name is string {
  const fault = nameFault(name);
  if (fault === undefined) return;
  const shown = inspect(name, { maxStringLength: 40 });
  throw new SodaError("invalid_definition", `${kind} name ${shown} ${fault}`, {
    hint: `Use 1 to ${MAX_NAME_LENGTH} characters, with no zero byte.`,
  });
}

function nameFault(name: unknown): string | undefined {
  if (typeof name !== "string") return "is not a string";
  if (name === "") return "is empty";
  // PostgreSQL counts code points, not UTF-16 units.
  if ([...name].length > MAX_NAME_LENGTH) return `is longer than ${MAX_NAME_LENGTH} characters`;
  if (name.includes("\0")) return "has a zero byte";
  if (/\p{Surrogate}/u.test(name)) return "has half of a surrogate pair";
  return undefined;
}

type BodyRules = Omit<MessageType, "name">;

function bodyRules(name: string, schema: unknown): BodyRules {
  if (schema === undefined) return { validation: "empty" };
  if (schema === "bytes") return { validation: "none" };
  if (schema === "json" || schema === "stream") return { validation: schema };
  if (schema === "xml") return { validation: "well_formed_xml" };
  if (isStandard(schema)) {
    if (!canExport(schema)) return { validation: "json", standard: schema };
    return { ...jsonSchemaRules(name, exportInput(name, schema)), standard: schema };
  }
  if (isRecord(schema)) return "xsd" in schema ? xsdRules(name, schema.xsd) : jsonSchemaRules(name, schema);
  throw refusal(
    name,
    `${inspect(schema, { depth: 0 })} is not a schema`,
    'Pass a Standard Schema, a JSON Schema, { xsd }, "xml", "json", "bytes" or "stream", or nothing for no body.',
  );
}

function xsdRules(name: string, source: unknown): BodyRules {
  const xsd = [source].flat();
  if (xsd.length > 0 && xsd.every((text): text is string => typeof text === "string" && text !== "")) {
    return { validation: "valid_xml", xsd, fingerprint: fingerprintOf(xsd) };
  }
  throw refusal(name, "xsd holds no schema text", "Pass a schema document as a string, or a list of them.");
}

function jsonSchemaRules(name: string, schema: object): BodyRules {
  // Stored as it stands, `{ id: z.number() }` would be a schema that accepts everything.
  if (Object.values(schema).some(isStandard)) {
    throw refusal(name, "a plain object of schemas is not a schema", "Wrap it, as in z.object({ ... }).");
  }
  try {
    // A copy, so that a later change to the original cannot part it from its fingerprint.
    const copy: object = JSON.parse(JSON.stringify(schema));
    return { validation: "json_schema", jsonSchema: copy, fingerprint: fingerprintOf(copy) };
  } catch (cause) {
    const hint = "Use $ref for recursion, and no BigInt.";
    throw refusal(name, `its schema is not JSON: ${(cause as Error).message}`, hint, cause);
  }
}

export function fingerprintOf(schema: object): string {
  const canonical = JSON.stringify(schema, (_key, value: unknown) =>
    isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value,
  );
  return createHash("sha256").update(canonical).digest("hex").slice(0, 16);
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
