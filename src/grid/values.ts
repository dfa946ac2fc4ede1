import { inspect } from "node:util";
import { type Duration, toMs } from "../definitions/duration.js";
import { type MessageType, messageType } from "../definitions/message-type.js";
import { isStandard } from "../definitions/standard-schema.js";
import { SodaError } from "../errors.js";
import { type BodyCodec, codecFor } from "../validation/body-codec.js";
import type { Cached } from "./near-cache.js";

// Redis has no kernel to hold these, so the client does, for both stores alike.
const MAX_KEY_BYTES = 1024;
export const MAX_VALUE_BYTES = 16 * 2 ** 20;
const MAX_TTL_MS = 100 * 365 * 86_400_000;

const ANY_JSON = messageType("value", "json");
const types = new WeakMap<object, MessageType>();

/** A schema is not stored, so a Standard Schema needs no JSON Schema beside it. */
function typeOf(schema: object | undefined): MessageType {
  if (schema === undefined) return ANY_JSON;
  const type: MessageType =
    types.get(schema) ??
    (isStandard(schema) ? { ...ANY_JSON, standard: schema } : messageType("value", schema));
  if (!type.validation.startsWith("json"))
    throw new SodaError("invalid_definition", "a map's schema is not for JSON", {
      hint: "Pass a Standard Schema or a JSON Schema.",
    });
  types.set(schema, type);
  return type;
}

/** Turns values into text and back, by a schema. `subject` names them in errors. */
export class Values {
  readonly #type: MessageType;

  /** `ownText` says that only `encode` wrote the texts, so none is too deep or has a number that would be rounded. */
  constructor(
    private readonly subject: string,
    schema: object | undefined,
    private readonly ownText = false,
  ) {
    this.#type = typeOf(schema);
  }

  /** A promise only while the schema loads, or if it is asynchronous. */
  encode(key: string, value: unknown): string | Promise<string> {
    return this.#apply(key, (codec) => {
      const text = codec.encode(value) as string | Promise<string>;
      return typeof text === "string" ? checkSize(text) : text.then(checkSize);
    }) as string | Promise<string>;
  }

  decode(key: string, text: string | null | undefined): unknown {
    if (text == null) return undefined;
    if (this.ownText && !this.#type.standard) return JSON.parse(text);
    return this.#apply(key, (codec) => codec.decode(text));
  }

  /** A copy is quicker than decoding again, but cannot be made of all that a schema may produce. */
  fromCache(key: string, cached: Cached): unknown {
    if (cached.reader === this.#type) return copy(cached.value);
    const value = this.decode(key, cached.text);
    if (!isPlainData(value)) return value;
    cached.value = value;
    cached.reader = this.#type;
    return copy(value);
  }

  #apply(key: string, step: (codec: BodyCodec) => unknown): unknown {
    const codec = codecFor(this.#type);
    try {
      const result = codec instanceof Promise ? codec.then(step) : step(codec);
      return result instanceof Promise ? result.catch((error) => this.#refuse(key, error)) : result;
    } catch (error) {
      return this.#refuse(key, error);
    }
  }

  #refuse(key: string, error: unknown): never {
    if (!(error instanceof SodaError)) throw error;
    const problem = error.message.replace(/^message type "value": /, "").replace(/^body\b/, "value");
    throw new SodaError(error.code, `${this.subject}, key ${JSON.stringify(key)}: ${problem}`, {
      hint: error.hint,
      cause: error.cause,
    });
  }
}

function checkSize(text: string): string {
  if (3 * text.length <= MAX_VALUE_BYTES || Buffer.byteLength(text) <= MAX_VALUE_BYTES) return text;
  throw new SodaError("body_too_large", "the value is over the limit of 16 MiB", {
    hint: "Split it, or store it as a claim and put the ticket. A map in Redis holds no claim, so give that a keepFor.",
  });
}

export function tooMuchToRead(maxBytes: number): SodaError {
  return new SodaError(
    "body_too_large",
    `the values are over the limit of ${maxBytes / 2 ** 20} MiB for one call`,
    {
      hint: "Ask for fewer keys at a time, or iterate over entries().",
    },
  );
}

/** Half a surrogate pair would be stored as U+FFFD, and so join another key. */
export function checkKey(key: unknown, what = "key"): string {
  if (typeof key === "string" && !/[\0\p{Surrogate}]/u.test(key))
    if (3 * key.length <= MAX_KEY_BYTES || Buffer.byteLength(key) <= MAX_KEY_BYTES) return key;
  throw new SodaError(
    "invalid_argument",
    `${inspect(key, { maxStringLength: 40 })} cannot be a map's ${what}`,
    {
      hint: "Pass a string of at most 1,024 bytes with no zero byte, such as String(id).",
    },
  );
}

export function checkKeys(keys: Iterable<string>): string[] {
  if (typeof keys === "object" && keys?.[Symbol.iterator]) return Array.from(keys, (key) => checkKey(key));
  throw new SodaError("invalid_argument", "that is not a list of keys", {
    hint: "Pass an array of strings.",
  });
}

export function checkEntries(entries: object): [string, unknown][] {
  const pairs =
    typeof entries === "object" &&
    entries !== null &&
    (Symbol.iterator in entries ? [...(entries as Iterable<unknown>)] : Object.entries(entries));
  if (Array.isArray(pairs) && pairs.every(Array.isArray))
    return pairs.map(([key, value]) => [checkKey(key), value]);
  throw new SodaError("invalid_argument", "that is not a list of entries", {
    hint: "Pass an array of [key, value], a Map or an object.",
  });
}

export function checkTtl(ttl: Duration | undefined): number | undefined {
  return ttl === undefined ? undefined : Math.min(Math.ceil(toMs(ttl, "ttl")), MAX_TTL_MS);
}

function isPlainData(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return typeof value !== "function";
  const prototype = Object.getPrototypeOf(value);
  return (
    (prototype === Object.prototype || prototype === Array.prototype) &&
    Object.values(value).every(isPlainData)
  );
}

/** Several times as quick as structuredClone, which would cost a hit most of its lead. */
function copy(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(copy);
  const result: Record<string, unknown> = { ...value };
  for (const field in result) if (typeof result[field] === "object") result[field] = copy(result[field]);
  return result;
}
