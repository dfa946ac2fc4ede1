import assert from "node:assert/strict";
import { audit, MESSAGES } from "../support/ledger.mjs";
import { openRig } from "../support/rig.mjs";
import { connectClient, count, scaled, seconds, slices, together, until } from "../support/tools.mjs";

const SENDERS = 16;

export async function singly(args) {
  const rig = await openRig(args);
  const run = await produce(rig, args, SENDERS, 1, ([body]) => rig.queue.send(body));
  assert.equal(await rig.waiting(), run.sent, "the queue does not hold what was sent");
  return rateOf(run);
}

export async function inBulk(args) {
  const rig = await openRig(args);
  const run = await produce(rig, args, 2, 1000, (bodies) => rig.queue.sendMany(bodies));
  assert.equal(await rig.waiting(), run.sent, "the queue does not hold what was sent");
  return rateOf(run);
}

/** BEGIN, one post and COMMIT on the caller's own connection, while the consumer handles them. */
export async function inOwnTransactions(args) {
  const rig = await openRig(args);
  const clients = await together(SENDERS, () => connectClient(args.location.url));
  await rig.queue.consume(() => {});
  const run = await produce(rig, args, SENDERS, 1, async ([body], sender) => {
    await clients[sender].query("begin");
    await rig.queue.send(body, clients[sender]);
    await clients[sender].query("commit");
  });
  await until("the consumer", async () => (await rig.waiting()) === 0, 60, 50);
  await audit(rig.db, run.sent);
  return rateOf(run);
}

/** From the first send to the last commit. A request is over when both of its ends are gone. */
export async function endToEnd(args) {
  const rig = await openRig({ ...args, shape: "wide" });
  const isRequest = args.settings.handler === "reply";
  let started = 0;
  await rig.queue.consume(() => started++);
  const run = await produce(rig, args, SENDERS, 1, async ([body]) => {
    if (isRequest) assert.equal((await rig.queue.request(body)).seq, body.seq);
    else await rig.queue.send(body);
  });
  const isOver = async () =>
    started >= run.sent && (await rig.waiting()) + (await count(rig.db, "soda.conversation_endpoints")) === 0;
  await until("the last commit", isOver, 60, 10);
  const result = rateOf({ ...run, end: seconds() });
  await audit(rig.db, run.sent);
  return result;
}

/** Each account has one sender, and so one order. */
async function produce({ db, ledger }, { cap, scale }, senders, perCall, send) {
  const bodies = await ledger.next(scaled(MESSAGES, scale));
  const shares = Array.from({ length: senders }, () => []);
  for (const body of bodies) shares[body.account % senders].push(body);
  await db.query("checkpoint");
  let sent = 0;
  const start = seconds();
  await together(senders, async (sender) => {
    for (const slice of slices(shares[sender], perCall)) {
      if (seconds() - start >= cap) break;
      await send(slice, sender);
      sent += slice.length;
    }
  });
  return { sent, start, end: seconds(), capped: sent < bodies.length };
}

const rateOf = ({ sent, start, end, capped }) => ({ rate: sent / (end - start), capped });
