import { isUtf8 } from "node:buffer";
import type { Pool } from "../../database/pool.js";
import { checkCount } from "../../definitions/count.js";
import type { Properties } from "../../definitions/messaging.js";
import { readJson, roundedNumbers } from "../../validation/json-text.js";
import { shortTypeName } from "../received.js";
import { requireQueue } from "./require-queue.js";
import { inSnapshot } from "./snapshot.js";

export interface PeekOptions {
  /** The default is 20. */
  limit?: number | undefined;
  /** Shows the messages kept from this queue, or on their way to a service of this name, newest first. */
  discarded?: boolean | undefined;
}

export type PeekedBody =
  | { readonly format: "empty"; readonly body: null }
  | { readonly format: "json"; readonly body: unknown }
  | { readonly format: "text"; readonly body: string }
  | { readonly format: "bytes"; readonly body: Buffer };

interface Envelope {
  readonly id: string;
  readonly service: string;
  readonly type: string;
  readonly key: string | null;
  readonly topic: string | null;
  readonly properties: Properties | null;
  /** Null for a message that never reached a queue. */
  readonly group: string | null;
  /** The receiving side's handle. Null for a post. */
  readonly dialog: string | null;
  readonly attempts: number;
  /** "ready", or why it is held or was kept. */
  readonly state: string;
  /** Of the message that holds its group up, or that was kept. */
  readonly error: string | null;
  readonly enqueuedAt: Date;
}

export type PeekedMessage = Envelope & PeekedBody;

type Row = Omit<Envelope, "enqueuedAt"> & { seconds: string; isJson: boolean | null; wire: Buffer | null };

const COLUMNS = `
  m.queuing_order::text as id, m.service_name as service, m.message_type_name as type, m.message_key as key,
  m.conversation_group_id as group, m.conversation_handle as dialog, m.attempts, m.message_body as wire,
  m.topic, m.properties, extract(epoch from m.message_enqueue_time)::text as seconds`;

const WAITING = `
  select ${COLUMNS}, coalesce(m.hold_reason, 'ready') as state, m.error, m.validation = 'J' as "isJson"
  from soda.peek($1, $2) m`;

const DISCARDED = `
  select ${COLUMNS}, m.reason as state, m.error, t.validation in ('json', 'json_schema') as "isJson"
  from soda.peek_discarded($1, $2) m left join soda.message_types t on t.name = m.message_type_name
  order by m.discarded_at desc, m.queuing_order desc`;

export async function peek(
  pool: Pool,
  queue: string,
  { limit = 20, discarded = false }: PeekOptions,
): Promise<PeekedMessage[]> {
  checkCount(limit, "limit");
  const sql = discarded ? DISCARDED : WAITING;
  const { rows } = await inSnapshot(pool, (session) => session.call<Row>(sql, [[queue, limit]], "unnamed"));
  // Only now, because what was discarded outlives its queue.
  if (rows.length === 0)
    await requireQueue(pool, queue, { mayBeMissing: discarded && (await isDestination(pool, queue)) });
  return rows.map(({ wire, isJson, seconds, ...row }) => ({
    ...row,
    type: shortTypeName(row.type),
    enqueuedAt: new Date(Number(seconds) * 1000),
    ...readable(wire, isJson),
  }));
}

async function isDestination(pool: Pool, service: string): Promise<boolean> {
  const sql = `
    select from soda.services where name = $1
    union all select from soda.routes where coalesce(remote_service_name, $1) = $1`;
  return (await pool.query(sql, [service])).rows.length > 0;
}

/** Never changes what was stored: JSON that JavaScript would round or refuse stays text. */
function readable(wire: Buffer | null, isJson: boolean | null): PeekedBody {
  if (wire === null) return { format: "empty", body: null };
  if (!isUtf8(wire) || wire.includes(0)) return { format: "bytes", body: wire };
  const text = { format: "text", body: wire.toString() } as const;
  if (!isJson || roundedNumbers(text.body).length > 0) return text;
  try {
    return { format: "json", body: readJson(text.body) };
  } catch {
    return text;
  }
}
