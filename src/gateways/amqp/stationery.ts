import { decode, shortTypeName } from "../../broker/received.js";
import { isSystem } from "../../definitions/handler-table.js";
import type { Queryable } from "../../definitions/query.js";
import { WebType } from "../message-bodies.js";
import type { Leased } from "./loan.js";
import { writeMessage } from "./message.js";
import { propertiesOut } from "./properties.js";

/** What the messages of one type have in common. */
export interface Stationery {
  /** With a message's own id, it is unique among all databases. */
  readonly broker: string;
  /** Under the name that receivers know it by. */
  readonly web: WebType;
}

export async function stationeryOf(on: Queryable, typeId: number): Promise<Stationery> {
  const sql = `
    select b.id as broker, t.name, t.validation
    from soda.broker b, soda.message_types t where t.message_type_id = $1`;
  const [{ broker, name, validation }] = (await on.query(sql, [typeId])).rows;
  return { broker, web: new WebType({ name: shortTypeName(name), validation }) };
}

/** `endpoint` is what addresses begin with, if the receiver can use them. */
export async function toMessage(
  leased: Leased,
  { broker, web }: Stationery,
  store: Queryable,
  endpoint: string | undefined,
): Promise<Buffer> {
  const { id, key, handle, body: wire, topic, attempts, enqueuedMs } = leased;
  const type = web.type.name;
  const { properties, replyTo, correlationId } = propertiesOut(leased.properties);
  const body = isSystem(type)
    ? Buffer.from(JSON.stringify(decode({ type, wire }, undefined, store) ?? null))
    : wire && (await web.toBytes(wire, store));
  return writeMessage({
    // A restored database gives out its ids again, and a receiver would take those messages for repeats.
    id: `${broker}:${id}:${Math.floor(enqueuedMs)}`,
    to: topic === null ? undefined : endpoint ? `${endpoint}/topics/${topic}` : topic,
    subject: type,
    replyTo: handle && endpoint ? `${endpoint}/conversations/${handle}` : replyTo,
    correlationId,
    groupId: key ?? (handle && leased.group),
    createdAtMs: Math.floor(enqueuedMs),
    failures: attempts,
    crossed: leased.crossed,
    properties,
    form: isSystem(type) ? "json" : web.form,
    body,
  });
}
