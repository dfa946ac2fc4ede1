import { expect, test } from "vitest";
import { checkTallies } from "../../dist/cli/bench/measurements.js";
import { createRig } from "../../dist/cli/bench/rig.js";
import { eventually, useLab } from "../support/lab.js";
import { contents, park } from "./fixtures.js";
import { soda, start } from "./soda.js";

const lab = useLab();

test("bench measures, and leaves the database and its other services as they were", async () => {
  const queue = await park(lab, ["a", "b"]);
  await lab.admin.retry({ queue, key: "a" });
  const before = [await contents(lab), await lab.admin.peek(queue)];

  const { code, stdout } = await soda(["bench", "--messages", "105", "--json", ...lab.database.args]);
  expect(code).toBe(0);
  const counts = { post: 105, postMany: 105, on: 105, onBatch: 105, request: 11 };
  expect(JSON.parse(stdout).results).toMatchObject(
    Object.entries(counts).map(([name, count]) => ({ name, count, perSecond: expect.any(Number) })),
  );
  expect([await contents(lab), await lab.admin.peek(queue)]).toEqual(before);
});

test("an interrupted bench cleans up too", async () => {
  const before = await contents(lab);
  const { child, finished } = start(["bench", "--messages", "1000000", ...lab.database.args]);
  await eventually(() =>
    lab.value("select exists (select from soda.messages where service_name like 'soda_bench%')"),
  ).toBe(true);
  child.kill("SIGINT");
  expect(await finished).toMatchObject({ code: 1, stderr: expect.stringContaining("stopped by SIGINT") });
  expect(await contents(lab)).toEqual(before);
});

test("a message that takes effect twice fails the check", async () => {
  const rig = createRig();
  const host = await lab.connect();
  await rig.install(host);
  await host.start([rig.on]);
  await host.postMany(
    rig.on,
    rig.Count,
    [7, 7].map((n) => ({ key: "7", body: { n } })),
  );
  await eventually(() => rig.tally(host, "on")).toMatchObject({ handled: 2 });
  await expect(checkTallies(host, rig, 2)).rejects.toThrow("1 of them twice or out of order");
});
