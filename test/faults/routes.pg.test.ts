import { expect, test } from "vitest";
import { explainFailure } from "./harness/run.js";
import { SITE_FAULTS } from "./routes/faults.js";
import { WIRE_FAULTS } from "./routes/network.js";
import { runRoutesWithFaults } from "./routes/run.js";

test("messages cross between databases once and in order, through every kind of fault", async () => {
  const kinds = Object.keys(SITE_FAULTS);
  const run = await runRoutesWithFaults({ messages: 5_000, faults: kinds.length, seed: 1 });
  expect(await explainFailure(run)).toBeUndefined();
  expect(run.faults.toSorted()).toEqual(kinds.toSorted());
  expect(Object.keys(run.network.struck).toSorted()).toEqual(Object.keys(WIRE_FAULTS).toSorted());
  expect(run.history.effects.flatMap(({ tokens }) => tokens).length).toBeGreaterThanOrEqual(5_000);
}, 240_000);

/** Replaces a piece of a kernel function. */
function rewrite(name: string, from: string, to: string): string {
  const source = `pg_get_functiondef('soda.${name}'::regproc)`;
  return `
    do $do$ begin
      assert strpos(${source}, $$${from}$$) > 0, 'soda.${name} has changed';
      execute replace(${source}, $$${from}$$, $$${to}$$);
    end $do$`;
}

test("the checker catches databases that ignore the mark, drop rejected posts and keep rows", async () => {
  const sabotage = [
    rewrite(
      "accept_parcel",
      "number <> lane.received + 1 or (parcel ->> 'previous')::uuid is distinct from lane.token",
      "number > lane.received + 1",
    ),
    // A mark that went back would stop the link, perhaps before any message had been repeated.
    rewrite("accept_parcel", "waits = false\n  where", "waits = false where number > l.received and"),
    rewrite("keep_undelivered", "where m.handle is null or", "where false and"),
    rewrite("remove_endpoint", "where c.handle = any(handles)", "where false"),
  ].join(";");
  const run = await runRoutesWithFaults({ messages: 4_000, faults: 0, seed: 1, sabotage, stuckMs: 2_500 });
  expect(run.error).toBeUndefined();
  expect(run.violations).toEqual(
    expect.arrayContaining([
      { kind: "duplicated", detail: expect.any(String) },
      { kind: "lost", detail: expect.stringContaining("rejected/") },
      { kind: "left over", detail: expect.stringContaining("soda.send_counter") },
    ]),
  );
}, 120_000);
