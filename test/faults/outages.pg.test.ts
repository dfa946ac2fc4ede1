import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { external } from "../../dist/index.js";
import { useJournal } from "../support/journal.js";
import { eventually, gate, unique, useLab } from "../support/lab.js";
import { Count, counter, journalling } from "./support/counting.mjs";
import { ownBroker, ownCluster, ownProcess, ownProxy } from "./support/rig.js";

const lab = useLab();
const journal = useJournal(lab);

const ONE_ATTEMPT = { retry: { attempts: 1 } };

test("database restarts use no attempt and park nothing, however often they catch one message", async () => {
  const cluster = await ownCluster();
  const attempts: number[] = [];
  async function handle(_, ctx) {
    if (attempts.push(ctx.attempt) <= 5) await once(ctx.signal, "abort");
  }
  const worker = counter("worker", handle, ONE_ATTEMPT);
  const brokers = [await ownBroker(cluster.url), await ownBroker(cluster.url)];
  for (const broker of brokers) await broker.start([worker]);
  await brokers[0].post(worker, Count, 0);
  for (let restarts = 0; restarts < 5; restarts++) {
    await eventually(() => attempts.length).toBeGreaterThan(restarts);
    // By now a reservation has lapsed, and is the first thing that a host will clear up.
    await sleep(1_000);
    await cluster.restart("immediate");
  }
  await eventually(async () => (await brokers[0].query("select from soda.messages")).rowCount).toBe(0);
  expect(attempts).toEqual([1, 1, 1, 1, 1, 1]);
  expect(brokers.flatMap(({ logged }) => logged).filter(({ level }) => level === "error")).toEqual([]);
});

test("a worker that was cut off for so long that others took it for dead frees the group they parked", async () => {
  const name = unique("worker");
  const proxy = await ownProxy(lab.database.options.url);
  const lastRun = gate();
  let runs = 0;
  async function handle(message, ctx) {
    if (++runs <= 2) await ctx.query("select pg_terminate_backend(pg_backend_pid())");
    if (runs > 3) return journalling(name)(message, ctx);
    lastRun.open();
    await once(ctx.signal, "abort");
  }
  const worker = counter(name, handle, ONE_ATTEMPT);
  await (await ownBroker(proxy.url)).start([worker]);
  await lab.admin.post(worker, Count, 7);
  await lastRun.opened;

  proxy.unreachable = true;
  for (const link of proxy.links) link.cut();
  await (await lab.connect()).start([worker]);
  await journal.parked(name);
  proxy.unreachable = false;
  for (const link of proxy.links) link.cut();
  await eventually(() => journal.read(name)).toEqual([7]);
});

test("a reservation whose commit is never answered is not counted as a crash", async () => {
  const name = unique("worker");
  const proxy = await ownProxy(lab.database.options.url);
  let cuts = 0;
  proxy.onStatement = (sql, link) => {
    if (sql.includes("soda.hold_group") && cuts++ < 5) link.cutAtCommit("answer");
  };
  const commit = (message, ctx) => journalling(name)(message, ctx);
  const worker = counter(name, external({ run: (message) => message, commit }), ONE_ATTEMPT);
  const broker = await ownBroker(proxy.url);
  await broker.start([worker]);
  await lab.admin.post(worker, Count, 7);
  await eventually(async () => {
    // Instead of waiting for each of the five leases to end.
    if (cuts <= 5)
      await lab.rows(
        "update soda.group_hold set until = now() where until > now() and held_at < now() - interval '1 s'",
      );
    return journal.read(name);
  }).toEqual([7]);
  expect(cuts).toBeGreaterThan(5);
  expect(broker.logged.filter(({ level }) => level === "error")).toEqual([]);
});

test("a slow message is not parked by neighbours that keep crashing its process", async () => {
  const name = unique("worker");
  await lab.admin.deploy([counter(name, () => {})]);
  await lab.admin.post(name, Count, 7, { key: "innocent" });
  let deaths = 0;
  let finished = false;
  const start = () =>
    ownProcess("poisoned-worker", { url: lab.database.options.url, name, poison: `poison ${deaths}` }).once(
      "exit",
      () => !finished && ++deaths < 20 && start(),
    );
  start();
  try {
    await eventually(() => journal.read(name), 50_000).toEqual([7]);
  } finally {
    finished = true;
  }
  expect(deaths).toBeGreaterThanOrEqual(2);
});

test("a worker whose connections have all died silently recovers by itself, and uses no attempt", async () => {
  const name = unique("worker");
  const proxy = await ownProxy(lab.database.options.url);
  proxy.onStatement = (sql) => {
    if (!sql.includes("journal")) return;
    proxy.onStatement = undefined;
    for (const link of proxy.links) link.silence();
  };
  const worker = counter(name, journalling(name), { ...ONE_ATTEMPT, deadline: "1s" });
  const broker = await ownBroker(proxy.url);
  await broker.start([worker], { readers: 1 });
  await lab.admin.post(worker, Count, 0, { key: "k" });
  await eventually(() => journal.read(name)).toEqual([0]);
  await broker.post(worker, Count, 1, { key: "k" });
  await eventually(() => journal.read(name)).toEqual([0, 1]);
});

test("a post on a connection that has died silently fails as in doubt, and the next one works", async () => {
  const worker = counter(unique("worker"), () => {});
  const proxy = await ownProxy(lab.database.options.url);
  const broker = await ownBroker(proxy.url);
  await broker.deploy([worker]);
  for (const link of proxy.links) link.silence();
  await expect(broker.post(worker, Count, 0)).rejects.toMatchObject({ code: "connection_lost" });
  await broker.post(worker, Count, 1);
  expect(await lab.admin.receive(worker)).toMatchObject([{ body: 1 }]);
});

test("a listening connection that dies silently is replaced, and messages are handled meanwhile", async () => {
  const name = unique("worker");
  const proxy = await ownProxy(lab.database.options.url);
  const listeners = new Set();
  proxy.onStatement = (sql, link) => sql.includes("soda.arm_doorbell") && listeners.add(link);
  await (await ownBroker(proxy.url)).start([counter(name, journalling(name))]);
  await eventually(() => listeners.size).toBe(1);
  for (const link of listeners) link.silence();

  const sent: number[] = [];
  await eventually(async () => {
    await lab.admin.post(name, Count, sent.push(sent.length) - 1, { key: "k" });
    await eventually(() => journal.read(name)).toEqual(sent);
    return listeners.size;
  }).toBe(2);
  expect(sent.length).toBeGreaterThan(1);
});
