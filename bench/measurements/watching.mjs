import assert from "node:assert/strict";
import { connect, service } from "pg-soda";
import { startProcess } from "../support/process.mjs";
import { percentile } from "../support/statistics.mjs";
import { connectClient, scaled, seconds, settle, sleep, together } from "../support/tools.mjs";

const CATEGORIES = 10_000;
const UPDATE = { name: "update", text: "update product set stock = stock + 1 where id = $1" };
export const BY_CATEGORY = "select id, stock from product where category = $1 order by id";

async function openCatalog({ location, scale }, products = 100_000) {
  const db = await connectClient(location.url);
  const size = { products: scaled(products, scale), categories: scaled(CATEGORIES, scale) };
  await db.query(`
    create table product (id int primary key, category text not null, stock int not null, name text not null);
    insert into product select n, 'c' || n % ${size.categories}, 0, repeat('x', 40) from generate_series(1, ${size.products}) n;
    create index on product (category)`);
  await settle(db);
  return { db, ...size };
}

/** In a process of its own, as it would be. Returns how to ask it for its count of queries. */
async function startWatcher({ location, watcher }, categories) {
  if (!watcher) return undefined;
  const { ask } = startProcess("watcher");
  await ask({ location, watcher, categories });
  return () => ask({});
}

/** Single rows, each in its own transaction, all over the table. */
export async function writes(args) {
  const { db, products, categories } = await openCatalog(args);
  if (args.asyncTrigger) {
    const broker = await connect(args.location);
    await broker.deploy([service("sink")]);
    await broker.query("select soda.create_async_trigger('Changed', 'product', 'sink')");
  }
  const runs = await startWatcher(args, categories);
  await db.query("checkpoint");
  const clients = await together(args.writers, () => connectClient(args.location.url));
  const before = await runs?.();
  let count = 0;
  const start = seconds();
  await together(args.writers, async (writer) => {
    while (seconds() - start < args.cap)
      await clients[writer].query({ ...UPDATE, values: [1 + ((count++ * 7919) % products)] });
  });
  const rate = count / (seconds() - start);
  if (!runs) return { rate };
  const { done, behindSeconds } = await catchUp(runs);
  return { rate, runsPerWrite: (done - before) / count, behindSeconds };
}

/** A watcher leaves the writers room, so its work may outlast them. */
async function catchUp(runs) {
  const start = seconds();
  for (let done = await runs(); ; ) {
    const behindSeconds = seconds() - start;
    await sleep(250);
    const next = await runs();
    if (next === done) return { done, behindSeconds };
    done = next;
  }
}

export async function bulkUpdate(args) {
  const { db, categories } = await openCatalog(args, 1_000_000);
  await startWatcher(args, categories);
  await db.query("checkpoint");
  const start = seconds();
  await db.query("update product set stock = stock + 1");
  return { seconds: seconds() - start };
}

/** From the answer to the writer's commit until the callback. */
export async function latency(args) {
  const { db, categories } = await openCatalog(args);
  const broker = await connect(args.location);
  let called = () => {};
  for (let n = 0; n < categories; n++)
    await broker.watch(BY_CATEGORY, [`c${n}`], () => called(performance.now()));
  const delays = [];
  for (let n = 1; n <= scaled(220, args.scale); n++) {
    const callback = new Promise((resolve) => {
      called = resolve;
    });
    await db.query({ ...UPDATE, values: [n] });
    const committedAt = performance.now();
    delays.push((await callback) - committedAt);
    await sleep(15 + ((n * 4) % 11));
  }
  const timed = delays.slice(delays.length / 11);
  return { p50: percentile(timed, 0.5), p99: percentile(timed, 0.99) };
}

/** Lookups of one row by its key, one after another. */
export async function lookUp(args) {
  const { db } = await openCatalog(args);
  const broker = await connect(args.location);
  const text = "select * from product where id = $1";
  const read = args.cached
    ? (id) => broker.cache.query(text, [id])
    : async (id) => (await db.query({ name: "read", text, values: [id] })).rows;
  const keys = scaled(1_000, args.scale);
  for (let id = 1; id <= keys; id++) assert.equal((await read(id))[0].id, id);
  let count = 0;
  const start = seconds();
  while (seconds() - start < 2) {
    for (let id = 1; id <= keys; id++, count++) await read(id);
    // As any server does. Without it the cache would lose touch, and rightly stop serving.
    await new Promise(setImmediate);
  }
  return { rate: count / (seconds() - start) };
}
