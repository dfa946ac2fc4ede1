import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { messageType, PermanentError, service } from "../../dist/index.js";
import { Done, QUICK_RETRY, range, Step, Steps, steps } from "../support/definitions.js";
import { eventually, gate, unique, useLab } from "../support/lab.js";

const lab = useLab();

async function running(delivery, handler, settings = {}) {
  const broker = await lab.connect();
  const target = service(unique("target"), {
    contracts: [Steps],
    delivery,
    on: { Step: handler },
    ...settings,
  });
  await broker.start([target]);
  return { broker, target };
}

const drained = (target) => eventually(() => lab.admin.peek(target.name)).toEqual([]);

test("at least once: keys run side by side with no transaction, each in order, past a slow and a failing one", async () => {
  const slow = gate();
  const seen = new Map();
  const parked = [];
  const { broker, target } = await running(
    "at-least-once",
    async ({ key, body }, { attempt }) => {
      if (key === "k0") await slow.opened;
      if (body.n === 11 && attempt < 3) throw new Error("not yet");
      if (body.n === 22) throw new PermanentError("never");
      // Embedded, this would be refused inside a transaction.
      await broker.query("select");
      seen.set(key, [...(seen.get(key) ?? []), body.n]);
    },
    { retry: QUICK_RETRY, archive: "1h", onParked: ({ key }) => parked.push(key) },
  );
  await broker.postMany(
    target,
    Step,
    steps(50, (n) => `k${n % 10}`),
  );
  const left = async () => (await broker.peek(target.name)).map(({ body, state }) => `${body.n} ${state}`);
  await eventually(left).toEqual([
    "0 running",
    "10 running",
    "20 running",
    "22 parked",
    "30 running",
    "32 parked",
    "40 running",
    "42 parked",
  ]);
  slow.open();
  expect(parked).toEqual(["k2"]);
  await broker.discard({ queue: target.name });
  await drained(target);
  for (const k of range(10))
    expect(seen.get(`k${k}`)).toEqual(
      range(5)
        .map((n) => n * 10 + k)
        .filter((n) => n !== 22),
    );
  expect(await lab.value("select count(*)::int from soda.archived_messages")).toBe(49);
  expect(await lab.rows("select from soda.held_groups")).toEqual([]);
});

test("at least once: no more keys run than `concurrency`, and a lapsed lease comes again and is not acknowledged late", async () => {
  const first = gate();
  const runs = [];
  const handler = async ({ body }) => {
    runs.push(body.n);
    await first.opened;
  };
  const { broker, target } = await running("at-least-once", handler, { concurrency: 2, maxReaders: 1 });
  await broker.postMany(target, Step, steps(4, String));
  await eventually(() => runs).toEqual([0, 1]);
  await lab.rows("select soda.release_group(group_id) from soda.group_hold where key = '0'");
  expect(await lab.value("select interruptions from soda.message where key = '0'")).toBe(1);
  first.open();
  await drained(target);
  expect(runs.sort()).toEqual([0, 0, 1, 2, 3]);
});

test("at least once: slow keys that fill a reader do not keep the rest of its lease waiting", async () => {
  const slow = gate();
  const { broker, target } = await running("at-least-once", ({ body }) => body.n < 2 && slow.opened, {
    concurrency: 2,
  });
  await broker.postMany(target, Step, steps(6, String));
  await eventually(async () => (await broker.peek(target.name)).map(({ key }) => key)).toEqual(["0", "1"]);
  slow.open();
  await drained(target);
});

test("at least once: a shutdown gives back what was not handled, and counts nothing", async () => {
  const begun = gate();
  const { broker, target } = await running("at-least-once", ({ body }) => {
    if (body.n === 0) return;
    begun.open();
    return new Promise(() => {});
  });
  await broker.postMany(target, Step, steps(3));
  await begun.opened;
  await broker.close({ timeout: 50 });
  const sql =
    "select m.attempts, m.interruptions from soda.message m join soda.service s on s.id = service_id where s.name = $1";
  expect(await lab.rows(sql, target.name)).toEqual(range(2).map(() => ({ attempts: 0, interruptions: 0 })));
});

test.each(["at-least-once", "at-most-once"])(
  "%s: a service gets posts, publications and a dialog's messages",
  async (delivery) => {
    const seen = [];
    const topic = unique("topic");
    const handler = ({ body, topic, properties }) => void seen.push([body.n, topic, properties]);
    const { broker, target } = await running(delivery, handler, { subscribes: [topic] });
    await broker.post(target, Step, { n: 0 }, { key: "k", properties: { a: 1 } });
    await broker.publish(topic, Step, { n: 1 }, { key: "k" });
    await eventually(() => seen).toHaveLength(2);
    const dialog = await broker.beginDialog(target, target, Steps);
    await dialog.send(Step, { n: 2 });
    await eventually(() => seen).toEqual([
      [0, undefined, { a: 1 }],
      [1, topic, {}],
      [2, undefined, {}],
    ]);
  },
);

test("at most once: arrays that do not count from 1 keep each body with its key and properties", async () => {
  const seen = [];
  const handler = ({ body, key, properties }) => void seen.push([body.n, key, properties.n]);
  const { target } = await running("at-most-once", handler, { subscribes: ["shifted"] });
  const values = [target.name, "[5:6]={a,b}", '[0:1]={"{\\"n\\": 1}","{\\"n\\": 2}"}'];
  await lab.rows(
    "select soda.post_many($1, $2, 'Step', $3::text[]::bytea[], null, $3::text[]::jsonb[])",
    ...values,
  );
  await lab.rows(
    "select soda.publish_many('{other,shifted}', 'Step', $2::text[]::bytea[], $1, $2::text[]::jsonb[])",
    ...values.slice(1),
  );
  await eventually(() => seen).toEqual([
    [1, "a", 1],
    [2, "b", 2],
    [2, "b", 2],
  ]);
});

test("a mode refuses the settings of another, which would do nothing", () => {
  expect(() => service("s", { concurrency: 1 })).toThrow("only at-least-once");
  expect(() => service("s", { delivery: "at-most-once", concurrency: 1 })).toThrow("only at-least-once");
  expect(() => service("s", { delivery: "at-least-once", buffer: 1 })).toThrow("only at-most-once");
  expect(service("s", { delivery: "at-most-once", buffer: 1 }).buffer).toBe(1);
});

test("a weaker mode refuses what needs a transaction", () => {
  expect(() => service("s", { delivery: "at-least-once", onBatch() {} })).toThrow("cannot have onBatch");
  expect(() => service("s", { delivery: "twice" })).toThrow('delivery mode "twice"');
});

test("at most once: each post goes to one process and is never stored, and the status says when none listens", async () => {
  const seen = [[], []];
  const { broker, target } = await running("at-most-once", ({ body }) => void seen[0].push(body.n));
  const other = await lab.connect();
  await other.start([
    service(target.name, {
      contracts: [Steps],
      delivery: "at-most-once",
      on: { Step: ({ body }) => void seen[1].push(body.n) },
    }),
  ]);
  await lab.admin.postMany(
    target,
    Step,
    steps(100, (n) => `k${n % 50}`),
  );
  await eventually(() => seen.flat().sort((a, b) => a - b)).toEqual(range(100));
  for (const share of seen)
    expect(share.filter((n) => n >= 50)).toEqual(share.filter((n) => n < 50).map((n) => n + 50));
  expect(Math.min(...seen.map(({ length }) => length))).toBeGreaterThan(0);
  await Promise.all([broker.close(), other.close()]);
  await lab.admin.post(target, Step, { n: 100 });
  expect(await lab.admin.peek(target.name)).toEqual([]);
  expect((await lab.admin.status()).waiting).toContainEqual(
    expect.objectContaining({ reason: "no_listener", service: target.name }),
  );
});

test("followers in every process get what commits, in order, equal messages and large ones too", async () => {
  const Blob = messageType("Blob", "bytes");
  const [one, two] = [await lab.connect(), await lab.connect()];
  await lab.rows("select soda.create_message_type('Blob')");
  const [all, dear] = [[], []];
  await one.follow("prices.#", [Step, Blob], ({ body }) => void all.push(body));
  await one.follow("prices.*", Step, ({ body }) => void dear.push(body.n), { filter: { price: { gt: 5 } } });
  const loop = await two.follow("#.eur", Step);
  const undone = one.transaction(async (tx) => {
    await tx.publish("prices.eur", Step, { n: -1 });
    throw new Error("undone");
  });
  await expect(undone).rejects.toThrow("undone");
  const bytes = randomBytes(200_000);
  await one.transaction(async (tx) => {
    for (const _ of range(2))
      await tx.publish("prices.eur", Step, { n: 1 }, { key: "é", properties: { price: 9 } });
    await tx.publish("prices.eur", Done, { n: 2 });
    await tx.publishMany(
      Step,
      ["other", "prices.usd"].map((topic) => ({ topic, body: { n: 3 } })),
    );
    await tx.publish("prices.chart", Blob, bytes);
  });
  await eventually(() => all).toHaveLength(4);
  expect([all.slice(0, 3), all[3].equals(bytes), dear]).toEqual([
    [{ n: 1 }, { n: 1 }, { n: 3 }],
    true,
    [1, 1],
  ]);
  for await (const message of loop) {
    expect(message).toEqual({
      type: "Step",
      body: { n: 1 },
      key: "é",
      topic: "prices.eur",
      properties: { price: 9 },
    });
    break;
  }
  expect(await lab.rows("select pattern from soda.followers order by 1")).toEqual([
    { pattern: "prices.#" },
    { pattern: "prices.*" },
  ]);
  expect(await lab.rows("select from soda.large_body")).toEqual([]);
});

test("a follower that iterates has its options in place of the callback", async () => {
  const broker = await lab.connect();
  const loop = await broker.follow("odds", Step, { filter: { odd: true } });
  for (const n of [2, 3]) await broker.publish("odds", Step, { n }, { properties: { odd: n === 3 } });
  expect((await loop[Symbol.asyncIterator]().next()).value.body).toEqual({ n: 3 });
});

test("a slow follower loses the oldest, never sees an invalid body, and counts both", async () => {
  const broker = await lab.connect();
  const Score = messageType("Score", { type: "integer" });
  await lab.rows(`select soda.create_message_type('Score', json_schema => '{"type": "integer"}')`);
  const slow = gate();
  const seen = [];
  const callback = async ({ body }) => {
    await slow.opened;
    seen.push(body);
    if (body === 8) throw new Error("oops");
  };
  await expect(broker.follow("scores", Score, { fliter: { a: 1 } })).rejects.toThrow('no option "fliter"');
  const follow = await broker.follow("scores", Score, callback, { buffer: 3 });
  await expect(follow[Symbol.asyncIterator]().next()).rejects.toThrow("gives its messages to its callback");
  await broker.publishMany(
    Score,
    range(10).map((body) => ({ topic: "scores", body })),
  );
  await lab.rows(`select soda.publish('scores', 'Score', '"ten"')`);
  await eventually(() => follow.dropped).toBe(7);
  slow.open();
  await eventually(() => follow.dropped).toBe(8);
  expect(seen).toEqual([0, 8, 9]);
  expect(broker.logged.map(({ message }) => message)).toContain(
    'the follower of "scores" failed on a "Score": oops',
  );
});
