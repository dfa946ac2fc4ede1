import { inspect } from "node:util";
import type { Pool } from "../../database/pool.js";
import { hasCode } from "../../database/translate-error.js";
import type { Addressee } from "../../definitions/messaging.js";
import { nameOf } from "../../definitions/name-of.js";
import { isUuid } from "../../definitions/uuid.js";
import { SodaError } from "../../errors.js";
import { scalar } from "../channel.js";
import { shortTypeName } from "../received.js";
import { requireQueue } from "./require-queue.js";

/**
 * A group id or a key names a group that is parked or backing off. The rest select every parked group.
 * With `messageId`, a group that has since failed on another message is refused.
 */
export type GroupSelector =
  | { group: string; messageId?: string }
  | { queue: string; key?: string }
  | { service: Addressee | string; key?: string }
  | { all: true };

/** A group that was let go on, and the failed message that was retried or discarded. */
export interface ResolvedGroup {
  readonly group: string;
  readonly queue: string;
  readonly service: string;
  readonly key: string | null;
  readonly messageId: string;
  readonly type: string;
}

type Filter = Partial<Record<"group" | "messageId" | "queue" | "service" | "key", string>>;
type Verb = "retry" | "discard";

/** Each group takes a lock, and the server's lock table is small. */
const GROUPS_PER_TRANSACTION = 100;
const SHAPES = ["group", "group,messageId", "queue", "key,queue", "service", "key,service"];

const SELECT = `
  select conversation_group_id as group, queue_name as queue, service_name as service, message_key as key,
    queuing_order::text as "messageId", message_type_name as type
  from soda.held_groups
  where ($1::uuid is null or conversation_group_id = $1) and ($2::text is null or queue_name = $2)
    and ($3::text is null or service_name = $3) and ($4::text is null or message_key = $4)
    and reason = any($5) and ($6::text is null or queuing_order::text = $6)
  order by conversation_group_id`;

// A group that has gone on to fail with another message since it was selected is left alone.
const resolving = (verb: Verb) => `
  select id as group, soda.${verb}(id) from unnest(array(
    select conversation_group_id from soda.held_groups
    where conversation_group_id = any($1) and queuing_order = any($2) and reason <> 'running' order by 1)) id`;

/** Acts once on each group that is selected now, however soon it fails again. */
export async function resolve(pool: Pool, verb: Verb, selector: GroupSelector): Promise<ResolvedGroup[]> {
  return resolveEach(pool, verb, await select(pool, filterOf(selector)));
}

export async function resolveEach(
  pool: Pool,
  verb: Verb,
  selected: ResolvedGroup[],
): Promise<ResolvedGroup[]> {
  const resolved: ResolvedGroup[] = [];
  for (let i = 0; i < selected.length; i += GROUPS_PER_TRANSACTION) {
    resolved.push(...(await resolveBatch(pool, verb, selected.slice(i, i + GROUPS_PER_TRANSACTION))));
  }
  return resolved;
}

/** Strict, because a key that is undefined by mistake must not select a whole queue. */
function filterOf(selector: GroupSelector): Filter {
  const given: Record<string, unknown> = { ...selector };
  const shape = Object.keys(given).sort().join();
  if (shape === "all" && given.all === true) return {};
  if (given.service) given.service = nameOf(given.service as Addressee | string);
  if (SHAPES.includes(shape) && Object.values(given).every((value) => typeof value === "string")) {
    const filter: Filter = given;
    if (filter.group === undefined || isUuid(filter.group)) return filter;
  }
  throw new SodaError("invalid_argument", `${inspect(selector, { depth: 0 })} does not select any groups`, {
    hint: "Pass { group } with a group's id, { queue } or { service } with or without a key, or { all: true }.",
  });
}

async function select(
  pool: Pool,
  { group, messageId, queue, service, key }: Filter,
): Promise<ResolvedGroup[]> {
  const named = group !== undefined || key !== undefined;
  const reasons = named ? ["parked", "retrying", "unhandled"] : ["parked"];
  const { rows } = await pool.query<ResolvedGroup>(SELECT, [group, queue, service, key, reasons, messageId]);
  if (key !== undefined && rows.length > 1) {
    const choices = rows.map((row) => `${row.group} (${row.service})`).join(", ");
    throw new SodaError("invalid_argument", `several services of queue "${queue}" hold the key "${key}"`, {
      hint: `Name one group by its id: ${choices}.`,
    });
  }
  if (rows.length > 0) return rows.map((row) => ({ ...row, type: shortTypeName(row.type) }));

  if (queue !== undefined) await requireQueue(pool, queue);
  if (service !== undefined)
    await requireQueue(pool, await scalar(pool.query("select soda.queue_of($1)", [service])));
  if (!named) return [];
  const subject = group === undefined ? `key "${key}" of "${queue ?? service}"` : `group ${group}`;
  const at = messageId === undefined ? "" : ` at message ${messageId}`;
  throw new SodaError("not_held", `${subject} is not parked or waiting to retry${at}`, {
    hint: '"soda status" shows the groups that are.',
  });
}

async function resolveBatch(pool: Pool, verb: Verb, batch: ResolvedGroup[]): Promise<ResolvedGroup[]> {
  try {
    const values = [batch.map(({ group }) => group), batch.map(({ messageId }) => messageId)];
    const done = new Set((await pool.query(resolving(verb), values)).rows.map(({ group }) => group));
    return batch.filter(({ group }) => done.has(group));
  } catch (error) {
    // Someone else released one of them first. The next look leaves it out.
    if (hasCode(error, "not_held")) return resolveBatch(pool, verb, batch);
    throw error;
  }
}
