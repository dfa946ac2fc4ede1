import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { service } from "../../dist/index.js";
import { scratchDirectory } from "../support/cluster.js";
import { Done, range, Step, Steps, steps } from "../support/definitions.js";
import { useJournal } from "../support/journal.js";
import { eventually, useLab } from "../support/lab.js";
import { ownBroker, ownCluster } from "./support/rig.js";

const lab = useLab();
const journal = useJournal(lab);

let mended = false;

const worker = service("worker", {
  contracts: [Steps],
  state: z.number(),
  retry: { attempts: 1 },
  on: {
    async Step(message, ctx) {
      if (message.key === "broken" && !mended) throw new Error("not mended yet");
      // The journal gets the state, which counts the group's messages so far.
      expect(message.body.n).toBe(ctx.state ?? 0);
      await ctx.query(journal.sql, ["worker", message.key ?? "dialog", ctx.state ?? 0]);
      await ctx.setState(message.body.n + 1);
      if (message.dialog) await ctx.reply(Done, message.body);
      else if (message.key === "timed") await ctx.setTimer("reminder", "1h");
    },
    timer: (name, ctx) => ctx.query(journal.sql, ["worker", name, ctx.state]),
  },
});
const caller = service("caller", { uses: [Steps] });

async function contents(broker) {
  const { rows } = await broker.query("select tablename from pg_tables where schemaname = 'soda'");
  const tables = rows.map(async ({ tablename }) => [
    tablename,
    (await broker.query(`select t::text from soda.${tablename} t order by 1`)).rows,
  ]);
  return Object.fromEntries(await Promise.all(tables));
}

test("a dump restored into a new cluster has everything, and work goes on in order", async () => {
  const before = await lab.connect();
  await before.start([worker, caller]);
  const dialog = await lab.admin.beginDialog(caller, worker, Steps);
  await dialog.sendMany(Step, [{ n: 0 }, { n: 1 }]);
  await before.postMany(worker, Step, [...steps(3), ...steps(1, () => "timed"), ...steps(2, () => "broken")]);
  const parked = await journal.parked("worker");
  await eventually(() => journal.read("worker")).toHaveLength(6);
  await before.close();
  await dialog.send(Step, { n: 2 });
  await lab.admin.postMany(worker, Step, steps(6).slice(3));

  const cluster = await ownCluster();
  const scratch = await scratchDirectory();
  onTestFinished(scratch.remove);
  const dump = join(scratch.path, "dump");
  const run = (program: string, ...args: string[]) =>
    promisify(execFile)(join(cluster.binDir, program), args);
  await run("pg_dump", "--format=custom", "--file", dump, lab.database.options.url);
  await run("pg_restore", "--exit-on-error", "--dbname", cluster.url, dump);

  const after = await ownBroker(cluster.url);
  expect(after.migration.outcome).toBe("unchanged");
  expect(await contents(after)).toEqual(await contents(lab.admin));

  mended = true;
  await after.dialog(dialog.handle).send(Step, { n: 3 });
  await after.post(worker, Step, { n: 6 }, { key: "k" });
  await after.query("select soda.retry($1)", [parked.conversation_group_id]);
  await after.query("update soda.group_timer set due_at = due_at - interval '1 h'");
  await after.start([worker]);
  const journalled = "select key, array_agg(n order by id) as ns from journal group by key";
  await eventually(async () =>
    Object.fromEntries((await after.query(journalled)).rows.map(({ key, ns }) => [key, ns])),
  ).toEqual({ k: range(7), dialog: range(4), broken: range(2), timed: [0], reminder: [1] });
  expect((await after.receive(caller)).map(({ body }) => body.n)).toEqual(range(4));
});
