import { createLedger } from "./ledger.mjs";
import { count, createPool, MB, seconds, sleep } from "./tools.mjs";

/**
 * A contestant's `open(location, settings)` returns `send(body)`, `sendMany(bodies)`, `consume(onStart)`,
 * and `unacknowledged`: a FROM clause for the messages that it has not finished with.
 */
export async function openRig({ location, peer, settings = {}, shape = "deep" }) {
  const { open } = await import(peer ? `../peers/${peer}.mjs` : "./soda.mjs");
  const queue = await open(location, settings);
  const db = location.url ? createPool(location.url, 2) : queue.broker;
  const ledger = await createLedger(db, shape);
  return {
    queue,
    db,
    ledger,
    waiting: () => count(db, queue.unacknowledged),
    async fill(messages) {
      for (let left = messages; left > 0; left -= 1000) {
        await queue.sendMany(await ledger.next(Math.min(left, 1000)));
      }
    },
  };
}

/** Keeps about `backlog` messages waiting until `isOver`, so the consumer sets the pace. */
export async function feed(rig, handled, isOver, backlog = 10_000) {
  let progress = { handled: handled(), at: seconds() };
  while (!isOver()) {
    if (rig.ledger.issued - handled() < backlog) await rig.fill(1000);
    else await sleep(2);
    if (handled() > progress.handled) progress = { handled: handled(), at: seconds() };
    if (seconds() - progress.at > 60) throw new Error("nothing was handled for a minute");
  }
}

/** Soda's tables, with their indexes. */
export async function tablesMb(db) {
  const { rows } = await db.query(`
    select sum(pg_total_relation_size(oid))::float8 as bytes
    from pg_class where relnamespace = 'soda'::regnamespace and relkind = 'r'`);
  return rows[0].bytes / MB;
}
