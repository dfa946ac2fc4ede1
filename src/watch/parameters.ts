import type { Parameter } from "../database/flight.js";
import { toParameter } from "../database/session.js";
import { SodaError } from "../errors.js";
import type { Key, KeyKind } from "./plan-keys.js";

/** A query's parameters as they were at the call, whatever the caller does to its arrays afterwards. */
export interface Parameters {
  readonly values: Parameter[];
  /** The elements of those that are flat arrays. */
  readonly lists: (Parameter[] | undefined)[];
}

export function bind(values: readonly unknown[]): Parameters {
  if (!Array.isArray(values))
    throw new SodaError("invalid_argument", "the parameters are not an array", { hint: "Pass [] for none." });
  const isFlat = (value: unknown): value is unknown[] => Array.isArray(value) && !value.some(Array.isArray);
  return {
    values: values.map(toParameter),
    lists: values.map((value) => (isFlat(value) ? value.map(toParameter) : undefined)),
  };
}

const FORMS: Record<KeyKind, (text: string) => string | undefined> = {
  integer: (text) => (/^(0|-?[1-9]\d*)$/.test(text) ? text : undefined),
  uuid: (text) =>
    /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i.test(text) ? text.toLowerCase() : undefined,
  bool: (text) => (/^(t|true|f|false)$/.test(text) ? text[0] : undefined),
  text: (text) => (/\p{Surrogate}/u.test(text) ? undefined : text),
};

/** The keys as soda.read_changes gives them. Undefined if a value is written in a way that only the server can read. */
export function loggedKeys(keys: readonly Key[], { values, lists }: Parameters): string[] | undefined {
  const logged: string[] = [];
  for (const { column, kind, parameter, isList } of keys) {
    const wanted = isList ? lists[parameter] : [values[parameter]];
    if (!wanted) return undefined;
    // Null equals nothing.
    for (const value of wanted.filter((value) => value !== null)) {
      const form = typeof value === "string" ? FORMS[kind](value) : undefined;
      if (form === undefined) return undefined;
      const key = `${column}:${form}`;
      logged.push(Buffer.byteLength(key) > 128 ? "" : key);
    }
  }
  return logged;
}
