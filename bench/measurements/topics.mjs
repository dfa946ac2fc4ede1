import assert from "node:assert/strict";
import { connect, contract, external, messageType, service } from "pg-soda";
import { count, scaled, seconds, settle, slices, together, until } from "../support/tools.mjs";

const Event = messageType("Event", "json");
const contracts = [contract("Events", { initiator: [Event] })];
const SENDERS = 16;

/** Each has a topic and a key of its own, which is the most work for the matcher and for readers. */
const events = (length) =>
  Array.from({ length }, (_, n) => ({
    topic: `orders.o${n}.paid`,
    key: `o${n}`,
    body: { n, note: "-".repeat(180) },
  }));

/** With `perCall` 1, from concurrent senders. */
async function send(publisher, list, perCall) {
  const calls = slices(list, perCall);
  await together(perCall === 1 ? SENDERS : 1, async () => {
    for (let call = calls.next(); !call.done; call = calls.next()) await publisher(call.value);
  });
}

const publisherOf = (broker) => (list) => broker.publishMany(Event, list);

/**
 * To one subscriber that matches, in two databases by turns, so that both meet the same noise. One also has
 * 10,000 subscriptions, of the shape `others`, that do not match.
 */
export async function publishing({ location, farLocation, scale, perCall, others, filtered }) {
  const sides = await Promise.all(
    [location, farLocation].map(async (place) => ({ broker: await connect(place), spent: 0 })),
  );
  const decoys = Array.from({ length: 100 }, (_, n) => service(`decoy${n}`, { contracts, queue: "decoys" }));
  for (const { broker } of sides)
    await broker.deploy([service("audit", { contracts, subscribes: ["orders.#"] }), ...decoys]);
  await sides[0].broker.query(
    `select soda.subscribe('decoy' || n % 100, format($1, n, n % 100, n / 100), case when $2 then jsonb_build_object('tenant', n) end)
     from generate_series(1, 10000) n`,
    [others, filtered],
  );
  for (const { broker } of sides) await settle(broker);
  const round = events(1000).map((event) => ({ ...event, properties: { tenant: 0 } }));
  const rounds = scaled(perCall === 1 ? 12 : 30, scale);
  // The first round warms up.
  for (let n = 0; n <= rounds; n++) {
    for (const side of n % 2 ? sides : sides.toReversed()) {
      const start = seconds();
      await send(publisherOf(side.broker), round, perCall);
      if (n > 0) side.spent += seconds() - start;
    }
  }
  for (const { broker } of sides)
    assert.equal(await count(broker, "soda.messages"), (rounds + 1) * round.length);
  const [rate, alone] = sides.map(({ spent }) => (rounds * round.length) / spent);
  return { rate, alone, share: (100 * rate) / alone };
}

/** Copies a second, from the first publish until every subscriber has acknowledged every copy. */
export async function fanOut({ location, scale, peer, settings }) {
  const names = Array.from({ length: 10 }, (_, n) => `subscriber${n}`);
  let handled = 0;
  const open = peer ? (await import(`../peers/${peer}-topics.mjs`)).open : openSoda;
  const rig = await open(location, names, (copies) => (handled += copies), settings);
  const list = events(scaled(peer ? 3_000 : 10_000, scale));
  const start = seconds();
  await send(rig.publish, list, 1);
  await until("the subscribers", async () => handled >= 10 * list.length && (await rig.waiting()) === 0, 80);
  assert.equal(handled, 10 * list.length);
  return { rate: handled / (seconds() - start) };
}

async function openSoda(location, names, onCopies) {
  const broker = await connect(location);
  const onBatch = (messages) => onCopies(messages.length);
  await broker.start(names.map((name) => service(name, { contracts, subscribes: ["orders.#"], onBatch })));
  return { publish: publisherOf(broker), waiting: () => count(broker, "soda.message") };
}

const MODES = {
  "exactly once": (handle) => ({ on: { Event: handle } }),
  external: (handle) => ({ on: { Event: external({ run: handle }) } }),
  "at least once": (handle) => ({ delivery: "at-least-once", on: { Event: handle } }),
  "at most once": (handle) => ({ delivery: "at-most-once", on: { Event: handle } }),
};

/** Messages a second, from the first publish to the last acknowledgement. */
export async function mode({ location, scale, mode, messages }) {
  const broker = await connect(location);
  let handled = 0;
  await broker.start([
    service("sink", { contracts, subscribes: ["orders.#"], ...MODES[mode](() => void handled++) }),
  ]);
  const list = events(scaled(messages, scale));
  const start = seconds();
  await send(publisherOf(broker), list, 500);
  await until(
    "the subscriber",
    async () => handled >= list.length && (await count(broker, "soda.message")) === 0,
    80,
  );
  assert.equal(handled, list.length);
  return { rate: handled / (seconds() - start) };
}
