import type { HoldReason } from "../../broker/administration/holds.js";
import type { ResolvedGroup } from "../../broker/administration/resolve.js";
import { shortTypeName } from "../../broker/received.js";
import { ProblemError } from "../../definitions/problem.js";
import type { Parameters } from "./parameters.js";
import { PAGE_SIZE, type Page, pageOf, type Reader, type Select } from "./reader.js";

export interface Hold {
  readonly group: string;
  readonly queue: string;
  readonly service: string;
  readonly key: string | null;
  readonly reason: HoldReason;
  /** The message that holds the group up. */
  readonly messageId: string;
  readonly type: string;
  readonly attempts: number;
  readonly error: string | null;
  readonly heldAt: string;
  readonly until: string | null;
}

export interface Held extends Page<Hold> {
  readonly counts: { queue: string; reason: HoldReason; count: number }[];
  /** The query that selects the groups that are parked now, in this queue or all, and none that is parked later. */
  readonly parked: { queue: string | null; count: string; parkedBy: string };
}

const REASONS: HoldReason[] = ["parked", "retrying", "unhandled", "running"];

const HOLDS = `
  select conversation_group_id as group, queue_name as queue, service_name as service, message_key as key, reason,
    queuing_order::text as "messageId", message_type_name as type, attempts, left(error, 4000) as error,
    held_at as "heldAt", until
  from soda.held_groups`;

const PAGE = `${HOLDS}
  where reason = $1 and ($2::text is null or queue_name = $2) and ($3::bigint is null or queuing_order < $3)
    and ($4::text is null or message_key = $4 or strpos(lower(error), lower($4)) > 0)
  order by queuing_order desc limit ${PAGE_SIZE + 1}`;

const COUNTS =
  "select queue_name as queue, reason, count(*) from soda.held_groups group by 1, 2 order by 1, 2";

/** In microseconds, which a Date would round. */
const HELD_AT = "(extract(epoch from held_at) * 1e6)::bigint";
const PARKED = "soda.held_groups where reason = 'parked' and ($1::text is null or queue_name = $1)";
const PARKED_NOW = `
  select $1 as queue, count(*)::text as count, coalesce(max(${HELD_AT}), 0)::text as "parkedBy" from ${PARKED}`;
const PARKED_THEN = `
  select conversation_group_id as group, queue_name as queue, service_name as service, message_key as key,
    queuing_order::text as "messageId", message_type_name as type
  from ${PARKED} and ${HELD_AT} <= $2 order by 1`;

export function readHeld(reader: Reader, parameters: Parameters): Promise<Held> {
  const reason = parameters.oneOf("reason", REASONS) ?? "parked";
  const values = [reason, parameters.text("queue"), parameters.id("after"), parameters.text("text")];
  return reader.snapshot(async (select) => {
    const [rows, counts, [parked]] = await Promise.all([
      select<Hold>(PAGE, values),
      select<Held["counts"][0]>(COUNTS),
      select(PARKED_NOW, [parameters.text("queue")]),
    ]);
    return { ...pageOf(rows.map(shortened), ({ messageId }) => messageId), counts, parked };
  });
}

/** What is left of the groups that a `Held` counted as parked. */
export async function readShown(reader: Reader, parameters: Parameters): Promise<ResolvedGroup[]> {
  const values = [parameters.text("queue"), parameters.id("parkedBy")];
  const groups = await reader.select<ResolvedGroup>(PARKED_THEN, values);
  if (groups.length <= Number(parameters.id("count"))) return groups;
  // A hold has its time before it commits, so it can appear behind the latest that was shown.
  throw new ProblemError(409, "More groups are parked than were shown. Nothing was done: look again.", {
    code: "conflict",
  });
}

export async function readHold(select: Select, group: string): Promise<Hold | null> {
  return (await select<Hold>(`${HOLDS} where conversation_group_id = $1`, [group])).map(shortened)[0] ?? null;
}

function shortened(hold: Hold): Hold {
  return { ...hold, type: shortTypeName(hold.type) };
}
