import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Effect, Finding, History, Token } from "../harness/history.js";
import type { Site, Sites } from "./sites.js";
import { REJECTED } from "./traffic.js";

const MUST_EMPTY = [
  "endpoint",
  "send_counter",
  "transmission",
  "outgoing",
  "parcel",
  "message",
  "inbound_body",
  "forwarded_envelope",
];
const LEFT = MUST_EMPTY.map((table) => `select '${table}' as name, count(*)::int from soda.${table}`).join(
  " union all ",
);
const BACKLOG = `
  select (select count(*) from soda.outgoing) + (select count(*) from soda.message)
    + (select coalesce(sum(cardinality(messages)), 0) from soda.parcel) as count`;
const KEPT =
  "select reason, error, convert_from(message_body, 'UTF8')::json -> 'token' as token from soda.discarded_messages";

async function total(sites: Sites, sql: string): Promise<number> {
  const results = await Promise.all(sites.all.map(({ broker }) => broker.query(sql)));
  return results.flatMap(({ rows }) => rows).reduce((sum, { count }) => sum + Number(count), 0);
}

/** Messages that are on their way, anywhere. */
export const backlog = (sites: Sites) => total(sites, BACKLOG);
export const rowsLeft = (sites: Sites) => total(sites, LEFT);

/** What the databases hold at the end. Every stream and group has its effects in one of them. */
export async function inspect(sites: Sites): Promise<Required<Omit<History, "sends">>> {
  const each = await Promise.all(sites.all.map(inspectSite));
  return {
    effects: each.flatMap(({ effects }) => effects),
    parked: each.flatMap(({ parked }) => parked),
    findings: [...each.flatMap(({ findings }) => findings), ...(await deadlocks(sites))],
  };
}

async function inspectSite({ name, observer }: Site) {
  const findings: Finding[] = [];
  const find = (kind: Finding["kind"], detail: string) =>
    findings.push({ kind, detail: `at ${name}, ${detail}` });
  const effects: Effect[] = await observer.effects();
  for (const { reason, error, token } of await observer.rows(KEPT)) {
    if (reason === "rejected" && token?.[1].startsWith(REJECTED))
      effects.push({ transaction: 0, snapshot: "", tokens: [token as Token] });
    else find("discarded", `${token} was kept as ${reason}: ${error}`);
  }
  for (const { detail } of await observer.rows("select detail from failure")) find("failed", detail);
  for (const _ of await observer.rows("select from soda.identity where is_copy"))
    find("copy", "the database takes itself for a copy");
  for (const { name: table, count } of await observer.rows(LEFT))
    if (count > 0) find("left over", `soda.${table} has ${count} rows`);
  return { effects, parked: await observer.parked(), findings };
}

/** Both sides of a deadlock try again, so only the server's log is sure to tell. */
async function deadlocks({ clusters }: Sites): Promise<Finding[]> {
  const logs = await Promise.all(
    clusters.map(({ dataDir }) => readFile(join(dataDir, "../server.log"), "utf8")),
  );
  const found = logs.join("").match(/deadlock detected[\s\S]*?STATEMENT.*/g) ?? [];
  return found.map((detail) => ({ kind: "deadlocked", detail }));
}
