import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { z } from "zod";
import { type Context, contract, messageType, service } from "../../dist/index.js";
import { Done, QUICK_RETRY, range, Step, Steps, steps } from "../support/definitions.js";
import { useJournal } from "../support/journal.js";
import { eventually, gate, unique, useLab } from "../support/lab.js";

const lab = useLab();
const journal = useJournal(lab);

test("a handler's write, its reply and the receive commit together", async () => {
  const name = unique("worker");
  const worker = service(name, {
    contracts: [Steps],
    on: {
      async Step(message, ctx) {
        await journal.write(ctx, name, message);
        await ctx.reply(Done, { n: message.body.n + 1 });
        if (ctx.attempt === 1) throw new Error("not yet");
      },
    },
    retry: QUICK_RETRY,
  });
  const broker = await lab.connect();
  await broker.start([worker]);
  expect(await broker.request(worker, Step, { n: 1 })).toEqual({ n: 2 });
  expect(await journal.read(name)).toEqual([1]);
  await eventually(() => lab.rows("select * from soda.conversation_endpoints")).toEqual([]);
  expect(await lab.rows("select * from soda.conversation_groups")).toEqual([]);
});

test("each key is handled once and in order, and keys never share a transaction", async () => {
  const name = unique("worker");
  const worker = service(name, {
    contracts: [Steps],
    on: { Step: (message, ctx) => journal.write(ctx, name, message) },
  });
  const brokers = [await lab.connect(), await lab.connect()];
  await Promise.all(brokers.map((broker) => broker.start([worker])));
  await lab.admin.postMany(
    worker,
    Step,
    steps(1500, (n) => `k${n % 7}`),
  );
  await journal.drained(name);
  for (const k of range(7))
    expect(await journal.read(name, `k${k}`)).toEqual(range(1500).filter((n) => n % 7 === k));
  const perTransaction = await lab.rows(
    "select count(distinct key)::int as keys, count(*)::int as messages from journal where service = $1 group by tx",
    name,
  );
  expect(new Set(perTransaction.map(({ keys }) => keys))).toEqual(new Set([1]));
  expect(Math.max(...perTransaction.map(({ messages }) => messages))).toBeGreaterThan(1);
});

test("POI-1: a failure keeps the messages before it, backs off in place, and parks only its group", async () => {
  const name = unique("worker");
  const calls: number[] = [];
  let broken = true;
  const worker = service(name, {
    contracts: [Steps],
    retry: QUICK_RETRY,
    on: {
      async Step(message, ctx) {
        if (message.key === "bad") calls.push(message.body.n);
        await journal.write(ctx, name, message);
        if (broken && message.key === "bad" && message.body.n === 2) throw new Error("card declined");
      },
    },
  });
  const broker = await lab.connect();
  await broker.deploy([worker]);
  await broker.postMany(worker, Step, [...steps(5, () => "bad"), ...steps(5, () => "good")]);
  const before = await lab.rows(
    "select *, message_enqueue_time::text as exact from soda.messages where message_key = 'bad' order by queuing_order",
  );
  await broker.start([worker]);

  const parked = await journal.parked(name);
  expect(parked).toMatchObject({ message_key: "bad", attempts: 3, error: "card declined" });
  expect(calls).toEqual([0, 1, 2, 2, 2]);
  expect(await journal.read(name, "bad")).toEqual([0, 1]);
  await eventually(() => journal.read(name, "good")).toEqual(range(5));
  const after = await lab.rows(
    "select *, message_enqueue_time::text as exact from soda.messages where message_key = 'bad' order by queuing_order",
  );
  expect(after).toEqual(
    before.slice(2).map((row, i) => ({ ...row, status: 2, hold_reason: "parked", attempts: i ? 0 : 3 })),
  );
  expect(broker.logged.map(({ level }) => level)).toEqual(["warn", "warn", "error"]);

  await broker.post(worker, Step, { n: 5 }, { key: "bad" });
  broken = false;
  await lab.rows("select soda.retry($1)", parked.conversation_group_id);
  await journal.drained(name);
  expect(await journal.read(name, "bad")).toEqual(range(6));
});

const FAULTS: [string, RegExp, (ctx) => unknown][] = [
  ["swallows an SQL error", /division by zero/, (ctx) => ctx.query("select 1 / 0").catch(() => {})],
  ["does not await a failing query", /division by zero/, (ctx) => void ctx.query("select 1 / 0")],
  ["does not await a bad post", /invalid|expected/i, (ctx) => void ctx.post("anyone", Step, { n: "x" })],
  ["breaks a deferred constraint", /once_n_key/, (ctx) => ctx.query("insert into once values (1), (1)")],
  ["commits by itself", /may not end the transaction/, (ctx) => ctx.query("/* sly */ COMMIT")],
  [
    "passes a value that cannot be sent",
    /BigInt/,
    (ctx) => ctx.query("select $1::json", [{ n: 1n }]).catch(() => {}),
  ],
  ["starts a COPY", /COPY/, (ctx) => ctx.query("copy once from stdin")],
  ["never returns", /deadline of 300 ms/, () => new Promise(() => {})],
  ["throws text with a zero byte", /^a\\0b$/, () => Promise.reject(new Error("a\0b"))],
  ["throws undefined", /undefined/, () => Promise.reject(undefined)],
  ["replies to a post", /no dialog to reply to/, (ctx) => ctx.reply(Done, { n: 0 })],
];

test.each(FAULTS)("a handler that %s is a recorded failure", async (_, reason, fault) => {
  await lab.rows("create table if not exists once (n int unique deferrable initially deferred)");
  const name = unique("worker");
  const worker = service(name, {
    contracts: [Steps],
    retry: { attempts: 2, delay: 5 },
    deadline: 300,
    on: {
      async Step(message, ctx) {
        await journal.write(ctx, name, message);
        if (message.body.n === 1) await fault(ctx);
      },
    },
  });
  const broker = await lab.connect();
  await broker.start([worker]);
  await broker.postMany(worker, Step, steps(3));
  expect(await journal.parked(name)).toMatchObject({ attempts: 2, error: expect.stringMatching(reason) });
  expect(await journal.read(name)).toEqual([0]);
  expect(await lab.value("select count(*)::int from soda.messages where service_name = $1", name)).toBe(2);
});

test("a verb that is not awaited still commits with its handler, and a late one is refused", async () => {
  const sink = service(unique("sink"), {
    contracts: [contract("Fresh", { initiator: [messageType("Fresh", z.number())] })],
  });
  let kept: Context;
  const worker = service(unique("worker"), {
    contracts: [Steps],
    on: {
      Step(_, ctx) {
        kept = ctx;
        // A copy, whose codec is not loaded yet.
        void ctx.post(sink, { ...sink.contracts[0].initiator[0] }, 1, { key: "k" });
        void ctx.post(sink, sink.contracts[0].initiator[0], 2, { key: "k" });
      },
    },
  });
  const broker = await lab.connect();
  await broker.start([worker, sink]);
  await broker.post(worker, Step, { n: 0 });
  expect((await broker.receive(sink, { timeout: "30s" })).map(({ body }) => body)).toEqual([1, 2]);
  await expect(kept.query("select 1")).rejects.toMatchObject({ code: "transaction_ended" });
  expect(broker.logged).toMatchObject([
    { level: "error", message: expect.stringContaining("after its handler") },
  ]);
  await expect(kept.post(sink, sink.contracts[0].initiator[0], 3)).rejects.toMatchObject({
    code: "transaction_ended",
  });
});

test("a handler may recover from an SQL error at its own savepoint", async () => {
  const name = unique("worker");
  const worker = service(name, {
    contracts: [Steps],
    on: {
      async Step(message, ctx) {
        await ctx.query("savepoint mine");
        await ctx.query("select 1 / 0").catch(() => ctx.query("rollback to savepoint mine"));
        await journal.write(ctx, name, message);
      },
    },
  });
  const broker = await lab.connect();
  await broker.start([worker]);
  await broker.postMany(worker, Step, steps(3));
  await eventually(() => journal.read(name)).toEqual([0, 1, 2]);
  expect(broker.logged).toEqual([]);
});

test("what a handler undoes at its own savepoint does not count as done", async () => {
  const name = unique("worker");
  const worker = service(name, {
    contracts: [Steps],
    on: {
      async Step(message, ctx) {
        await ctx.query("SAVEPOINT Mine");
        await ctx.end();
        await ctx.query("rollback to mine");
        await journal.write(ctx, name, message);
      },
    },
  });
  const caller = service(unique("caller"), { uses: [Steps] });
  const broker = await lab.connect();
  await broker.start([worker, caller]);
  await (await broker.beginDialog(caller, worker, Steps)).sendMany(
    Step,
    range(3).map((n) => ({ n })),
  );
  await eventually(() => journal.read(name)).toEqual([0, 1, 2]);
});

test("a statement that DDL has outdated is prepared again, at no cost in attempts", async () => {
  await lab.rows("create table shape (a int); insert into shape values (1)");
  const seen: unknown[] = [];
  const worker = service(unique("worker"), {
    contracts: [Steps],
    retry: { attempts: 1 },
    on: { Step: async (_, ctx) => seen.push((await ctx.query("select * from shape")).rows[0]) },
  });
  const broker = await lab.connect({ readerConnections: 1 });
  await broker.start([worker]);
  await broker.post(worker, Step, { n: 0 });
  await journal.drained(worker.name);
  await lab.rows("alter table shape add b int default 2");
  await broker.post(worker, Step, { n: 1 });
  await eventually(() => seen).toEqual([{ a: 1 }, { a: 1, b: 2 }]);
});

test("a handler may run more distinct statements than are kept prepared", async () => {
  const sums: number[] = [];
  const worker = service(unique("worker"), {
    contracts: [Steps],
    on: {
      async Step(_, ctx) {
        const results = await Promise.all(range(600).map((n) => ctx.query(`select ${n % 300} as n`)));
        sums.push(results.reduce((sum, { rows }) => sum + rows[0].n, 0));
      },
    },
  });
  const broker = await lab.connect();
  await broker.start([worker]);
  await broker.postMany(worker, Step, steps(2));
  await eventually(() => sums).toEqual([299 * 300, 299 * 300]);
});

test("slow messages leave the transaction at its time budget, and keep their order", async () => {
  const name = unique("worker");
  const worker = service(name, {
    contracts: [Steps],
    on: {
      async Step(message, ctx) {
        await sleep(60);
        await journal.write(ctx, name, message);
      },
    },
  });
  const broker = await lab.connect();
  await broker.deploy([worker]);
  await broker.postMany(worker, Step, steps(4));
  await broker.start([worker]);
  await eventually(() => journal.read(name)).toEqual(range(4));
  expect(await lab.value("select count(distinct tx)::int from journal where service = $1", name)).toBe(4);
});

test("with one reader, a small group does not wait for a huge one to finish", async () => {
  const name = unique("worker");
  const worker = service(name, {
    contracts: [Steps],
    on: { Step: (message, ctx) => journal.write(ctx, name, message) },
  });
  const broker = await lab.connect();
  await broker.deploy([worker]);
  await broker.postMany(
    worker,
    Step,
    steps(2003, (n) => (n < 2000 ? "huge" : `small${n}`)),
  );
  await broker.start([worker], { readers: 1 });
  await journal.drained(name);
  const order = await journal.read(name);
  expect(Math.max(...[2000, 2001, 2002].map((n) => order.indexOf(n)))).toBeLessThan(1000);
});

test("SND-3: a body from SQL waits for its schema check, and a refinement that it fails parks it", async () => {
  const Even = messageType("Even", z.object({ n: z.number().refine((n) => n % 2 === 0, "odd") }));
  const name = unique("worker");
  const worker = service(name, {
    contracts: [contract("Evens", { initiator: [Even] })],
    on: { Even: (message, ctx) => journal.write(ctx, name, message) },
  });
  const broker = await lab.connect();
  await broker.start([worker]);
  await lab.rows(
    `select soda.post_many($1, '{k,k,k,k}', 'Even', array['{"n":2}', '{"n":"x"}', '{"n":4}', '{"n":5}'])`,
    name,
  );
  expect(await journal.parked(name)).toMatchObject({ attempts: 1, error: expect.stringContaining("odd") });
  expect(await journal.read(name)).toEqual([2, 4]);
  expect(await lab.rows("select reason from soda.discarded_messages where service_name = $1", name)).toEqual([
    { reason: "invalid" },
  ]);
});

test("a message with no handler here waits, uncounted, for a process that has one", async () => {
  const name = unique("worker");
  const Later = messageType("Later", z.object({ n: z.number() }));
  const write = (message, ctx) => journal.write(ctx, name, message);
  const older = service(name, { contracts: [Steps], retry: { attempts: 1 }, on: { Step: write } });
  const newer = service(name, {
    contracts: [Steps, contract("Laters", { initiator: [Later] })],
    on: { Step: write, Later: write },
  });
  await (await lab.connect()).start([older]);
  await lab.admin.deploy([newer]);
  await lab.admin.transaction(async (tx) => {
    await tx.post(newer, Step, { n: 0 }, { key: "k" });
    await tx.post(newer, Later, { n: 1 }, { key: "k" });
    await tx.post(newer, Step, { n: 2 }, { key: "k" });
  });
  await eventually(() =>
    lab.rows("select reason, attempts from soda.held_groups where service_name = $1", name),
  ).toEqual([{ reason: "unhandled", attempts: 0 }]);
  expect(await journal.read(name)).toEqual([0]);
  await (await lab.connect()).start([newer]);
  await eventually(() => journal.read(name)).toEqual([0, 1, 2]);
});

test("OBJ-4, OBJ-6: services share a queue, and their readers follow one that moves", async () => {
  const [queue, other] = [unique("queue"), unique("queue")];
  const [a, b] = [unique("a"), unique("b")];
  const services = [
    service(a, { queue, contracts: [Steps], on: { Step: (message, ctx) => journal.write(ctx, a, message) } }),
    service(b, {
      queue,
      contracts: [Steps],
      onBatch: (messages, ctx) =>
        ctx.queryMany(
          journal.sql,
          messages.map((m) => [b, m.key, m.body.n]),
        ),
    }),
  ];
  const broker = await lab.connect();
  await broker.start(services);
  for (const to of services) await broker.postMany(to, Step, steps(3));
  await lab.rows("select soda.create_queue($1), soda.alter_service($2, $1)", other, a);
  await broker.post(a, Step, { n: 3 }, { key: "k" });
  await eventually(() => journal.read(a)).toEqual(range(4));
  await eventually(() => journal.read(b)).toEqual(range(3));
});

test("close lets a short handler commit, and rolls back a long one without counting an attempt", async () => {
  const name = unique("worker");
  const started = gate();
  let signal: AbortSignal | undefined;
  const worker = service(name, {
    contracts: [Steps],
    on: {
      async Step(message, ctx) {
        await journal.write(ctx, name, message);
        started.open();
        signal = ctx.signal;
        await (message.body.n === 0 ? sleep(100) : new Promise(() => {}));
      },
    },
  });
  const first = await lab.connect();
  await first.deploy([worker]);
  await first.postMany(worker, Step, steps(2));
  await first.start([worker]);
  await started.opened;
  await first.close();
  expect(await journal.read(name)).toEqual([0]);

  signal = undefined;
  const second = await lab.connect();
  await second.start([worker]);
  await eventually(() => signal).toBeDefined();
  await second.close({ timeout: 20 });
  expect(signal).toMatchObject({ aborted: true });
  expect(await journal.read(name)).toEqual([0]);
  expect(await lab.rows("select attempts from soda.messages where service_name = $1", name)).toEqual([
    { attempts: 0 },
  ]);
  await expect(second.post(worker, Step, { n: 2 })).rejects.toMatchObject({ code: "broker_closed" });
});

test("what a handler sets is gone for the next group", async () => {
  const role = unique("tenant");
  await lab.admin.query(`
    create role ${role} role current_user;
    create function enter(name text, value text) returns text return set_config(name, value, false);
    create table visit (n int);
    create function on_visit() returns trigger language plpgsql as $$ begin set app.tenant = 'a'; return null; end $$;
    create constraint trigger late after insert on visit initially deferred for each row execute function on_visit()`);
  const statements = [
    "select enter('app.tenant', 'a')",
    `select enter('role', '${role}')`,
    "insert into visit values (1)",
    "set app.tenant = 'a'",
    "/* all of them */ SET SESSION search_path = pg_temp",
    "-- saved on Windows\r\nset app.tenant = 'a'",
    "select set_config('app.tenant', concat('a'), false)",
    "do $$ begin set app.tenant = 'a'; end $$",
    `set role ${role}`,
    `set local role ${role}`,
    "select",
  ];
  const LEFT = `select coalesce(current_setting('app.tenant', true), '') <> '' or current_user <> session_user
    or current_setting('search_path') = 'pg_temp' as left`;
  const found: boolean[] = [];
  const worker = service(unique("worker"), {
    contracts: [Steps],
    on: {
      async Step({ body }, ctx) {
        found.push((await ctx.query(LEFT)).rows[0].left);
        await ctx.query(statements[body.n]);
      },
    },
  });
  const broker = await lab.connect({ readerConnections: 1 });
  await broker.start([worker], { readers: 1 });
  for (const n of statements.keys()) await broker.post(worker, Step, { n });
  await eventually(() => found).toEqual(statements.map(() => false));
});

test("a timer whose handler sets something and then fails keeps its group's state", async () => {
  const states: unknown[] = [];
  const worker = service(unique("worker"), {
    contracts: [Steps],
    retry: QUICK_RETRY,
    state: z.number(),
    on: {
      Step: (_, ctx) => Promise.all([ctx.setState(7), ctx.setTimer("soon", 0)]),
      async timer(_, ctx) {
        states.push(ctx.state);
        await ctx.query("set app.tenant = 'a'");
        if (ctx.attempt === 1) throw new Error("not yet");
      },
    },
  });
  const broker = await lab.connect();
  await broker.start([worker]);
  await broker.post(worker, Step, { n: 0 });
  await eventually(() => states.length).toBe(2);
  expect(states).toEqual([7, 7]);
});

test.each([
  "set constraints all immediate",
  "do $$ begin set constraints all immediate; end $$",
  "/* first */ set constraints all immediate",
  "do $$ begin execute ' set constraints all immediate'; end $$",
])("a group keeps its state through %s", async (statement) => {
  const states: unknown[] = [];
  const worker = service(unique("worker"), {
    contracts: [Steps],
    state: z.number(),
    on: {
      async Step(_, ctx) {
        await ctx.query(statement);
        await ctx.query("select soda.set_group_state($1, $2, '7')", [worker.name, ctx.group]);
        await ctx.setTimer("first", 0);
      },
      async timer(name, ctx) {
        await ctx.query(statement);
        await ctx.setTimer("never", "1h");
        await ctx.clearTimer("never");
        if (name === "first") await ctx.setTimer("second", 0);
        states.push([ctx.state, ctx.group]);
      },
    },
  });
  const broker = await lab.connect();
  await broker.start([worker]);
  await broker.post(worker, Step, { n: 0 });
  await eventually(() => states.map(([state]) => state)).toEqual([7, 7]);
  const left = "select from soda.conversation_group where id = $1";
  await eventually(() => lab.rows(left, states[0][1])).toEqual([]);
});

test("what an activated procedure sets is gone for its next run", async () => {
  const name = unique("queue");
  await lab.admin.query(`
    create table ${name} (found text);
    create procedure ${name}() language plpgsql as $$ begin
      insert into ${name} select coalesce(current_setting('app.tenant', true), '') from soda.receive('${name}', 1);
      set app.tenant = 'a';
    end $$;
    select soda.create_queue('${name}'), soda.create_service('${name}', '${name}', '{DEFAULT}');
    select soda.alter_queue('${name}', procedure => '${name}', max_readers => 1);
    select soda.post('${name}', null) from generate_series(1, 2)`);
  await (await lab.connect({ readerConnections: 1 })).start([]);
  await eventually(() => lab.rows(`select found from ${name}`)).toEqual([{ found: "" }, { found: "" }]);
});

test("the verbs of ctx work when they are taken apart from it", async () => {
  const worker = service(unique("worker"), {
    contracts: [Steps],
    state: z.number(),
    on: {
      async Step({ body }, { setState, setTimer, clearTimer, dialog, reply, end }) {
        await Promise.all([setState(1), setTimer("late", "1h"), clearTimer("late")]);
        await reply(Done, { n: body.n + 1 });
        await dialog(Steps).send(Done, body);
        await end();
      },
    },
  });
  const broker = await lab.connect();
  await broker.start([worker]);
  expect(await broker.request(worker, Step, { n: 1 })).toEqual({ n: 2 });
});
