import { text as readText } from "node:stream/consumers";
import { service } from "pg-soda";
import { until } from "../support/tools.mjs";
import { jsonMessages, withOwnKeys } from "./inputs.mjs";
import { desk, listStock, Order, Ordering, orders, Scan, SHELF, shop, typeOf } from "./stage.mjs";
import * as steps from "./steps.mjs";

const post = ({ broker }, item) => broker.post(orders, typeOf(item), item.body, { key: item.key });

async function receive({ broker }) {
  const [{ body }] = await broker.receive(orders, { top: 1 });
  return typeof body === "string" ? body : JSON.stringify(body);
}

export const cells = [
  { ...steps.posting, size: 100, each: post },
  {
    feature: "posting in bulk",
    size: 300,
    inputs: jsonMessages,
    all: ({ broker, items }) =>
      broker.postMany(
        orders,
        Order,
        items.map(({ key, body }) => ({ key, body })),
      ),
    check: steps.arrived,
  },
  {
    ...steps.dialogs,
    size: 30,
    async each({ broker }, item) {
      const dialog = await broker.beginDialog(shop, orders, Ordering);
      await dialog.send(typeOf(item), item.body);
      await dialog.end();
    },
  },
  {
    ...steps.oneDialog,
    size: 100,
    each: ({ broker, handle }, item) => broker.dialog(handle).send(typeOf(item), item.body),
  },
  { ...steps.receiving, size: 100, each: receive },
  { ...steps.requests, size: 20, each: ({ broker }, item) => broker.request(desk, typeOf(item), item.body) },
  {
    ...steps.publishing,
    size: 100,
    each: ({ broker }, item) => broker.publish(item.topic, typeOf(item), item.body, { key: item.key }),
  },
  {
    ...steps.delayedPosts,
    size: 50,
    each: ({ broker }, item) =>
      broker.postLater(orders, typeOf(item), item.body, { key: item.key, delay: 10 }),
  },
  {
    ...steps.timers,
    size: 30,
    each: async ({ broker }) => (await broker.beginDialog(shop, orders, Ordering)).setTimer(10),
  },
  {
    feature: "maps: update, then list",
    size: 50,
    inputs: withOwnKeys,
    async prepare(job) {
      job.map = await job.broker.map(`paniers-${job.round}`);
    },
    each: ({ map }, { key, text }) => map.update(key, (old) => ({ ...old, text })),
    async finish(job) {
      job.entries = new Map();
      for await (const [key, { text }] of job.map.entries()) job.entries.set(key, text);
    },
    check: ({ done, entries }) => steps.answered({ done, results: done.map(({ key }) => entries.get(key)) }),
  },
  {
    feature: "claim checks: put, patch, read a part",
    size: 20,
    async each({ broker: { claims } }, { text, isXml, note }) {
      const [contentType, path] = isXml
        ? ["application/xml", "/order/text()"]
        : ["application/json", "$.note"];
      const ticket = await claims.put(text, { contentType });
      await claims.patch(ticket, { op: "replace", path, value: `${note} ✓` });
      return claims.fragment(ticket, path);
    },
    check: ({ done, results }) =>
      steps.same(
        results,
        done.map(({ note }) => `${note} ✓`),
        "the parts",
      ),
  },
  {
    ...steps.subscriptions,
    size: 20,
    each: ({ broker }, { key }) => broker.watch(SHELF, [key], () => {}),
    async finish(job) {
      await steps.restock(job);
      await until("the watches", () => job.results.every(({ rows }) => rows[0].note === "épuisé"));
    },
    async check({ done, results }) {
      steps.same(
        results.map(({ rows }) => rows[0].n),
        done.map(({ n }) => n),
        "the watched rows",
      );
      await Promise.all(results.map((watch) => watch.close()));
    },
  },
  {
    ...steps.largeResult,
    size: 2000,
    all: async ({ broker }) => (await broker.call(listStock, {})).map(({ note }) => note),
  },
  { ...steps.largeBody, each: (job, item) => post(job, item).then(() => receive(job)) },
  {
    ...steps.largeBody,
    feature: "large body, as a stream",
    async each({ broker }, { text }) {
      await broker.post(orders, Scan, Buffer.from(text));
      const [{ body }] = await broker.receive(orders);
      return readText(body);
    },
  },
  {
    ...steps.backlogStatus,
    all: async ({ broker }) => (await broker.status()).queues.find(({ name }) => name === "orders").depth,
  },
  {
    ...steps.listing,
    feature: "status, of a catalog",
    all: async ({ broker }) => (await broker.status()).queues.map(({ name }) => name),
  },
  { ...steps.peeking, all: async ({ broker }) => (await broker.peek("orders")).map(({ key }) => key) },
  { ...steps.retrying, all: ({ broker }) => broker.retry({ queue: "orders" }) },
  { ...steps.discarding, all: ({ broker }) => broker.discard({ queue: "orders" }) },
  {
    ...steps.catalog,
    feature: "deploy",
    all: ({ broker, items }) => broker.deploy(items.map((name) => service(name, { contracts: [Ordering] }))),
    check: steps.allExist,
  },
];
