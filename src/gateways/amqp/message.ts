import types, { type Typed } from "rhea/lib/types.js";
import { decodeText, encodingOf } from "../charset.js";
import type { WebType } from "../message-bodies.js";
import { invalid } from "../method.js";
import { jsonOf } from "./json.js";
import { malformed, notImplemented } from "./wire/fault.js";
import type { Arrival } from "./wire/receiver.js";
import { described, kindOf, membersOf, StrictReader, wholeNumber } from "./wire/values.js";

/** What Soda reads of a message. */
export interface Incoming {
  readonly id: Typed | undefined;
  readonly to: string | undefined;
  readonly subject: string | undefined;
  readonly replyTo: string | undefined;
  readonly correlationId: Typed | undefined;
  readonly contentType: string | undefined;
  readonly contentEncoding: string | undefined;
  readonly groupId: string | undefined;
  readonly properties: Typed | undefined;
  /** Bytes as they came, or the text of a string, or the JSON of any other value. */
  readonly body: Buffer | string;
}

export interface Outgoing {
  readonly id?: string | undefined;
  readonly to?: string | undefined;
  readonly subject: string;
  readonly replyTo?: string | undefined;
  readonly correlationId?: Typed | undefined;
  readonly groupId?: string | null | undefined;
  readonly createdAtMs?: number | undefined;
  /** Earlier attempts that failed. */
  readonly failures?: number | undefined;
  /** It is not the step of its protocol that the receiver expected. */
  readonly crossed?: boolean | undefined;
  readonly properties?: Typed | undefined;
  readonly form: WebType["form"];
  readonly body: Buffer | null;
}

const IGNORED = new Set<unknown>(["header", "delivery-annotations", "message-annotations", "footer"]);
const CONTENT_TYPES = {
  json: "application/json",
  xml: "application/xml",
  bytes: undefined,
  empty: undefined,
};

/** An annotation, since the application properties are the sender's own. */
const CROSSED = described(
  "message-annotations",
  types.Map32([types.wrap_symbol("x-opt-crossed"), types.wrap(true)]),
);

export function readMessage({ bytes, format }: Arrival): Incoming {
  if (format !== 0)
    throw notImplemented(`Message format ${format} is not supported. Send each message by itself.`);
  let fields: Typed[] = [];
  let properties: Typed | undefined;
  const body: Typed[] = [];
  for (const reader = new StrictReader(bytes); reader.remaining() > 0; ) {
    const section = reader.next();
    const kind = kindOf(section);
    if (kind === "properties") fields = membersOf(section);
    else if (kind === "application-properties") properties = section.value === null ? undefined : section;
    else if (kind === "data" || kind === "amqp-value" || kind === "amqp-sequence") body.push(section);
    else if (!IGNORED.has(kind)) throw malformed("The message has a section of no known kind.");
  }
  const given = (position: number) => (fields[position]?.value === null ? undefined : fields[position]);
  const text = (position: number, name: string) => {
    const value = given(position)?.value;
    if (value === undefined || typeof value === "string") return value || undefined;
    throw malformed(`The message's ${name} is not a string.`);
  };
  return {
    id: given(0),
    to: text(2, "to"),
    subject: text(3, "subject"),
    replyTo: text(4, "reply-to"),
    correlationId: given(5),
    contentType: text(6, "content-type"),
    contentEncoding: text(7, "content-encoding"),
    groupId: text(10, "group-id"),
    properties,
    body: joined(body),
  };
}

function joined(sections: Typed[]): Buffer | string {
  const [first] = sections;
  const kind = kindOf(first);
  if (sections.length > 1 && (kind === "amqp-value" || sections.some((section) => kindOf(section) !== kind)))
    throw malformed("The message has more than one body.");
  if (!first || (kind === "amqp-value" && first.value === null)) return "";
  if (kind === "amqp-sequence") return jsonOf(types.List32(sections.flatMap(membersOf)));
  if (sections.every(({ type }) => type.name.startsWith("Vbin")))
    return sections.length === 1
      ? (first.value as Buffer)
      : Buffer.concat(sections.map(({ value }) => value as Buffer));
  if (kind === "data") throw malformed("A data section is not binary.");
  return typeof first.value === "string" ? first.value : jsonOf(first);
}

/** The body as `WebType.toWire` takes it. */
export function bodyFor(
  { form }: WebType,
  { body, contentType, contentEncoding }: Incoming,
): Buffer | string {
  // Many clients put the charset there.
  const charset = /^(utf|iso|windows|us-ascii|ascii)/i.test(contentEncoding ?? "")
    ? contentEncoding
    : undefined;
  if (contentEncoding !== undefined && !charset && !/^(identity|binary)$/i.test(contentEncoding))
    throw invalid(`A body with the content-encoding ${JSON.stringify(contentEncoding)} is not accepted.`);
  if (form !== "json" && form !== "xml") return typeof body === "string" ? Buffer.from(body) : body;
  return typeof body === "string"
    ? body.replace(/^\uFEFF/, "")
    : decodeText(body, encodingOf(body, contentType) ?? charset);
}

/** Tells the number 7 from the string "7", and a UUID from its text. Empty ids are no ids. */
export function idText({ id }: Incoming): string | undefined {
  if (!id || (id.value as { length?: number }).length === 0) return undefined;
  return (Buffer.isBuffer(id.value) ? id.type.name[0] : "") + jsonOf(id);
}

export function writeMessage(message: Outgoing): Buffer {
  const { body, form, properties, correlationId, createdAtMs, failures = 0 } = message;
  const text = (value: string | null | undefined, wrap = types.wrap_string) => (value ? wrap(value) : null);
  const writer = new types.Writer(Buffer.allocUnsafe((body?.length ?? 0) + 256));
  writer.write(
    described("header", types.List32([types.wrap(true), null, null, null, types.wrap_uint(failures)])),
  );
  if (message.crossed) writer.write(CROSSED);
  const fields = [
    text(message.id),
    null,
    text(message.to),
    text(message.subject),
    text(message.replyTo),
    correlationId && writable(correlationId),
    text(CONTENT_TYPES[form], types.wrap_symbol),
    null,
    null,
    createdAtMs === undefined ? null : types.wrap_timestamp(createdAtMs),
    text(message.groupId),
  ];
  writer.write(described("properties", types.List32(fields)));
  if (properties) writer.write(described("application-properties", properties));
  const isEmpty = body === null || form === "empty";
  writer.write(
    isEmpty ? described("amqp-value", types.wrap(null)) : described("data", types.wrap_binary(body)),
  );
  return writer.toBuffer();
}

/** An id as it was read. */
function writable(id: Typed): Typed {
  if (typeof id.value === "bigint") return wholeNumber("ulong", id.value);
  return Array.isArray(id.value) ? types.wrap_string(jsonOf(id)) : id;
}
