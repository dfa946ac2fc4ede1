import { expect } from "vitest";
import type { Verbs } from "./kernel.js";

const WORK = `select sum(pg_stat_get_xact_blocks_fetched(oid) + pg_stat_get_xact_tuples_returned(oid))::int
  from pg_class where relnamespace = 'soda'::regnamespace and relkind in ('r', 'i')`;

/** Pages touched plus rows read. */
export async function workOf(session: Verbs, work: () => Promise<unknown>): Promise<number> {
  await session.rows("begin");
  const before = await session.value(WORK);
  await work();
  const done = (await session.value(WORK)) - before;
  await session.rows("commit");
  expect(done).toBeGreaterThan(0);
  return done;
}
