import { expect, test } from "vitest";
import { FAULTS } from "./harness/faults.js";
import { explainFailure, runWithFaults } from "./harness/run.js";

test("every promise holds through every kind of fault", async () => {
  const kinds = Object.keys(FAULTS);
  const run = await runWithFaults({ messages: 10_000, faults: kinds.length, seed: 1 });
  expect(await explainFailure(run)).toBeUndefined();
  expect(run.faults.toSorted()).toEqual(kinds.toSorted());
  const inDoubt = run.history.sends.filter(({ outcome }) => outcome === "in doubt");
  const handled = new Set(run.history.effects.flatMap(({ tokens }) => tokens.map(([id]) => id)));
  expect(handled.size).toBeGreaterThanOrEqual(10_000);
  // The cuts are real: one send in doubt had committed, and one had not.
  expect(new Set(inDoubt.map(({ tokens }) => handled.has(tokens[0][0])))).toEqual(new Set([true, false]));
}, 240_000);
