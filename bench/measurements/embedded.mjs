import assert from "node:assert/strict";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { connect } from "pg-soda";
import { audit, MESSAGES } from "../support/ledger.mjs";
import { feed, openRig } from "../support/rig.mjs";
import { count, MB, scaled, seconds, until } from "../support/tools.mjs";

export async function leaveBacklog(args) {
  const rig = await openRig(args);
  await rig.fill(scaled(MESSAGES, args.scale));
  await rig.queue.broker.close();
}

/** From `connect`, in a new process, to the first answer. */
export async function restart({ location, scale }) {
  const start = seconds();
  const broker = await connect(location);
  await broker.query("select 1");
  const elapsed = seconds() - start;
  assert.equal(await count(broker, "soda.messages"), scaled(MESSAGES, scale), "messages were lost");
  return { seconds: elapsed };
}

export async function diskUse(args) {
  const rig = await openRig({ ...args, shape: "cycling", settings: { handler: "onBatch" } });
  const total = scaled(1_000_000, args.scale);
  let handled = 0;
  await rig.queue.consume(() => handled++);
  const samples = [];
  for (let step = 1; step <= 20; step++) {
    await feed(
      rig,
      () => handled,
      () => rig.ledger.issued >= (total * step) / 20,
    );
    samples.push({ messages: rig.ledger.issued, mb: bytesUnder(args.location.dataDir) / MB });
  }
  await until("the last messages", async () => (await rig.waiting()) === 0, 60, 100);
  await audit(rig.db, rig.ledger.issued);
  return { samples };
}

function bytesUnder(directory) {
  // The engine may remove a log segment between the listing and the look at it.
  return readdirSync(directory, { recursive: true })
    .map((name) => statSync(join(directory, name), { throwIfNoEntry: false })?.size ?? 0)
    .reduce((sum, size) => sum + size, 0);
}
