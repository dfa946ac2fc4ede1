import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";

export { sleep };
export const MB = 2 ** 20;
export const seconds = () => performance.now() / 1000;
export const scaled = (count, scale) => Math.max(1, Math.round(count * scale));
export const together = (count, work) => Promise.all(Array.from({ length: count }, (_, n) => work(n)));

export function* slices(list, size) {
  for (let first = 0; first < list.length; first += size) yield list.slice(first, first + size);
}

export function createPool(url, max, more) {
  return new pg.Pool({ connectionString: url, max, idleTimeoutMillis: 0, ...more });
}

export async function connectClient(url, more) {
  const client = new pg.Client({ connectionString: url, ...more });
  await client.connect();
  return client;
}

/** There is no rollback, because any error ends the measurement. */
export async function inTransaction(pool, work) {
  const client = await pool.connect();
  await client.query("begin");
  const result = await work(client);
  await client.query("commit");
  client.release();
  return result;
}

export async function count(db, from) {
  return (await db.query(`select count(*)::int as n from ${from}`)).rows[0].n;
}

export const isDrained = async (db) => (await db.query("select from soda.message limit 1")).rowCount === 0;

/** So that no measurement pays for the writes that prepared it. */
export async function settle(db) {
  await db.query("vacuum analyze");
  await db.query("checkpoint");
}

export async function until(what, isDone, limitSeconds = 60, everyMs = 2) {
  const deadline = seconds() + limitSeconds;
  while (!(await isDone())) {
    if (seconds() > deadline) throw new Error(`waited ${limitSeconds} s for ${what}`);
    await sleep(everyMs);
  }
}
