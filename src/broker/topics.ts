import { nameOf } from "../definitions/name-of.js";
import type { Filter, SubscribeOptions } from "../definitions/topics.js";
import { SodaError } from "../errors.js";
import { isText } from "./properties.js";

/** The pattern, filter and types, as soda.selector takes them. */
export function selection(
  pattern: string,
  { filter, types }: SubscribeOptions,
): [string, string | undefined, string[] | undefined] {
  if (types && !Array.isArray(types)) {
    throw new SodaError("invalid_argument", "the types are not a list", {
      hint: "Pass a list, such as [Paid].",
    });
  }
  return [topicText(pattern), encodeFilter(filter), types && [...new Set(types.map(nameOf))].sort()];
}

/** JSON would leave out an undefined value, and the subscriber would get what it did not ask for. */
function encodeFilter(filter: Filter | undefined): string | undefined {
  if (filter === undefined || filter === null) return undefined;
  return JSON.stringify(filter, function (name, value) {
    const given = this[name];
    const kind = Object.prototype.toString.call(given);
    const isData = isText(given) || Number.isFinite(given) || /Object\]|Array|Boolean/.test(kind);
    if (isData && isText(name)) return kind.endsWith("Object]") ? inNameOrder(value) : value;
    throw new SodaError("invalid_filter", `the filter cannot hold the value of ${JSON.stringify(name)}`, {
      hint: "Use finite numbers, booleans and strings with no zero byte.",
    });
  });
}

/** So that equal filters are equal text. */
function inNameOrder(object: object): object {
  return Object.fromEntries(Object.entries(object).sort(([a], [b]) => (a < b ? -1 : 1)));
}

export function topicText(topic: unknown): string {
  if (isText(topic)) return topic;
  throw new SodaError("invalid_topic", "the topic is not valid text", {
    hint: 'Pass a string such as "orders.eu.paid".',
  });
}
