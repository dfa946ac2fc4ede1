import { expect, test } from "vitest";
import { checkBooks, dropBooks, openBooks } from "../../dist/cli/demo/books.js";
import { eventually, useLab } from "../support/lab.js";
import { contents } from "./fixtures.js";
import { soda, start } from "./soda.js";

const lab = useLab();

test("the demo shows every outcome, cleans up, and runs again", async () => {
  const before = await contents(lab);
  const first = await soda(["demo", ...lab.database.args]);
  expect(first.code).toBe(0);
  expect(first.stdout).toMatch(/timed out.*Charged.*ignores the late answer/s);
  expect(first.stdout).toMatch(/Reserved, on attempt 2.*The books balance/s);
  expect(await contents(lab)).toEqual(before);

  const second = JSON.parse((await soda(["demo", "--json", ...lab.database.args])).stdout);
  expect(second.ok).toBe(true);
  expect(second.orders.map(({ outcome }: { outcome: string }) => outcome)).toEqual([
    "confirmed",
    "out of stock",
    "credit refused",
    "timed out",
    "confirmed",
  ]);
});

test("money that vanishes during the demo makes it fail", async () => {
  const { output, finished } = start(["demo", ...lab.database.args]);
  await eventually(() => output.stdout).toContain("1. The hotel");
  await lab.rows("update soda_demo.account set dollars = dollars - 1 where customer = 'studio'");
  expect(await finished).toMatchObject({ code: 1, stdout: expect.stringContaining("✗ Money is conserved") });
});

test.each([
  ["Stock is conserved", "update soda_demo.shelf set quantity = 0 where item = 'piano'"],
  ["Each order settled once", "update soda_demo.order set settlements = 2"],
])("the books notice when it is false that: %s", async (name, damage) => {
  await openBooks(lab.admin);
  await lab.rows(
    "insert into soda_demo.order values (gen_random_uuid(), 'cafe', 'lamp', 1, 40, 0, 'timed out', 1)",
  );
  await lab.rows(damage);
  const checks = await checkBooks(lab.admin, 1);
  await dropBooks(lab.admin);
  expect(checks.filter(({ ok }) => !ok)).toMatchObject([{ name }]);
});
