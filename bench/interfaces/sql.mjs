import assert from "node:assert/strict";
import { connectClient, count, until } from "../support/tools.mjs";
import { jsonMessages } from "./inputs.mjs";
import { CONTRACT, DESK, ORDERS, SHELF, SHOP } from "./stage.mjs";
import * as steps from "./steps.mjs";

/** `sql` gives the first value of the first row. */
export async function open({ url }) {
  const client = await connectClient(url);
  return {
    sql: async (text, ...values) => (await client.query({ text, values, rowMode: "array" })).rows[0]?.[0],
  };
}

const BODY = "convert_from(message_body, 'UTF8')";
const begin = (sql, to) => sql("select soda.begin_dialog($1, $2, $3)", SHOP, to, CONTRACT);
const send = (sql, handle, { type, text }) => sql("select soda.send($1, $2, $3::text)", handle, type, text);
const end = (sql, handle) => sql("select soda.end_conversation($1)", handle);
const post = ({ sql }, { key, type, text }) =>
  sql("select soda.post($1, $2, $3, $4::text)", ORDERS, key, type, text);
const receive = ({ sql }) => sql(`select ${BODY} from soda.receive('orders', top => 1)`);

export const cells = [
  { ...steps.posting, size: 100, each: post },
  {
    feature: "posting in bulk",
    size: 300,
    inputs: jsonMessages,
    all: ({ sql, items }) =>
      sql(
        "select soda.post_many($1, $3::text[], $2, $4::text[])",
        ORDERS,
        items[0].type,
        ...steps.columns(items, "key", "text"),
      ),
    check: steps.arrived,
  },
  {
    ...steps.dialogs,
    size: 30,
    async each({ sql }, item) {
      const handle = await begin(sql, ORDERS);
      await send(sql, handle, item);
      await end(sql, handle);
    },
  },
  { ...steps.oneDialog, size: 100, each: ({ sql, handle }, item) => send(sql, handle, item) },
  { ...steps.receiving, size: 100, each: receive },
  {
    ...steps.requests,
    size: 10,
    async each({ sql }, item) {
      const handle = await begin(sql, DESK);
      await send(sql, handle, item);
      const reply = await sql(`select ${BODY} from soda.receive('shop', 1, $1, timeout => '30 s')`, handle);
      await end(sql, handle);
      return JSON.parse(reply);
    },
  },
  {
    ...steps.publishing,
    size: 100,
    each: ({ sql }, { topic, type, text, key }) =>
      sql("select soda.publish($1, $2, $3::text, key => $4)", topic, type, text, key),
  },
  {
    ...steps.delayedPosts,
    size: 50,
    each: ({ sql }, { key, type, text }) =>
      sql("select soda.post_later($1, $2, $3, $4::text, now() + '10 ms')", ORDERS, key, type, text),
  },
  {
    ...steps.timers,
    size: 30,
    each: async ({ sql }) =>
      sql("select soda.begin_conversation_timer($1, '10 ms')", await begin(sql, ORDERS)),
  },
  {
    feature: "maps: put, get",
    size: 50,
    async each({ sql }, { key, text }) {
      await sql("select soda.map_put('paniers', $1, $2)", key, JSON.stringify({ text }));
      return sql("select soda.map_get('paniers', $1)->>'text'", key);
    },
    check: steps.answered,
  },
  {
    feature: "claim checks: put, read",
    size: 50,
    async each({ sql }, { text, isXml }) {
      const type = isXml ? "application/xml" : "application/json";
      const { claim } = await sql("select soda.put_payload($1, $2)", Buffer.from(text), type);
      return String(await sql("select soda.read_payload($1)", claim));
    },
    check: steps.answered,
  },
  {
    ...steps.subscriptions,
    size: 20,
    each: ({ sql }, { key }) => sql("select id from soda.subscribe_query($1, $2, $3)", SHELF, [key], ORDERS),
    async finish(job) {
      await steps.restock(job);
      await until(
        "notifications",
        async () => (await count(job.broker, "soda.query_subscriptions")) === 0,
        60,
        10,
      );
    },
    check: async ({ broker, done }) =>
      assert.equal(
        await count(broker, "soda.messages where message_type_name like '%/QueryNotification'"),
        done.length,
      ),
  },
  { ...steps.largeBody, each: (job, item) => post(job, item).then(() => receive(job)) },
  {
    ...steps.backlogStatus,
    all: ({ sql }) => sql("select depth::int from soda.queue_activity where queue_name = 'orders'"),
  },
  {
    ...steps.peeking,
    all: ({ sql }) => sql("select array(select message_key from soda.peek('orders', 20))"),
  },
  {
    ...steps.retrying,
    all: ({ sql }) => sql("select soda.retry(conversation_group_id) from soda.held_groups"),
  },
  {
    ...steps.discarding,
    all: ({ sql }) => sql("select soda.discard(conversation_group_id) from soda.held_groups"),
  },
  {
    ...steps.catalog,
    feature: "deploy",
    each: ({ sql }, name) =>
      sql("select soda.create_queue($1), soda.create_service($1, $1, $2)", name, [CONTRACT]),
    check: ({ broker, done }) => steps.allExist({ broker, items: done }),
  },
];
