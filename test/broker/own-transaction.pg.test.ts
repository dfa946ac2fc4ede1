import pg from "pg";
import { expect, onTestFinished, test } from "vitest";
import { service } from "../../dist/index.js";
import { Step, Steps, steps } from "../support/definitions.js";
import { eventually, unique, useLab } from "../support/lab.js";

const lab = useLab();

test("DLG-1: verbs join the transaction of the caller's own pg client", async () => {
  const target = service(unique("inbox"), { contracts: [Steps], uses: [Steps] });
  await lab.admin.deploy([target]);
  const pool = new pg.Pool({ connectionString: lab.database.options.url, max: 1 });
  const tx = await pool.connect();
  onTestFinished(() => {
    tx.release();
    return pool.end();
  });
  const waiting = () => lab.value("select count(*)::int from soda.messages");

  for (const [ending, count] of [
    ["rollback", 0],
    ["commit", 4],
  ]) {
    await tx.query("begin");
    await lab.admin.post(target, Step, { n: 0 }, { tx });
    await lab.admin.postMany(target, Step, steps(2), { tx });
    await (await lab.admin.beginDialog(target, target, Steps, { tx })).send(Step, { n: 0 }, { tx });
    expect(await waiting()).toBe(0);
    await tx.query(ending);
    expect(await waiting()).toBe(count);
  }

  await tx.query("begin");
  expect(await lab.admin.receive(target, { tx })).toHaveLength(1);
  await expect(lab.admin.post("nobody", Step, { n: 0 }, { tx })).rejects.toMatchObject({
    code: "unknown_service",
  });
  await tx.query("rollback");
  expect(await waiting()).toBe(4);
  await expect(lab.admin.post(target, Step, { n: 0 }, { tx: pool })).rejects.toMatchObject({
    code: "invalid_argument",
  });
});

test("transactions that hold every connection can still call the broker itself", async () => {
  const broker = await lab.connect({ connections: 2 });
  const target = service(unique("inbox"), { contracts: [Steps] });
  await broker.deploy([target]);
  let finished = 0;
  for (let n = 0; n < 6; n++) {
    broker
      .transaction(async () => {
        await broker.post(target, Step, { n });
        await broker.postMany(target, Step, [{ body: { n } }, { body: { n } }]);
        await broker.query("select 1");
        await broker.transaction((tx) => tx.query("select 1"));
      })
      .then(
        () => finished++,
        () => {},
      );
  }
  await eventually(() => finished, 5_000).toBe(6);
});
