import { fullTypeName } from "../../broker/received.js";
import type { AnyRow } from "../../definitions/query.js";
import { invalid } from "../method.js";
import { notFound } from "../refusals.js";
import { startOf } from "./bodies.js";
import { DETAIL_BYTES, type Message, messageJson, PREVIEW_BYTES, type Table, toMessage } from "./messages.js";
import { isId, type Parameters } from "./parameters.js";
import { PAGE_SIZE, type Page, type Reader, Values } from "./reader.js";

const TIME_LIMIT_MS = 1_000;
/** A step is one statement. Steps grow until one takes this long, so the embedded engine's one session is soon free again. */
const STEP_MS = 40;
const FIRST_STEP_ROWS = 256;
const MAX_STEP_ROWS = 32_768;
const SEARCHED_BYTES = 256 * 1024;

/** One index, walked in its own order. */
interface Walk {
  readonly table: Table;
  readonly where: string;
  readonly order: readonly string[];
  readonly isBackward?: boolean;
  /** Its index finds a group's rows. */
  readonly isByGroup?: boolean;
}

const WALKS = {
  waiting: [
    { table: "message", where: "m.hold is null", order: ["queue_id", "priority", "id"] },
    { table: "message", where: "m.hold = 'u'", order: ["queue_id", "id"] },
    { table: "message", where: "m.hold = 's'", order: ["group_id", "id"] },
  ],
  archived: [{ table: "archived_message", where: "true", order: ["id"], isBackward: true }],
  discarded: [{ table: "discarded_message", where: "true", order: ["id"], isBackward: true }],
} satisfies Record<string, Walk[]>;

const LEVELS = "soda.queue q, unnest(q.levels) p (level)";

/** For a search that names a group, or a key, which has one group in each service. */
const GROUP_WALKS: Record<SearchPlace, Walk[]> = {
  waiting: [
    { table: "message", where: "m.hold = 's'", order: ["group_id", "id"], isByGroup: true },
    {
      table: "message",
      where: `m.hold is null and m.queue_id * 16 + m.priority = any(array(select q.id * 16 + p.level from ${LEVELS}))`,
      order: ["id"],
      isByGroup: true,
    },
    { table: "message", where: "m.hold = 'u'", order: ["queue_id", "id"] },
  ],
  archived: [
    {
      table: "archived_message",
      where: "true",
      order: ["group_id", "id"],
      isBackward: true,
      isByGroup: true,
    },
  ],
  discarded: WALKS.discarded,
};

export type SearchPlace = keyof typeof WALKS;
type Filter = Record<"queue" | "service" | "type" | "key" | "text" | "id" | "group", string | undefined>;

export interface Found extends Page<Message> {
  /** How many messages were looked at, in the steps that ran to their end. */
  readonly scanned: number;
  /** Time ran out before the page was full. `next` goes on from there. */
  readonly stoppedShort: boolean;
}

export async function search(reader: Reader, parameters: Parameters, gone: AbortSignal): Promise<Found> {
  const place = parameters.oneOf("place", Object.keys(WALKS) as SearchPlace[]) ?? "waiting";
  const filter: Filter = {
    queue: parameters.text("queue"),
    service: parameters.text("service"),
    type: parameters.text("type"),
    key: parameters.text("key"),
    text: parameters.text("text"),
    id: parameters.id("id"),
    group: parameters.uuid("group"),
  };
  const walks: Walk[] = (filter.key || filter.group ? GROUP_WALKS : WALKS)[place];
  let [index, after] = readCursor(parameters.text("after"), walks);
  const deadline = performance.now() + TIME_LIMIT_MS;
  const rows: Message[] = [];
  let scanned = 0;
  let size = FIRST_STEP_ROWS;

  while (index < walks.length && rows.length < PAGE_SIZE && performance.now() < deadline && !gone.aborted) {
    const started = performance.now();
    const found = await reader.select(
      ...step(walks[index] as Walk, filter, after, size, PAGE_SIZE - rows.length),
    );
    for (const { message } of found) if (message) rows.push(toMessage(message));
    const last = found.at(-1);
    scanned += last?.position ?? 0;
    if (last?.position === size || rows.length === PAGE_SIZE) after = last.cursor;
    else [index, after] = [index + 1, []];
    if (performance.now() - started < STEP_MS) size = Math.min(size * 4, MAX_STEP_ROWS);
  }
  const next = index < walks.length ? [index, ...after].join("_") : null;
  return { rows, next, scanned, stoppedShort: next !== null && rows.length < PAGE_SIZE };
}

function readCursor(cursor = "0", walks: Walk[]): [index: number, after: string[]] {
  const [index, ...after] = cursor.split("_");
  const walk = walks[Number(index)];
  if (!walk || ![0, walk.order.length].includes(after.length))
    throw invalid('"after" is not from an earlier page.');
  return [Number(index), after];
}

/** Looks at the next `size` rows. Gives those that match, and the last one in any case, to go on from. */
function step(
  walk: Walk,
  filter: Filter,
  after: string[],
  size: number,
  wanted: number,
): [string, unknown[]] {
  const values = new Values();
  const columns = walk.order.map((column) => `m.${column}`);
  const order = columns.map((column) => (walk.isBackward ? `${column} desc` : column));
  const { indexed, rest } = conditions(walk, filter, values);
  // Given both an equality and a row comparison on one column, PostgreSQL would start at that value's first row.
  const fixed: Record<string, unknown> = { queue_id: filter.queue, group_id: filter.group };
  const from = fixed[walk.order[0] as string] ? 1 : 0;
  const marks = after.slice(from).map((value) => values.add(value));
  if (marks.length > 0) indexed.push(`(${columns.slice(from)}) ${walk.isBackward ? "<" : ">"} (${marks})`);
  const sql = `
    select position, array[${columns.map((column) => `${column}::text`)}] as cursor,
      case when matches then ${messageJson(walk.table, PREVIEW_BYTES)} end as message
    from (
      select m.*, row_number() over (rows unbounded preceding) as position, ${rest.join(" and ")} as matches
      from (select * from soda.${walk.table} m where ${indexed.join(" and ")} order by ${order} limit ${size}) m
    ) m
    where matches or position = ${size} limit ${wanted}`;
  return [sql, values.list];
}

/** Only what the walk's own index can answer goes inside a step's limit, so a step reads little more than that. */
function conditions({ table, where, order, isByGroup }: Walk, filter: Filter, values: Values) {
  const indexed = [where];
  const rest = ["true"];
  const add = (column: string, value: string) =>
    (order.includes(column) ? indexed : rest).push(`m.${column} = ${value}`);
  const names = {
    queue: filter.queue,
    service: filter.service,
    message_type: filter.type && fullTypeName(filter.type),
  };
  for (const [kind, name] of Object.entries(names)) {
    if (name === undefined) continue;
    if (table === "discarded_message") add(`${kind}_name`, values.add(name));
    else add(`${kind}_id`, `(select x.id from soda.${kind} x where x.name = ${values.add(name)})`);
  }
  if (filter.key) add("key", values.add(filter.key));
  if (filter.id) add("id", values.add(filter.id));
  if (filter.group) (isByGroup ? indexed : rest).push(`m.group_id = ${values.add(filter.group)}`);
  else if (isByGroup)
    indexed.push(
      `m.group_id = any(array(select soda.key_group(s.id, ${values.add(filter.key)}) from soda.service s))`,
    );
  if (filter.text) {
    const forms = [Buffer.from(filter.text), Buffer.from(filter.text, "utf16le")];
    const body = startOf("m.body", SEARCHED_BYTES);
    rest.push(`(${forms.map((form) => `position(${values.add(form)}::bytea in ${body}) > 0`).join(" or ")})`);
  }
  return { indexed, rest };
}

/** Each gives rows `m` with the id $1. $2, the group, saves reading a whole index. */
const BY_ID: [Table, string][] = [
  [
    "message",
    `${LEVELS}, lateral (
      select * from soda.message x where x.queue_id = q.id and x.priority = p.level and x.id = $1 and x.hold is null offset 0) m`,
  ],
  ["archived_message", "soda.archived_message m where m.id = $1"],
  ["discarded_message", "soda.discarded_message m where m.id = $1"],
  ["message", "soda.message m where m.hold = 'u' and m.id = $1"],
  ["message", "soda.message m where m.hold = 's' and m.id = $1 and ($2::uuid is null or m.group_id = $2)"],
  ["retained_message", "soda.retained_message m where m.id = $1"],
  ["outgoing", "soda.outgoing m where m.id = $1"],
];

/** Looks everywhere, since a message moves on while its address is passed around. */
export async function findMessage(reader: Reader, id: string, parameters: Parameters): Promise<Message> {
  if (!isId(id)) throw invalid("A message's id is a whole number.");
  const places = BY_ID.map(
    ([table, from]) => `select ${messageJson(table, DETAIL_BYTES)} as message from ${from}`,
  );
  const [found] = await reader.select<{ message: AnyRow }>(`${places.join(" union all ")} limit 1`, [
    id,
    parameters.uuid("group"),
  ]);
  if (found) return toMessage(found.message);
  throw notFound(
    `There is no message ${id}. One that was received is gone, unless its queue has an archive.`,
  );
}
