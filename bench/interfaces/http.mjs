import assert from "node:assert/strict";
import { CONTRACT, ORDERS, SHOP } from "./stage.mjs";
import * as steps from "./steps.mjs";

/** `call` takes a path, and gives a response that is known to be a success. */
export async function open({ broker, secret }) {
  const host = await broker.listen({ port: 0 });
  async function call(path, { query, headers, method = "POST", body } = {}) {
    const response = await fetch(host + path + (query ? `?${new URLSearchParams(query)}` : ""), {
      method,
      body,
      headers: { authorization: `Bearer ${secret}`, ...headers },
    });
    if (!response.ok) assert.fail(`${path}: ${response.status} ${await response.text()}`);
    return response;
  }
  return { call };
}

const at = (name) => `/depot/services/${encodeURIComponent(name)}`;
const json = async (responding) => (await responding).json();
const send = async (call, path, { type, text }, query) =>
  (await call(path, { query: { type, ...query }, body: text })).text();
const post = ({ call }, item, more) => send(call, `${at(ORDERS)}/messages`, item, { key: item.key, ...more });

async function receive({ call }) {
  const { form, body, links } = await json(call(`${at(ORDERS)}/deliveries`));
  await call(links.acknowledge);
  return form === "xml" ? body : JSON.stringify(body);
}

async function readUntil(events, wanted) {
  for (let seen = ""; !seen.includes(wanted); ) {
    const { value, done } = await events.read();
    assert(!done, `the stream ended after ${seen}`);
    seen += value;
  }
}

export const cells = [
  { ...steps.posting, size: 50, each: post },
  {
    ...steps.dialogs,
    size: 20,
    async each({ call }, item) {
      const begun = await send(call, `${at(SHOP)}/conversations`, item, { to: ORDERS, contract: CONTRACT });
      await call(JSON.parse(begun).links.self, { method: "DELETE" });
    },
  },
  {
    ...steps.oneDialog,
    size: 50,
    each: ({ call, handle }, item) => send(call, `/depot/conversations/${handle}/messages`, item),
  },
  { ...steps.receiving, size: 30, each: receive },
  {
    ...steps.requests,
    size: 20,
    each: ({ call }, { isXml, text }) =>
      json(
        isXml
          ? call("/depot/askInXml", { body: JSON.stringify({ body: text }) })
          : call("/depot/ask", { body: text }),
      ),
  },
  {
    ...steps.publishing,
    size: 50,
    each: ({ call }, item) =>
      send(call, `/depot/topics/${encodeURIComponent(item.topic)}/messages`, item, { key: item.key }),
  },
  { ...steps.delayedPosts, size: 30, each: (job, item) => post(job, item, { delay: "10ms" }) },
  {
    ...steps.subscriptions,
    size: 20,
    async each({ call }, { key, note }) {
      const headers = { accept: "text/event-stream" };
      const { body } = await call("/depot/queries/shelf", { method: "GET", query: { shelf: key }, headers });
      const events = body.pipeThrough(new TextDecoderStream()).getReader();
      await readUntil(events, note);
      return events;
    },
    async finish(job) {
      await steps.restock(job);
      for (const events of job.results) await readUntil(events, "épuisé");
    },
    // Each stream has been read up to its change already.
    check: ({ results }) => Promise.all(results.map((events) => events.cancel())),
  },
  {
    ...steps.largeResult,
    size: 2000,
    all: async ({ call }) => (await json(call("/depot/allStock", { body: "{}" }))).map(({ note }) => note),
  },
  { ...steps.largeBody, each: (job, item) => post(job, item).then(() => receive(job)) },
];
