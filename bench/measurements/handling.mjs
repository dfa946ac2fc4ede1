import { audit, MESSAGES } from "../support/ledger.mjs";
import { openRig } from "../support/rig.mjs";
import { percentile } from "../support/statistics.mjs";
import { scaled, seconds, settle, sleep, until } from "../support/tools.mjs";

/** From the consumer's start to the last committed acknowledgement, or to the cap. */
export async function drain(args) {
  const { queue, db, fill, waiting } = await openRig(args);
  const total = scaled(MESSAGES, args.scale);
  const cap = args.cap * (args.capShare ?? 1);
  await fill(total);
  await queue.beforeConsuming?.();
  await settle(db);

  let started = 0;
  let left = total;
  let elapsed = 0;
  const start = seconds();
  await queue.consume(() => started++);
  while (left > 0 && elapsed < cap) {
    await sleep(4);
    elapsed = seconds() - start;
    // Counting costs the server time, so it waits until the end is near.
    if (started >= total || elapsed >= cap) left = await waiting();
  }
  await audit(db, total - left, total);
  return { rate: (total - left) / elapsed, capped: left > 0 };
}

const WARM_UPS = 20;

/** From the call that sends to the start of an idle consumer's handler. */
export async function latency(args) {
  const { queue, db, ledger, waiting } = await openRig(args);
  const bodies = await ledger.next(WARM_UPS + scaled(200, args.scale));
  let arrived;
  await queue.beforeConsuming?.();
  await settle(db);
  await queue.consume(() => arrived(performance.now()));
  await sleep(300);

  const delays = [];
  for (const [n, body] of bodies.entries()) {
    const arrival = new Promise((resolve) => {
      arrived = resolve;
    });
    const sentAt = performance.now();
    await queue.send(body);
    delays.push((await arrival) - sentAt);
    // Uneven, so as not to fall in step with anyone's polling.
    await sleep(15 + ((n * 4) % 11));
  }
  await until("the last acknowledgement", async () => (await waiting()) === 0);
  await audit(db, bodies.length);
  const timed = delays.slice(WARM_UPS);
  return { p50: percentile(timed, 0.5), p99: percentile(timed, 0.99) };
}
