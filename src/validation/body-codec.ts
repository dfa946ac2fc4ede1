import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { MessageType } from "../definitions/message-type.js";
import { SodaError } from "../errors.js";
import { BodyFault, pathText } from "./fault.js";
import { readJson, roundedNumbers, roundingFault, writeJson } from "./json-text.js";
import { compileStoredSchema } from "./stored-schema.js";
import { DECLARED_ENCODING, textOf } from "./text.js";

/** A body as the database holds it. A string travels as UTF-8. */
export type Wire = string | Buffer | null;

/** Both methods refuse with `invalid_body`, and return a promise only for a mapping or if the Standard Schema does. */
export interface BodyCodec {
  encode(body: unknown): Wire | Promise<Wire>;
  decode(wire: Wire): unknown | Promise<unknown>;
}

const codecs = new WeakMap<MessageType, BodyCodec | Promise<BodyCodec>>();

/** A promise while the type's validator loads, and the codec itself from then on. */
export function codecFor(type: MessageType): BodyCodec | Promise<BodyCodec> {
  let codec = codecs.get(type);
  if (!codec) {
    codec = load(type);
    codecs.set(type, codec);
  }
  return codec;
}

async function load(type: MessageType): Promise<BodyCodec> {
  if (type.mapping || type.arrives) {
    const codec = await (await import("./mapped-codec.js")).mappedCodec(type, codecFor);
    codecs.set(type, codec);
    return codec;
  }
  try {
    const { encode, decode } = await build(type);
    const codec = { encode: naming(type, encode), decode: naming(type, decode) };
    codecs.set(type, codec);
    return codec;
  } catch (error) {
    throw named(type, error);
  }
}

async function build({ validation, standard, jsonSchema = {}, xsd = [] }: MessageType): Promise<BodyCodec> {
  switch (validation) {
    case "empty":
      return emptyCodec;
    // A stream's stored body is its ticket.
    case "stream":
    case "none":
      return bytesCodec;
    case "json":
      return jsonCodec(standard);
    case "json_schema":
      return jsonCodec(standard, (await import("./json-schema.js")).compileJsonSchema(jsonSchema).checkValue);
    case "fragment_xml":
    case "well_formed_xml":
      return xmlCodec((await import("./xml.js")).checkXml, "Send one well-formed XML document.");
    case "valid_xml":
      return xmlCodec(await compileStoredSchema({ xsd }), "Send a document that the type's XSD accepts.");
  }
}

const emptyCodec: BodyCodec = {
  encode(body) {
    if (body === undefined || body === null) return null;
    throw unwantedBody();
  },
  decode(wire) {
    if (wire?.length) throw unwantedBody();
    return undefined;
  },
};

const bytesCodec: BodyCodec = {
  encode(body) {
    // A copy, since the caller may reuse its buffer before the statement is written.
    if (body instanceof Uint8Array) return Buffer.from(body);
    throw new BodyFault("body is not bytes", "Pass a Buffer or a Uint8Array.");
  },
  decode: (wire) => (Buffer.isBuffer(wire) ? wire : Buffer.from(wire ?? "")),
};

function xmlCodec(check: (text: string) => string | undefined, hint: string): BodyCodec {
  return {
    encode(body) {
      if (typeof body !== "string") throw new BodyFault("body is not a string", "Pass the XML as text.");
      const reason = check(body);
      if (reason !== undefined) throw new BodyFault(reason, hint);
      // The text travels as UTF-8, and a receiver's parser would believe a declaration of anything else.
      return textOf(body).replace(DECLARED_ENCODING, "$1UTF-8");
    },
    decode: requiredText,
  };
}

const MATCH_SCHEMA = "Send a body that matches the type's schema.";

function jsonCodec(
  standard?: StandardSchemaV1,
  checkStored?: (value: unknown) => string | undefined,
): BodyCodec {
  const storedHint = standard
    ? "Send the value as the stored JSON Schema describes it: other receivers do not coerce, trim or catch."
    : MATCH_SCHEMA;
  return {
    encode(body) {
      const text = writeJson(body);
      if (!standard && !checkStored) return text;
      // Check what will arrive, which toJSON methods and undefined properties make different from `body`.
      const value: unknown = JSON.parse(text);
      // Before the Standard Schema, whose transforms may change `value` in place.
      const reason = checkStored?.(value);
      return parseWith(standard, value, () => {
        if (reason !== undefined) throw new BodyFault(reason, storedHint);
        return text;
      });
    },
    decode(wire) {
      const text = requiredText(wire);
      const value = readJson(text);
      const [rounded] = roundedNumbers(text);
      if (rounded !== undefined) throw roundingFault(rounded);
      return parseWith(standard, value, (output) => output);
    },
  };
}

export function parseWith<T>(
  standard: StandardSchemaV1 | undefined,
  value: unknown,
  then: (output: unknown) => T,
): T | Promise<T> {
  if (!standard) return then(value);
  const result = standard["~standard"].validate(value);
  return result instanceof Promise ? result.then((late) => then(outputOf(late))) : then(outputOf(result));
}

function outputOf(result: StandardSchemaV1.Result<unknown>): unknown {
  if (!result.issues) return result.value;
  const { length } = result.issues;
  const shown = result.issues.slice(0, 3).map(({ path = [], message }) => {
    return `${pathText(path.map((step) => (typeof step === "object" ? step.key : step)))}: ${message}`;
  });
  if (length > shown.length) shown.push(`and ${length - shown.length} more`);
  throw new BodyFault(shown.join("; "), MATCH_SCHEMA);
}

function requiredText(wire: Wire): string {
  if (wire === null) throw new BodyFault("body is missing", "Send a body with this type.");
  return textOf(wire);
}

function unwantedBody(): BodyFault {
  return new BodyFault("it takes no body", "Send no body, or give the type a schema.");
}

/** Makes the errors of `step`, thrown or rejected, name the message type. */
function naming<In, Out>(type: MessageType, step: (input: In) => Out | Promise<Out>) {
  const fail = (error: unknown): never => {
    throw named(type, error);
  };
  return (input: In): Out | Promise<Out> => {
    try {
      const output = step(input);
      return output instanceof Promise ? output.catch(fail) : output;
    } catch (error) {
      return fail(error);
    }
  };
}

/** Anything else came from the user's own code, such as a refinement that throws, and passes through. */
function named({ name }: MessageType, error: unknown): unknown {
  if (!(error instanceof BodyFault || error instanceof SodaError)) return error;
  const code = error instanceof BodyFault ? "invalid_body" : error.code;
  return new SodaError(code, `message type "${name}": ${error.message}`, {
    hint: error.hint,
    cause: error.cause,
  });
}
