import { SpanStatusCode, trace } from "@opentelemetry/api";
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import { beforeEach, expect, test } from "vitest";
import { z } from "zod";
import { contract, endpoint, external, messageType, procedure, service } from "../../dist/index.js";
import { project, start } from "../cli/soda.js";
import { newSite, route } from "../routes/support/sites.js";
import { eventually, unique, useLab } from "../support/lab.js";
import { calling, exchange } from "../web/reliable-client.js";

const exporter = new InMemorySpanExporter();
new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
beforeEach(() => exporter.reset());

const TRACEPARENT = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

const lab = useLab();
const Job = messageType("Job", "json");
const contracts = [contract("Jobs", { initiator: [Job] })];

const spansNamed = (name) => exporter.getFinishedSpans().filter((span) => span.name === name);
const inSpan = (name, work) =>
  trace.getTracer("test").startActiveSpan(name, (span) => work().finally(() => span.end()));

/** The names of a span and its ancestors, and the id of the one that is not here. */
function lineage(span) {
  const parentId = span.parentSpanContext?.spanId;
  const parent = exporter.getFinishedSpans().find((other) => other.spanContext().spanId === parentId);
  return [...(parent ? lineage(parent) : parentId ? [parentId] : []), span.name];
}

test("one trace runs from an HTTP call through a procedure, a topic, a route and a retry", async () => {
  const [shop, depot] = [await newSite(), await newSite()];
  const ship = service("worker", {
    contracts,
    retry: { delay: 1 },
    on: { Job: external({ run: (_, { attempt }) => attempt > 1 || Promise.reject(new Error("no van")) }) },
  });
  const pack = service("pack", {
    contracts,
    subscribes: ["orders.#"],
    on: { Job: (_, ctx) => ctx.post(ship, Job, 1) },
  });
  const order = procedure("order", {
    input: z.object({}),
    run: (_, ctx) => ctx.publish("orders.new", Job, 1),
  });
  await depot.start([ship]);
  await shop.start([pack, endpoint("api", { methods: { order } })]);
  await route(shop, depot);

  const key = await shop.value("select soda.create_key('web', '{api}')");
  const response = await fetch(`${await shop.address()}/api/order`, {
    method: "POST",
    body: "{}",
    headers: {
      authorization: `Bearer ${key}`,
      traceparent: TRACEPARENT,
      baggage: `secret=${"x".repeat(100)}`,
    },
  });
  expect(response.status).toBe(200);

  // The failed run, the good one, and the transaction that acknowledges it.
  await eventually(() => spansNamed("process worker")).toHaveLength(3);
  const [failed, succeeded] = spansNamed("process worker");
  for (const span of [failed, succeeded])
    expect(lineage(span)).toEqual([
      "b7ad6b7169203331",
      "POST /api",
      "call order",
      "process pack",
      "process worker",
    ]);
  expect(failed.status).toEqual({ code: SpanStatusCode.ERROR, message: "no van" });
  expect(succeeded.attributes).toMatchObject({ "soda.attempt": 2, "soda.peer": expect.any(String) });
  expect(spansNamed("POST /api")[0].attributes["http.response.status_code"]).toBe(200);
});

test("a caller's trace is continued, though the span that began to listen or to follow is still open", async () => {
  const broker = await lab.connect();
  const tick = procedure("tick", { input: z.object({}), run: (_, ctx) => ctx.publish("ticks.1", Job, 1) });
  await broker.deploy([service(unique("typed"), { contracts })]);
  await inSpan("main", async () => {
    await broker.start([endpoint("clock", { methods: { tick } })]);
    await broker.follow("ticks.*", Job, () => {});
    const key = await lab.value("select soda.create_key('clock', '{clock}')");
    await fetch(`${await broker.listen({ port: 0 })}/clock/tick`, {
      method: "POST",
      body: "{}",
      headers: { authorization: `Bearer ${key}`, traceparent: TRACEPARENT },
    });
    await eventually(() => spansNamed("process ticks.*").map(lineage)).toEqual([
      ["b7ad6b7169203331", "POST /clock", "call tick", "process ticks.*"],
    ]);
  });
});

test("a batch links to its senders, and a message sent outside any span starts a trace of its own", async () => {
  const seen = [];
  const batch = service(unique("batch"), { contracts, onBatch: (messages) => void seen.push(...messages) });
  const single = service(unique("single"), { contracts, on: { Job() {} } });
  const broker = await lab.connect();
  await broker.deploy([batch, single]);
  const full = { text: "x".repeat(16_360) };
  await Promise.all([
    inSpan("first", () => broker.post(batch, Job, 1, { properties: { region: "eu" } })),
    inSpan("second", () => broker.post(batch, Job, 2, { properties: {} })),
    inSpan("full", () => broker.post(batch, Job, 3, { properties: full })),
    broker.post(single, Job, 4),
  ]);
  await inSpan("start", () => broker.start([batch, single], { readers: 1 }));

  await eventually(() => [batch, single].flatMap(({ name }) => spansNamed(`process ${name}`))).toHaveLength(
    2,
  );
  const traceparent = expect.any(String);
  expect(seen.map(({ properties }) => properties)).toEqual([
    { region: "eu", traceparent },
    { traceparent },
    full,
  ]);
  expect(spansNamed(`process ${batch.name}`)[0].links.map(({ context }) => context.spanId)).toEqual(
    ["first", "second"].map((name) => spansNamed(name)[0].spanContext().spanId),
  );
  expect(lineage(spansNamed(`process ${single.name}`)[0])).toHaveLength(1);
});

// Last, since every host of the database then runs the module.
test("a SOAP call's trace runs through a stored module's delay and timer, and each process exports it as it stops", async () => {
  const cwd = await project({
    "tracing.mjs": `import { createRequire } from "node:module";
      const sdk = createRequire(${JSON.stringify(import.meta.url)})("@opentelemetry/sdk-trace-node");
      const exporter = { export(spans, done) {
        for (const span of spans) console.log(span.spanContext().traceId, span.name);
        done({ code: 0 });
      } };
      const batches = new sdk.BatchSpanProcessor(exporter, { scheduledDelayMillis: 600_000 });
      new sdk.NodeTracerProvider({ spanProcessors: [batches] }).register();`,
    "alarm.mjs": `import { contract, endpoint, messageType, procedure, service } from "pg-soda";
      const Job = messageType("Job", "json");
      export const alarm = service("alarm", {
        contracts: [contract("Jobs", { initiator: [Job] })],
        on: { Job: (_, ctx) => ctx.setTimer("ring", 1), timer: () => console.log("rung") },
      });
      const wind = procedure("wind", {
        input: { type: "object" },
        run: (_, ctx) => ctx.postLater(alarm, Job, 1, { key: "k", delay: 1 }),
      });
      export const api = endpoint("api", { methods: { wind } });`,
  });
  await lab.admin.modules.deploy(`${cwd}/alarm.mjs`);
  const key = await lab.value("select soda.create_key('alarm', '{api}')");
  const env = { NODE_OPTIONS: "--import ./tracing.mjs" };
  const { child, output, finished } = start(["serve", "--port", "0", ...lab.database.args], { cwd, env });
  await eventually(() => output.stdout).toContain("listening on");
  await exchange({ url: /http:\S+/.exec(output.stdout)[0], key }, "", calling("wind", {}));
  await eventually(() => output.stdout).toContain("rung");
  child.kill("SIGTERM");

  const spans = [...(await finished).stdout.matchAll(/^([\da-f]{32}) (.*)$/gm)];
  expect(spans.map(([, , name]) => name).sort()).toEqual([
    "POST /api",
    "call wind",
    "process alarm",
    "process alarm",
  ]);
  expect(new Set(spans.map(([, traceId]) => traceId)).size).toBe(1);
});
