// What cells do outside their own interface: prepare, wait for the host, and check.
import assert from "node:assert/strict";
import { parkEveryMessage } from "../support/conditions.mjs";
import { count, slices, until } from "../support/tools.mjs";
import { oneLargeMessage, serviceNames, shortMessages, withOwnKeys } from "./inputs.mjs";
import { CONTRACT, END, ORDERS, SHOP, TIMER } from "./stage.mjs";

export const columns = (items, ...names) => names.map((name) => items.map((item) => item[name]));
const waiting = (broker, queue = "orders") => count(broker, `soda.messages where queue_name = '${queue}'`);
const texts = (items) => items.map(({ text }) => text);
const inKeyOrder = (items) =>
  items.map(({ key, text }) => [key, text]).sort(([a], [b]) => (a < b ? -1 : Number(a > b)));

async function queued(broker, queue = "orders") {
  const { rows } = await broker.query(
    `select message_key as key, message_type_name as type, convert_from(message_body, 'UTF8') as text
    from soda.messages where queue_name = $1 order by queuing_order`,
    [queue],
  );
  return rows;
}

/** Without a diff, which for bodies of this size would take minutes. */
export function same(actual, expected, what) {
  assert(JSON.stringify(actual) === JSON.stringify(expected), `${what} are not as expected`);
}

export async function fillQueue({ broker, items }) {
  for (const some of slices(items, 500)) {
    await broker.query(
      "select soda.post($1, k, t, b) from unnest($2::text[], $3::text[], $4::text[]) as m (k, t, b)",
      [ORDERS, ...columns(some, "key", "type", "text")],
    );
  }
  // Nobody can receive a body from SQL until the host has applied its schema.
  const unchecked = () => count(broker, "soda.message_counts where hold_reason is not null");
  await until("the host's checks", async () => (await unchecked()) === 0, 60, 20);
}

export async function fillTable({ broker, items }) {
  await broker.query(
    "insert into stock select n, k, t, n / 7.0, now() from unnest($1::int[], $2::text[], $3::text[]) as m (n, k, t)",
    columns(items, "n", "key", "note"),
  );
}

export async function fillCatalog({ broker, items }) {
  for (const some of slices(items, 100)) {
    await broker.query(
      `select soda.create_queue(s), soda.create_service(s, s, '{DEFAULT}'), soda.post(s, s, 'DEFAULT', s)
      from unnest($1::text[]) s`,
      [some],
    );
  }
}

export const restock = ({ broker }) => broker.query("update stock set note = 'épuisé'");

export const untilQueued =
  (queue) =>
  ({ broker, done }) =>
    until(`messages in ${queue}`, async () => (await waiting(broker, queue)) >= done.length, 60, 10);

export async function arrived({ broker, done }) {
  same(inKeyOrder(await queued(broker)), inKeyOrder(done), "the queued messages");
}

export async function sentOnDialog({ broker, done }) {
  same(texts(await queued(broker)), texts(done), "the dialog's messages");
}

export const answered = ({ done, results }) => same(results, texts(done), "the answers");

export async function allExist({ broker, items }) {
  const { rows } = await broker.query("select from soda.services where name = any($1)", [items]);
  assert.equal(rows.length, items.length);
}

// Each of these is a feature's name, inputs, preparation and check. A cell adds its size, and the work.

export const posting = { feature: "posting", check: arrived };
export const publishing = { feature: "publishing", check: arrived };
export const requests = { feature: "request and reply", check: answered };

export const dialogs = {
  feature: "dialogs: begin, send, end",
  async check({ broker, done }) {
    const rows = await queued(broker);
    same(texts(rows.filter(({ type }) => type !== END)), texts(done), "the dialogs' messages");
    assert.equal(rows.length, 2 * done.length);
  },
};

export const oneDialog = {
  feature: "dialogs: sending on one",
  async prepare(job) {
    const sql = "select soda.begin_dialog($1, $2, $3) as handle";
    job.handle = (await job.broker.query(sql, [SHOP, ORDERS, CONTRACT])).rows[0].handle;
  },
  check: sentOnDialog,
};

/** The work returns the text of each message that it took. */
export const receiving = {
  feature: "receiving",
  prepare: fillQueue,
  async check({ broker, items, done, results }) {
    const keys = new Map(items.map(({ key, text }) => [text, key]));
    const taken = results.map((text) => ({ key: keys.get(text), text }));
    await until("the last to go", async () => (await waiting(broker)) === items.length - done.length, 10);
    same(inKeyOrder([...taken, ...(await queued(broker))]), inKeyOrder(items), "the received messages");
  },
};

export const delayedPosts = {
  feature: "delayed posts, until queued",
  finish: untilQueued("orders"),
  check: arrived,
};

export const timers = {
  feature: "dialog timers, until fired",
  finish: untilQueued("shop"),
  async check({ broker, done }) {
    const types = (await queued(broker, "shop")).map(({ type }) => type);
    same(types, Array(done.length).fill(TIMER), "the timers");
  },
};

export const subscriptions = {
  feature: "query subscriptions, until told",
  inputs: shortMessages,
  prepare: fillTable,
};

/** The work returns the `note` of each row. */
export const largeResult = {
  feature: "web method, large result",
  unit: "rows",
  inputs: shortMessages,
  prepare: fillTable,
  check: ({ items, results }) => same(results, columns(items, "note")[0], "the rows"),
};

export const largeBody = {
  feature: "large body, there and back",
  unit: "KB",
  size: 800,
  inputs: oneLargeMessage,
  check: answered,
};

/** The work returns the depth that it was told. */
export const backlogStatus = {
  feature: "status, of a backlog",
  size: 1000,
  prepare: fillQueue,
  check: ({ items, results }) => assert.equal(results, items.length),
};

export const catalog = { unit: "services", size: 50, inputs: serviceNames };

/** The work returns the names that it was told. */
export const listing = {
  ...catalog,
  prepare: fillCatalog,
  check: ({ items, results }) => assert(items.every((name) => results.includes(name))),
};

/** The work returns the keys that it was shown. */
export const peeking = {
  feature: "one peek, into a backlog",
  perCall: true,
  size: 1000,
  prepare: fillQueue,
  check: ({ items, results }) => same(results, columns(items.slice(0, 20), "key")[0], "the keys"),
};

const resolving = (verb, from) => ({
  feature: `${verb}, of parked groups`,
  unit: "groups",
  size: 100,
  inputs: withOwnKeys,
  async prepare(job) {
    await fillQueue(job);
    assert.equal(await parkEveryMessage(job.broker, "orders"), job.items.length);
  },
  async check({ broker, items }) {
    assert.equal(await count(broker, "soda.held_groups"), 0);
    assert.equal(await count(broker, from), items.length);
  },
});

export const retrying = resolving("retry", "soda.messages where status = 1");
export const discarding = resolving("discard", "soda.discarded_messages");
