import fc from "fast-check";
import { expect, test } from "vitest";
import { engine } from "../support/engine.js";
import { useKernel, type Verbs } from "./kernel.js";
import { Model, transactions } from "./model.js";

const db = useKernel();

const RUNS = engine === "postgres" ? 50 : 15;

test("random transactions deliver what a model of the rules says, and leave no rows", async () => {
  const services = [await db.service(), await db.service()];
  const grown = await db.watchRows();
  let received = 0;
  const property = fc.asyncProperty(transactions, async (plan) => {
    const model = new Model(services);
    for (const { steps, commit } of plan) {
      const before = structuredClone(model.world);
      await (commit ? db.transaction : db.rolledBack)(async (tx: Verbs) => {
        for (const step of steps) await model.run(tx, step);
      });
      model.savepoints = [];
      if (!commit) model.world = before;
      await model.expectEndpoints(db);
    }
    await model.finish(db);
    expect(await grown()).toEqual({});
    received += model.received;
  });
  // A failed run leaves its rows behind, so later runs could not shrink it.
  await fc.assert(property, { seed: 20_050_711, numRuns: RUNS, endOnFailure: true });
  expect(received).toBeGreaterThan(4 * RUNS);
});
