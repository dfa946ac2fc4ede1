import type { Session } from "../../database/session.js";
import { scalar } from "../channel.js";
import { BRIDGES, type BridgeStatus } from "./bridges.js";
import { HALF_CLOSED } from "./dialogs.js";
import { HOLDS, type HoldsPart } from "./holds.js";
import { HOSTS, type HostStatus } from "./hosts.js";
import { type LinksPart, TRANSMISSIONS } from "./links.js";
import { UNRELAYED, UNWRITTEN, type Unrelayed, type Unwritten } from "./maps.js";
import { MODULES, type ModuleStatus } from "./modules.js";
import { QUEUES, type QueuesPart } from "./queues.js";
import { RECEIVED, type Received } from "./receivers.js";
import { SEQUENCES, type SequencesPart } from "./sequences.js";
import { HORIZON, type Horizon, LOCKED, type Locked } from "./sessions.js";
import type { Queries, Tally } from "./tally.js";
import { TIMERS, type TimersPart } from "./timers.js";
import { TOPICS, type TopicsPart } from "./topics.js";
import { WATCHES, type WatchesPart } from "./watches.js";

/** What the public views show at one moment. Its size follows the catalog, not the traffic. */
export interface Census
  extends QueuesPart,
    HoldsPart,
    LinksPart,
    TimersPart,
    WatchesPart,
    SequencesPart,
    TopicsPart {
  readonly hosts: HostStatus[];
  readonly modules: ModuleStatus[];
  readonly bridges: BridgeStatus[];
  readonly received: Received[];
  readonly locked: Locked[];
  readonly horizon: Horizon[];
  readonly unwritten: Unwritten[];
  readonly unrelayed: Unrelayed[];
  readonly halfClosed: Tally[];
}

const QUERIES: Queries<Census> = {
  ...QUEUES,
  ...HOLDS,
  ...TRANSMISSIONS,
  ...TIMERS,
  ...WATCHES,
  ...SEQUENCES,
  ...TOPICS,
  hosts: HOSTS,
  modules: MODULES,
  bridges: BRIDGES,
  received: RECEIVED,
  locked: LOCKED,
  horizon: HORIZON,
  unwritten: UNWRITTEN,
  unrelayed: UNRELAYED,
  halfClosed: HALF_CLOSED,
};

export async function takeCensus(session: Session): Promise<Census> {
  // The planner expects a few rows, and would sort a million on disk only to count them.
  await session.script("set local enable_sort = off");
  const { dueTimers, halfClosed, ...others } = QUERIES;
  const counted = await read(session, others);
  // These look for a dialog's messages. If the statistics know of few dialogs, each look would scan the table.
  await session.script("set local enable_seqscan = off; set local enable_bitmapscan = off");
  return Object.fromEntries([...counted, ...(await read(session, { dueTimers, halfClosed }))]);
}

function read(session: Session, queries: Record<string, string>) {
  const parts = Object.entries(queries).map(async ([part, sql]) => {
    const rows = await scalar(
      session.call(`select coalesce(json_agg(r), '[]')::text from (${sql}) r`, [[]], "unnamed"),
    );
    return [part, JSON.parse(rows)];
  });
  return Promise.all(parts);
}
