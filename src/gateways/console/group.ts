import { notFound } from "../refusals.js";
import { type Body, bodyOf } from "./bodies.js";
import { type Hold, readHold } from "./held.js";
import { DETAIL_BYTES, type Message, messageJson, type Table, toMessage } from "./messages.js";
import type { Reader, Select } from "./reader.js";

export interface Dialog {
  readonly handle: string;
  readonly conversation: string;
  readonly name: string | null;
  readonly contract: string;
  readonly isInitiator: boolean;
  readonly state: string;
  /** Where it is in its contract's protocol, if that has one. */
  readonly step: string | null;
  readonly farService: string;
  /** Null if the far side is gone, or in another database. */
  readonly farGroup: string | null;
  readonly peer: string | null;
  readonly timerAt: string | null;
  readonly expiresAt: string | null;
  /** How many messages its two sides have sent. */
  readonly sent: number;
}

export interface GroupMessage extends Message {
  readonly isSent: boolean;
}

export interface Group {
  readonly id: string;
  readonly service: string | null;
  readonly key: string | null;
  readonly state: Body | null;
  readonly hold: Hold | null;
  readonly timers: { name: string; dueAt: string }[];
  readonly dialogs: Dialog[];
  /** In the order sent. */
  readonly messages: GroupMessage[];
  /** There are more dialogs or messages than these. */
  readonly isCut: boolean;
  /** How many of the open dialogs' messages are known to be gone. */
  readonly missing: number;
  /** The queues of the services involved that keep no archive. */
  readonly unarchived: string[];
}

const MAX_DIALOGS = 50;
/** From each place. */
const MAX_MESSAGES = 100;
const BODY_BYTES = 2048;

const GROUP = `
  select service_name as service, message_key as key, octet_length(state::text) as bytes,
    encode(substr(convert_to(state::text, 'UTF8'), 1, ${DETAIL_BYTES}), 'base64') as start
  from soda.conversation_groups where conversation_group_id = $1`;

const TIMERS = `select name, due_at as "dueAt" from soda.group_timers where conversation_group_id = $1 order by name limit 100`;

const DIALOGS = `
  select v.conversation_handle as handle, v.conversation_id as conversation, v.name, v.service_contract_name as contract,
    v.is_initiator as "isInitiator", lower(v.state_desc) as state, v.far_service as "farService", v.peer,
    (select p.state from soda.protocol_states p where p.conversation_handle = e.handle) as step,
    v.dialog_timer as "timerAt", v.lifetime as "expiresAt",
    (select f.group_id from soda.endpoint f where f.handle = e.far_handle and f.link_id is null and not f.ended) as "farGroup",
    v.send_sequence + coalesce((select max(n.next_sequence) from soda.send_counter n where n.handle = e.far_handle), 0) as sent
  from (select * from soda.endpoint where group_id = $1 and not ended limit ${MAX_DIALOGS + 1}) e,
    lateral (select * from soda.conversation_endpoints v where v.conversation_handle = e.handle offset 0) v`;

const UNARCHIVED = `
  select distinct q.name from soda.service s join soda.queue q on q.id = s.queue_id
  where s.name = any($1) and q.archive is null and not q.built_in order by 1`;

const OWN = `(select * from soda.endpoint where group_id = $1 limit ${MAX_DIALOGS}) e`;
const FAR = `${OWN} join soda.endpoint far on far.handle = e.far_handle`;
const ARCHIVED = `select * from soda.archived_message x where x.group_id = $1 order by x.id desc limit ${MAX_MESSAGES + 1}`;
const CONVERSATIONS = `(select conversation_id from ${OWN} union select conversation_id from (${ARCHIVED}) a) c`;

/** The first rows that wait, or with `desc` the last that were kept, for each row of `each`. */
function rows(each: string, table: Table, where: string, order: string): [Table, string] {
  const limit = `limit ${MAX_MESSAGES + 1}`;
  const one = `select * from soda.${table} x where ${where} order by ${order} ${limit}`;
  return [table, `select x.* from ${each}, lateral (${one}) x ${limit}`];
}

/** Where the messages to and from the group $1 may be. Of two copies of a message, the earlier here is shown. */
const SOURCES: [Table, string][] = [
  rows(OWN, "message", "x.handle = e.handle", "least(x.sequence, 0), x.id"),
  rows(FAR, "message", "x.handle = far.handle and not far.ended", "least(x.sequence, 0), x.id"),
  rows(
    "soda.queue q, unnest(q.levels) p (level)",
    "message",
    "x.queue_id * 16 + x.priority = q.id * 16 + p.level and x.group_id = $1 and x.hold is null",
    "x.id",
  ),
  rows("(select) one", "message", "x.group_id = $1 and x.hold = 's'", "x.id"),
  rows("(select) one", "message", "coalesce(x.handle, x.group_id) = $1 and x.hold = 'u'", "x.id"),
  rows("(select) one", "discarded_message", "x.group_id = $1", "x.id desc"),
  rows(FAR, "discarded_message", "x.group_id = far.group_id and x.handle = far.handle", "x.id desc"),
  ["archived_message", ARCHIVED],
  rows(CONVERSATIONS, "archived_message", "x.conversation_id = c.conversation_id", "x.id desc"),
  rows(OWN, "transmission", "x.handle = e.handle", "x.sequence"),
  rows(OWN, "outgoing", "x.handle = e.handle", "x.id"),
  [
    "outgoing",
    `select x.* from ${FAR} join soda.parcel p on p.link_id = far.link_id and p.lane = e.far_service, unnest(p.messages) x
     where x.handle = e.handle limit ${MAX_MESSAGES + 1}`,
  ],
  rows(OWN, "retained_message", "x.handle = e.handle", "x.id desc"),
];

export function readGroup(reader: Reader, id: string): Promise<Group> {
  return reader.snapshot(async (select) => {
    const [[row], hold, timers, dialogs, sources] = await Promise.all([
      select(GROUP, [id]),
      readHold(select, id),
      select<Group["timers"][0]>(TIMERS, [id]),
      select<Dialog>(DIALOGS, [id]),
      readSources(select, id),
    ]);
    const messages = merge(sources, id, dialogs);
    const isCut = sources.some((source) => source.length > MAX_MESSAGES);
    const own: Pick<Message, "service" | "key"> | undefined =
      row ?? hold ?? messages.find(({ isSent }) => !isSent);
    if (!own)
      throw notFound(
        "Nothing is left of that group: it has no dialog, state, timer or message that was kept.",
      );

    const services = [...dialogs.map(({ farService }) => farService), ...messages.map(({ from }) => from)];
    const unarchived = await select(UNARCHIVED, [[own.service, ...services]]);
    return {
      id,
      service: own.service,
      key: own.key,
      state: row?.start ? bodyOf(Buffer.from(row.start, "base64"), row.bytes) : null,
      hold,
      timers,
      dialogs: dialogs.slice(0, MAX_DIALOGS),
      messages,
      isCut: isCut || dialogs.length > MAX_DIALOGS,
      missing: isCut ? 0 : dialogs.reduce((sum, dialog) => sum + missingFrom(dialog, messages), 0),
      unarchived: unarchived.map(({ name }) => name),
    };
  });
}

function readSources(select: Select, group: string): Promise<Message[][]> {
  return Promise.all(
    SOURCES.map(async ([table, from]) => {
      const found = await select(`select ${messageJson(table, BODY_BYTES)} as message from (${from}) m`, [
        group,
      ]);
      return found.map(({ message }) => toMessage(message));
    }),
  );
}

function merge(sources: Message[][], group: string, dialogs: Dialog[]): GroupMessage[] {
  const messages = new Map<string | null, GroupMessage>();
  for (const message of sources.flatMap((source) => source.slice(0, MAX_MESSAGES))) {
    // A dialog may have received it in another group, and been moved here since.
    const far = dialogs.find(({ conversation }) => conversation === message.conversation)?.farService;
    const isSent = message.group !== group && !(message.from === far && message.service !== far);
    // The sender's retained copy has an id of its own.
    const identity = isNumbered(message)
      ? `${message.conversation} ${isSent} ${message.sequence}`
      : message.id;
    if (!messages.has(identity)) messages.set(identity, { ...message, isSent });
  }
  return [...messages.values()].sort(inOrderSent);
}

function inOrderSent(a: Message, b: Message): number {
  if (a.id !== null && b.id !== null) return Number(BigInt(a.id) - BigInt(b.id));
  return Date.parse(a.enqueuedAt) - Date.parse(b.enqueuedAt);
}

function isNumbered({ conversation, sequence }: Message): boolean {
  return conversation !== null && sequence !== null && sequence >= 0;
}

function missingFrom({ conversation, sent }: Dialog, messages: Message[]): number {
  return Math.max(
    0,
    sent - messages.filter((one) => one.conversation === conversation && isNumbered(one)).length,
  );
}
