import assert from "node:assert/strict";
import { CONDITIONS } from "../support/conditions.mjs";
import { audit } from "../support/ledger.mjs";
import { MODES, openReaders } from "../support/readers.mjs";
import { feed, openRig } from "../support/rig.mjs";
import { connectClient, scaled, seconds, settle, sleep } from "../support/tools.mjs";

/** The plain rates and then the cluttered ones, in one process and database. */
export async function condition(args) {
  const { size, build, settings, staleStatistics } = CONDITIONS[args.condition];
  const rig = await openRig({ ...args, settings, shape: "rolling" });
  const backlog = scaled(40_000, args.scale);
  const cap = Math.min(args.cap, 2);
  let handled = 0;

  async function read(mode, limit) {
    const readers = await openReaders(args.location, mode);
    const before = handled;
    await readers.start((body) => {
      if (body.account < 0) fail("a message of a locked or parked group was handled");
      handled++;
    });
    const start = seconds();
    while (handled < rig.ledger.issued && seconds() - start < limit) await sleep(2);
    await readers.stop();
    return (handled - before) / (seconds() - start);
  }

  async function measure(prefix, analyze) {
    const rates = {};
    for (const mode of MODES) {
      await rig.fill(backlog - (rig.ledger.issued - handled));
      await rig.db.query(analyze ? "vacuum analyze soda.message, account" : "vacuum analyze account");
      rates[prefix + mode] = await read(mode, cap);
    }
    return rates;
  }

  // Or only the second set of rates would run on warm code.
  for (const mode of MODES) {
    await rig.fill(backlog - (rig.ledger.issued - handled));
    await read(mode, cap / 2);
  }
  await settle(rig.db);
  const plain = await measure("plain ", true);
  await read("onBatch", 60);

  const wanted = scaled(size, args.scale);
  assert.equal(await build(rig, wanted, args.location), wanted, "the condition was not built");
  await (staleStatistics ? rig.db.query("checkpoint") : settle(rig.db));
  const cluttered = await measure("", !staleStatistics);
  await audit(rig.db, handled);
  return { ...plain, ...cluttered };
}

/** Two minutes of traffic, which the three kinds of reader take in turn. The last ten seconds are timed. */
export async function snapshot(args) {
  const rig = await openRig({ ...args, shape: "rolling" });
  if (args.held) {
    const holder = await connectClient(args.location.url);
    await holder.query("begin isolation level repeatable read");
    await holder.query("select count(*) from account");
  }
  let handled = 0;
  const rates = {};
  for (const period of [110 * args.scale, 10 * args.scale]) {
    for (const mode of MODES) {
      const readers = await openReaders(args.location, mode);
      const before = handled;
      await readers.start(() => handled++);
      const start = seconds();
      await feed(
        rig,
        () => handled,
        () => seconds() - start >= period / MODES.length,
      );
      await readers.stop();
      rates[mode] = (handled - before) / (seconds() - start);
    }
  }
  await audit(rig.db, handled);
  return rates;
}

/** A throw inside a handler would only be retried. */
function fail(problem) {
  console.error(problem);
  process.exit(1);
}
