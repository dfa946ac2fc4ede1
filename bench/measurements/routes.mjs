import assert from "node:assert/strict";
import { audit } from "../support/ledger.mjs";
import { startProcess } from "../support/process.mjs";
import { openRig } from "../support/rig.mjs";
import { open } from "../support/soda.mjs";
import { percentile } from "../support/statistics.mjs";
import { count, isDrained, scaled, seconds, settle, slices, until } from "../support/tools.mjs";

const MESSAGES = 100_000;
const UNSENT =
  "select exists (select from soda.links l, soda.link_lanes(l.link_id) where l.name = 'ledger') as any";

/** From the sending host's start until the far side has handled the backlog, or without `handles`, stored it. */
export async function transmit(args) {
  const { near, far, total } = await backlog(args);
  const start = seconds();
  await near.broker.start();
  // Not a flush, which would wait for the dead peer too.
  await until("the acknowledgements", async () => !(await near.broker.query(UNSENT)).rows[0].any, 300, 20);
  if (args.handles) await until("the far side", () => isDrained(far.db), 120, 10);
  const rate = total / (seconds() - start);
  if (args.handles) await audit(far.db, total);
  else assert.equal(await count(far.db, "soda.message"), total);
  return { rate };
}

/** The same backlog, handled where it was posted. */
export async function local(args) {
  const { queue, db, fill } = await openRig(args);
  const total = scaled(MESSAGES, args.scale);
  await fill(total);
  await settle(db);
  let started = 0;
  const start = seconds();
  await queue.consume(() => started++);
  await until("the backlog", async () => started >= total && (await isDrained(db)), 120, 4);
  const rate = total / (seconds() - start);
  await audit(db, total);
  return { rate };
}

/** One whole request at a time. */
export async function request(args) {
  const { near, far } = await backlog({ ...args, handles: true }, 0);
  await near.broker.start();
  const delays = [];
  for (const body of await far.ledger.next(scaled(300, args.scale))) {
    const sentAt = performance.now();
    await near.request(body);
    delays.push(performance.now() - sentAt);
  }
  return { p50: percentile(delays.slice(delays.length / 3), 0.5) };
}

async function backlog(args, total = scaled(MESSAGES, args.scale)) {
  const { settings, handles, delayMs, dead } = args;
  const near = await open(args.location, settings);
  const far = await openRig({ ...args, location: args.farLocation });
  let address = await startProcess("far-host").ask({ location: args.farLocation, settings, handles });
  if (delayMs)
    address = `http://127.0.0.1:${await startProcess("delay", [new URL(address).port, delayMs]).answer()}`;
  const route = async (name, to) => {
    const { rows } = await far.db.query("select soda.create_peer($1, '{ledger}') as credential", [name]);
    await near.broker.query("select soda.create_route($1, $1, $2, $3)", [name, to, rows[0].credential]);
  };
  await route("ledger", address);
  if (dead) {
    // A peer that refuses its credential is retried just as one that does not answer is.
    await route("dead", address);
    await far.db.query("select soda.revoke_peer('dead')");
    const sql = `select soda.post_many('dead', null, 'DEFAULT', array(select repeat('-', 200) from generate_series(1, $1)))`;
    for (let i = 0; i < 100; i++) await near.broker.query(sql, [scaled(dead / 100, args.scale)]);
  }
  for (const bodies of slices(await far.ledger.next(total), 10_000)) await near.sendMany(bodies);
  await Promise.all([settle(near.broker), settle(far.db)]);
  return { near, far, total };
}
