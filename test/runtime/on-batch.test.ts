import { expect, test } from "vitest";
import { z } from "zod";
import { contract, messageType, service } from "../../dist/index.js";
import { Done, QUICK_RETRY, range, Step, Steps, steps } from "../support/definitions.js";
import { useJournal } from "../support/journal.js";
import { eventually, unique, useLab } from "../support/lab.js";

const lab = useLab();
const journal = useJournal(lab);

function batchWorker(name: string, after: (messages, ctx) => unknown = () => {}, more = {}) {
  return service(name, {
    contracts: [Steps],
    retry: QUICK_RETRY,
    async onBatch(messages, ctx) {
      await ctx.queryMany(
        journal.sql,
        messages.map(({ key, body }) => [name, key, body.n]),
      );
      await after(messages, ctx);
    },
    ...more,
  });
}

test.each([
  ["deep", (n: number) => `k${n % 10}`],
  ["wide", (n: number) => `k${n}`],
  ["hot", (n: number) => (n % 2 ? "hot" : `k${n % 101}`)],
  ["keyless", () => undefined],
])("onBatch handles many groups in a transaction, each once and in order: %s", async (_, keyOf) => {
  const worker = batchWorker(unique("worker"));
  const broker = await lab.connect();
  await broker.start([worker]);
  await broker.postMany(worker, Step, steps(3000, keyOf));
  await journal.drained(worker.name);
  expect((await journal.read(worker.name)).sort((a, b) => a - b)).toEqual(range(3000));
  const [{ disorder, transactions }] = await lab.rows(
    `select count(*) filter (where n < previous and key is not null)::int as disorder, count(distinct tx)::int as transactions
    from (select *, lag(n) over (partition by key order by id) as previous from journal where service = $1) j`,
    worker.name,
  );
  expect(disorder).toBe(0);
  expect(transactions).toBeLessThan(300);
});

test("a failing batch is split until the bad messages stand alone, and only their groups park", async () => {
  const worker = batchWorker(unique("worker"), (messages) => {
    if (messages.some(({ body }) => body.n === 23 || body.n === 57)) throw new Error("bad one");
  });
  const broker = await lab.connect();
  await broker.deploy([worker]);
  await broker.postMany(
    worker,
    Step,
    steps(100, (n) => `k${n % 10}`),
  );
  await broker.start([worker]);
  const parked =
    "select message_key from soda.held_groups where service_name = $1 and reason = 'parked' order by 1";
  await eventually(() => lab.rows(parked, worker.name)).toEqual([
    { message_key: "k3" },
    { message_key: "k7" },
  ]);
  const expected = range(100).filter((n) => !((n % 10 === 3 && n >= 23) || (n % 10 === 7 && n >= 57)));
  await eventually(async () => (await journal.read(worker.name)).sort((a, b) => a - b)).toEqual(expected);
});

test("a batch replies and keeps state through ctx.for, and its dialogs end after their messages", async () => {
  const worker = batchWorker(
    unique("worker"),
    async (messages, ctx) => {
      for (const message of messages) {
        const own = ctx.for(message);
        await own.setState({ sum: (own.state?.sum ?? 0) + message.body.n });
        if (message.body.n === 3) await own.reply(Done, { n: own.state.sum });
      }
    },
    { state: z.object({ sum: z.number() }) },
  );
  const caller = service(unique("caller"), { uses: [Steps] });
  const broker = await lab.connect();
  await broker.deploy([worker, caller]);
  const talkative = await broker.beginDialog(caller, worker, Steps);
  await talkative.sendMany(Step, [{ n: 1 }, { n: 2 }, { n: 3 }]);
  const brief = await broker.beginDialog(caller, worker, Steps);
  await brief.send(Step, { n: 9 });
  await brief.end();
  await broker.start([worker]);

  expect(await broker.receive(caller, { timeout: "30s" })).toMatchObject([{ type: "Done", body: { n: 6 } }]);
  await talkative.end();
  await eventually(() => lab.rows("select * from soda.conversation_groups")).toEqual([]);
  expect((await journal.read(worker.name)).sort()).toEqual([1, 2, 3, 9]);
});

test("queryMany returns the rows of every run, in order", async () => {
  const result = await lab.admin.transaction(async (tx) => [
    await tx.queryMany("select generate_series(1, $1::int) as n", [[2], [0], [1]]),
    await tx.queryMany("select 1", []),
  ]);
  expect(result).toMatchObject([
    { rows: [{ n: 1 }, { n: 2 }, { n: 1 }], rowCount: 3 },
    { rows: [], rowCount: 0 },
  ]);
});

test("a batch is bounded by bytes as well as by count", async () => {
  const Blob = messageType("Blob", "bytes");
  const sizes: number[] = [];
  const worker = service(unique("worker"), {
    contracts: [contract("Blobs", { initiator: [Blob] })],
    onBatch(messages) {
      for (const { body, key } of messages)
        expect(body.equals(Buffer.alloc(3 << 20, Number(key)))).toBe(true);
      sizes.push(messages.length);
    },
  });
  const broker = await lab.connect();
  await broker.deploy([worker]);
  await broker.postMany(
    worker,
    Blob,
    range(8).map((n) => ({ key: String(n), body: Buffer.alloc(3 << 20, n) })),
  );
  await broker.start([worker], { readers: 1 });
  await eventually(() => sizes.reduce((sum, size) => sum + size, 0)).toBe(8);
  expect(Math.max(...sizes)).toBe(3);
});
