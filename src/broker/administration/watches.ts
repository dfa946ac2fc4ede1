import type { Census } from "./census.js";
import { type Queries, type Tally, tallied } from "./tally.js";
import { SERVE, type Wait, wait } from "./wait.js";
import { counted } from "./wording.js";

export interface WatchesPart {
  readonly unwatched: (Tally & { role: string })[];
  readonly polled: (Tally & { table: string; problem: string | null })[];
}

export const WATCHES: Queries<WatchesPart> = {
  unwatched: `
    select null as queue, service_name as service, role, ${tallied("created_at")}
    from soda.query_subscriptions where not watched group by 2, 3 order by 2, 3`,

  polled: `
    select null as queue, null as service, table_name as table, problem, ${tallied("since")}
    from soda.polled_tables group by 3, 4 order by 3`,
};

export function diagnoseWatches(census: Census): Wait[] {
  return [...census.unwatched.map(unwatched), ...census.polled.map(polled)];
}

function unwatched(tally: Census["unwatched"][number]): Wait {
  const summary = `${counted(tally.count, "query subscription")} for service "${tally.service}", which no host watches`;
  return wait("unwatched", tally, summary, `${SERVE}, connected as role "${tally.role}"`);
}

function polled(tally: Census["polled"][number]): Wait {
  const summary = `table ${tally.table} waits for its triggers, so its watched queries are polled and not cached: ${tally.problem ?? "transactions keep it busy"}`;
  const fix = tally.problem
    ? "Remove the cause. Watchers keep trying."
    : "End the long transactions that write to it: see pg_stat_activity.";
  return wait("polled", tally, summary, fix);
}
