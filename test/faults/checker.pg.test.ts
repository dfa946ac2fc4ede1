import { readFile, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { check } from "./harness/checker.js";
import type { Send, Token } from "./harness/history.js";
import { explainFailure, runWithFaults } from "./harness/run.js";

/** Puts `query` in the place of soda.claim. It can call the real one as `claimed`. */
function claimBecomes(query: string): string {
  return `
    alter function soda.claim rename to real_claim;
    create function soda.claim(queue text, top int, many boolean, after_group uuid, after_id bigint)
    returns setof soda.taken language plpgsql as $$
    begin
      return query ${query.replace("claimed", "soda.real_claim(queue, top, many, after_group)")};
    end $$`;
}

const SABOTAGE = [
  ["loses messages", "lost", claimBecomes("select * from claimed m where m.id % 20 > 0")],
  [
    "repeats posts",
    "duplicated",
    claimBecomes("select m.* from claimed m, generate_series(0, (queue = 'ledger' and m.id % 20 = 0)::int)"),
  ],
  [
    "reverses replies",
    "reordered",
    claimBecomes(`select * from claimed m
      order by m.sequence < 0 or m.body is null, case when queue = 'caller' then -m.id else m.id end`),
  ],
  [
    "skips the group's lock",
    "overlapped",
    claimBecomes(`with unlocked as (
        delete from soda.message m where queue = 'ledger' and m.ctid = (
          select x.ctid from soda.message x join soda.queue q on q.id = x.queue_id
          where q.name = queue order by x.id limit 1 for update of x skip locked)
        returning m.*, false)
      select * from unlocked union all select * from claimed where queue <> 'ledger'`),
  ],
  ["fails a handler", "parked", "alter table effect add check (tokens::text !~ '^\\[\\[\\d+0,\"ledger')"],
] as const;

test.each(SABOTAGE)(
  "the checker catches a database that %s",
  async (_, kind, sabotage) => {
    const run = await runWithFaults({ messages: 3_000, faults: 0, seed: 1, sabotage });
    expect(run.error).toBeUndefined();
    expect(run.violations.map((violation) => violation.kind)).toContain(kind);

    const [, file = ""] =
      /The seed was 1, and the history is in (.*)\.$/.exec(await explainFailure(run)) ?? [];
    expect(check(JSON.parse(await readFile(file, "utf8")).history)).toEqual(run.violations);
    await rm(dirname(file), { recursive: true });
  },
  120_000,
);

/** Each send is its outcome and its ids, all on one key. Each effect is a transaction of its own. */
function kindsOf(sends: [Send["outcome"], ...number[]][], effects: number[]): string[] {
  const token = (id: number): Token => [id, "k", "k"];
  return check({
    sends: sends.map(([outcome, ...ids]) => ({ outcome, tokens: ids.map(token) })),
    effects: effects.map((id, i) => ({ transaction: i, snapshot: `${i}:${i}:`, tokens: [token(id)] })),
    parked: [],
  }).map(({ kind }) => kind);
}

test.each([
  ["may take effect", [1, 2, 3, 4], []],
  ["may take none", [1, 4], []],
  ["may commit after the next send", [1, 4, 2, 3], []],
  ["may not take effect in part", [1, 2, 4], ["lost"]],
  ["may not take effect twice", [1, 2, 3, 3, 4], ["duplicated"]],
  ["may not overtake an earlier send", [2, 3, 1, 4], ["reordered"]],
  ["keeps its own order", [1, 3, 2, 4], ["reordered"]],
])("a send that is in doubt %s", (_, effects, kinds) => {
  expect(
    kindsOf(
      [
        ["acknowledged", 1],
        ["in doubt", 2, 3],
        ["acknowledged", 4],
      ],
      effects,
    ),
  ).toEqual(kinds);
});

test("a send that was refused, or never made, may not take effect", () => {
  expect(kindsOf([["refused", 1]], [1, 2])).toEqual(["phantom", "phantom"]);
});
