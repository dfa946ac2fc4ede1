import pg from "pg";
import type { Census } from "./census.js";
import { msSince, type Tally } from "./tally.js";
import { RECONNECT, SERVE, type Wait, wait } from "./wait.js";
import { counted } from "./wording.js";

/** A host writes a backlog, and reports on a Redis map, within seconds. */
const OVERDUE_MS = 10_000;

export interface Unwritten extends Tally {
  readonly map: string;
  readonly table: string;
  /** It stands for the entries that the map had before the table. */
  readonly copying: boolean;
  /** One of the keys that the table has refused, and why. */
  readonly refusal: [key: string, error: string] | null;
}

export interface Unrelayed extends Tally {
  readonly map: string;
  readonly address: string;
  readonly error: string | null;
  readonly held: boolean;
}

const age = (time: string) => `${msSince(time)} as "oldestMs"`;

export const UNWRITTEN = `
  select null as queue, null as service, map_name as map, table_name as table, count(distinct key) as count, ${age("min(since)")},
    min(array[key, error]) filter (where error is not null) as refusal, false as copying
  from soda.unwritten_rows group by map_name, table_name, error is null
  union all
  select null, null, map_name, table_name, 0, ${age("copying_since")}, null, true from soda.map_sinks where copying_since is not null
  order by 3, 4`;

export const UNRELAYED = `
  select null as queue, null as service, 1 as count, ${age("relayed_at")}, name as map, address, relay_error as error, held
  from soda.maps
  where held or store = 'redis' and has_sinks and (relay_error is not null or (relayed_at > now() - interval '${OVERDUE_MS} ms') is not true)
  order by name`;

const AS_OWNER = `${SERVE}, connected as Soda's owner`;

export function diagnoseMaps({ unwritten, unrelayed, hosts }: Census): Wait[] {
  const overdue = unwritten.filter(
    ({ refusal, oldestMs }) => refusal || hosts.length === 0 || (oldestMs ?? 0) > OVERDUE_MS,
  );
  return [...overdue.map(unwrittenRows), ...unrelayed.map(unrelayedChanges)];
}

function unwrittenRows(tally: Unwritten): Wait {
  const subject = `${tally.copying ? "the earlier entries" : counted(tally.count, "row")} of map "${tally.map}"`;
  if (!tally.refusal)
    return wait(
      "unwritten",
      tally,
      `${subject} not yet written to table ${tally.table}`,
      `${AS_OWNER}. If one runs, the table is slow.`,
    );
  const [key, error] = tally.refusal;
  const fix = `Correct the entry or the table, and a host tries again. To see all: select * from soda.unwritten_rows where map_name = ${pg.escapeLiteral(tally.map)}`;
  return wait(
    "row_refused",
    tally,
    `${subject} refused by table ${tally.table}, such as key ${JSON.stringify(key)}: ${error}`,
    fix,
  );
}

function unrelayedChanges(tally: Unrelayed): Wait {
  if (tally.held)
    return wait(
      "restored_copy",
      tally,
      `map "${tally.map}" in Redis at ${tally.address} is held: this database is a restored or cloned copy`,
      RECONNECT.restored_copy,
    );
  const summary = `the changes of map "${tally.map}" wait in Redis at ${tally.address}: ${tally.error ?? "no host fetches them"}`;
  const move = `select soda.alter_map(${pg.escapeLiteral(tally.map)}, redis => '<url>')`;
  return wait(
    "unrelayed",
    tally,
    summary,
    tally.error ? `Remove the cause. If Redis has moved: ${move}` : AS_OWNER,
  );
}
