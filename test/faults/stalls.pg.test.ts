import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { useJournal } from "../support/journal.js";
import { eventually, gate, unique, useLab } from "../support/lab.js";
import { Count, counter, journalling } from "./support/counting.mjs";
import { ownBroker, ownProcess, ownProxy } from "./support/rig.js";

const lab = useLab();
const journal = useJournal(lab);

const posts = [0, 1, 2].map((body) => ({ key: "k", body }));

async function stoppedWorker(sql?: string) {
  const name = unique("worker");
  const worker = counter(name, journalling(name), { retry: { attempts: 1 } });
  await lab.admin.deploy([worker]);
  await lab.admin.postMany(worker, Count, posts);
  const child = ownProcess("stopping-worker", { url: lab.database.options.url, name, sql });
  await once(child, "message");
  return { worker, child };
}

test.each([
  ["is idle", undefined],
  ["is blocked writing to it", "select repeat('x', 1000000) from pg_sleep(0.5), generate_series(1, 64)"],
])("with no host running, a stopped worker loses its group when the server %s", async (_, sql) => {
  const { worker, child } = await stoppedWorker(sql);
  const isFree = () => lab.value("select soda.get_conversation_group($1) is not null", worker.name);
  await eventually(isFree).toBe(true);

  child.kill("SIGCONT");
  await eventually(() => journal.read(worker.name)).toEqual([0, 1, 2]);
});

test("a stopped worker whose statement never ends loses its group to another host", async () => {
  const { worker } = await stoppedWorker("select pg_sleep(3600)");
  await (await lab.connect()).start([worker]);
  await eventually(() => journal.read(worker.name)).toEqual([0, 1, 2]);
});

test("a worker that goes silent halfway through a flight loses its group to another host", async () => {
  const name = unique("worker");
  const proxy = await ownProxy(lab.database.options.url);
  const silenced = gate();
  proxy.onStatement = (sql, link) => {
    if (sql !== "select $1::text") return;
    link.silenceAfter(100_000);
    silenced.open();
  };
  const halfSent = (_, ctx) => ctx.queryMany("select $1::text", [[""], ["x".repeat(1_000_000)]]);
  const broker = await ownBroker(proxy.url);
  await broker.start([counter(name, halfSent, { deadline: "1s" })], { readers: 1 });
  await lab.admin.postMany(name, Count, posts);
  await silenced.opened;
  await broker.close({ timeout: 0 });

  await (await lab.connect()).start([counter(name, journalling(name))]);
  await eventually(() => journal.read(name)).toEqual([0, 1, 2]);
});

test("a host that goes silent loses its procedure's slot to another", async () => {
  const name = unique("worker");
  await lab.admin.deploy([counter(name, () => {})]);
  await lab.rows(`create procedure ${name}() language sql as $$
    insert into journal (service, n) select '${name}', convert_from(message_body, 'UTF8')::int from soda.receive('${name}') $$`);
  await lab.rows("select soda.alter_queue($1, procedure => $1, max_readers => 1)", name);
  const proxy = await ownProxy(lab.database.options.url);
  proxy.onStatement = (sql) => {
    if (!sql.includes("soda.land")) return;
    proxy.unreachable = true;
    for (const link of proxy.links) link.silence();
  };
  await (await ownBroker(proxy.url)).start();
  await lab.admin.post(name, Count, 0);
  await eventually(() => proxy.unreachable).toBe(true);

  await (await lab.connect()).start();
  await lab.admin.post(name, Count, 1);
  await eventually(() => journal.read(name)).toEqual([0, 1]);
  for (const link of proxy.links) link.cut();
  await lab.rows("select soda.alter_queue($1, activation => false)", name);
});

test("a handler that blocks its process past the deadline is parked in the end, not run for ever", async () => {
  const block = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 3_500);
  const worker = counter(unique("worker"), block, { deadline: 100, retry: { attempts: 1 } });
  await (await lab.connect()).start([worker]);
  await lab.admin.post(worker, Count, 0);
  expect((await journal.parked(worker.name)).error).toContain("stopped 3 times");
});

test("each try at a batch has a whole deadline, although the tries before it sent the server nothing", async () => {
  const sizes: number[] = [];
  const worker = counter(unique("worker"), undefined, {
    on: undefined,
    deadline: "1s",
    async onBatch(messages, ctx) {
      sizes.push(messages.length);
      if (messages.some(({ body }) => body === 0)) await once(ctx.signal, "abort");
    },
    retry: { attempts: 1 },
  });
  await lab.admin.deploy([worker]);
  await lab.admin.postMany(
    worker,
    Count,
    Array.from({ length: 8 }, (_, body) => ({ body })),
  );
  await (await lab.connect()).start([worker], { readers: 1 });
  await journal.parked(worker.name);
  expect(sizes).toEqual([8, 4, 2, 1, 1, 2, 4]);
});

test("a slow statement is not taken for a dead connection", async () => {
  const broker = await lab.connect();
  const idleInTransaction = broker.transaction((tx) => sleep(7_000).then(() => tx.query("select 1 as n")));
  const results = await Promise.all([broker.query("select 1 as n from pg_sleep(7)"), idleInTransaction]);
  expect(results.map(({ rows }) => rows)).toEqual([[{ n: 1 }], [{ n: 1 }]]);
});
