import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { service } from "../../dist/index.js";
import { Done, range, Step, Steps, steps } from "../support/definitions.js";
import { useJournal } from "../support/journal.js";
import { eventually, gate, unique, useLab } from "../support/lab.js";

const lab = useLab();
const journal = useJournal(lab);

/** Counts how many handlers run at once. */
function counting(more = {}) {
  const release = gate();
  const counts = { running: 0, most: 0 };
  const worker = service(unique("worker"), {
    contracts: [Steps],
    on: {
      async Step() {
        counts.most = Math.max(counts.most, ++counts.running);
        await release.opened;
        await sleep(2);
        counts.running--;
      },
    },
    ...more,
  });
  return { worker, counts, release: release.open };
}

test("ACT-3: readers grow to the queue's maximum, counted across processes, and leave when idle", async () => {
  const { worker, counts, release } = counting({ maxReaders: 5 });
  for (const broker of [await lab.connect(), await lab.connect()])
    await broker.start([worker], { readers: 4 });
  await lab.admin.postMany(worker, Step, steps(100, String));
  await eventually(() => counts.running).toBe(5);
  await sleep(300);
  expect(counts.most).toBe(5);

  await lab.rows("select soda.alter_queue($1, max_readers => 7)", worker.name);
  await eventually(() => counts.running).toBe(7);
  release();
  await journal.drained(worker.name);
  expect(counts.most).toBe(7);
  const inTransaction =
    "select count(*)::int from pg_stat_activity where datname = current_database() and state ~ 'transaction'";
  await eventually(() => lab.value(inTransaction)).toBe(0);
});

test("`readers` caps one process, and a stuck group holds up nobody else", async () => {
  const { worker, counts, release } = counting();
  await (await lab.connect()).start([worker], { readers: 3 });
  await lab.admin.postMany(worker, Step, steps(500));
  await eventually(() => counts.running).toBe(1);
  await lab.admin.postMany(worker, Step, steps(10, String));
  await eventually(() => counts.running).toBe(3);
  release();
  await journal.drained(worker.name);
  expect(counts.most).toBe(3);
});

test("QST-1: a disabled queue's handlers wait quietly, and go on when it is enabled", async () => {
  const { worker, counts, release } = counting();
  release();
  const broker = await lab.connect();
  await broker.start([worker]);
  await lab.rows("select soda.alter_queue($1, enabled => false)", worker.name);
  await broker.post(worker, Step, { n: 0 });
  await sleep(300);
  expect(counts.most).toBe(0);
  await lab.rows("select soda.alter_queue($1, enabled => true)", worker.name);
  await journal.drained(worker.name);
  expect(broker.logged).toEqual([]);
});

test("a deadlock between handlers costs no attempt", async () => {
  await lab.rows("create table pair (id int primary key, n int); insert into pair values (0, 0), (1, 0)");
  const bothHold = gate();
  let holding = 0;
  const worker = service(unique("worker"), {
    contracts: [Steps],
    retry: { attempts: 1 },
    on: {
      async Step({ body }, ctx) {
        await ctx.query("update pair set n = n + 1 where id = $1", [body.n]);
        if (++holding === 2) bothHold.open();
        await bothHold.opened;
        await ctx.query("update pair set n = n + 1 where id = $1", [1 - body.n]);
      },
    },
  });
  const broker = await lab.connect();
  await broker.start([worker]);
  await broker.postMany(worker, Step, steps(2, String));
  await journal.drained(worker.name);
  expect(await lab.rows("select n from pair")).toEqual([{ n: 2 }, { n: 2 }]);
  expect(holding).toBe(3);
});

test("a lost connection costs no attempt, however often it happens", async () => {
  const name = unique("worker");
  let runs = 0;
  const worker = service(name, {
    contracts: [Steps],
    retry: { attempts: 2 },
    on: {
      async Step(message, ctx) {
        await journal.write(ctx, name, message);
        if (++runs <= 7) await ctx.query("select pg_terminate_backend(pg_backend_pid())");
      },
    },
  });
  const broker = await lab.connect();
  await broker.start([worker]);
  await broker.postMany(worker, Step, steps(2));
  await eventually(() => journal.read(name)).toEqual([0, 1]);
});

test("a statement that outlasts the deadline is cancelled", async () => {
  const worker = service(unique("worker"), {
    contracts: [Steps],
    retry: { attempts: 1 },
    deadline: 100,
    on: { Step: (_, ctx) => ctx.query("select pg_sleep(3600)") },
  });
  const broker = await lab.connect();
  await broker.start([worker]);
  await broker.post(worker, Step, { n: 0 });
  expect((await journal.parked(worker.name)).error).toContain("deadline");
});

test("a host goes on after every one of its connections is cut", async () => {
  const { worker, release } = counting();
  release();
  const url = `${lab.database.options.url}?application_name=victim`;
  await (await lab.connect({ url })).start([worker]);
  const victims = "from pg_stat_activity where application_name = 'victim'";
  for (const n of range(3)) {
    await lab.rows(`select pg_terminate_backend(pid) ${victims}`);
    await lab.admin.post(worker, Step, { n });
    await journal.drained(worker.name);
  }
  const armed = `select count(*)::int from pg_locks where mode = 'ExclusiveLock' and locktype = 'advisory' and pid in (select pid ${victims})`;
  await eventually(() => lab.value(armed)).toBe(1);
});

test("handlers run at READ COMMITTED whatever the database's default is", async () => {
  const levels: string[] = [];
  const worker = service(unique("worker"), {
    contracts: [Steps],
    on: {
      async Step(message, ctx) {
        levels.push((await ctx.query("show transaction_isolation")).rows[0].transaction_isolation);
        await ctx.reply(Done, message.body);
      },
    },
  });
  const broker = await lab.connect({
    url: `${lab.database.options.url}?options=-c%20default_transaction_isolation%3Dserializable`,
  });
  await broker.start([worker]);
  expect(await broker.request(worker, Step, { n: 1 })).toEqual({ n: 1 });
  expect(levels).toEqual(["read committed"]);
});

test("ACT-3: without `readers`, one process grows to the queue's maximum", async () => {
  const { worker, counts, release } = counting({ maxReaders: 12 });
  await (await lab.connect()).start([worker]);
  await lab.admin.postMany(worker, Step, steps(20, String));
  await eventually(() => counts.running, 10_000).toBe(12);
  release();
  await journal.drained(worker.name);
  expect(counts.most).toBe(12);
});

test("stuck groups do not use up the default readers, but leave connections for other queues", async () => {
  const { worker, counts, release } = counting();
  await (await lab.connect({ readerConnections: 18 })).start([worker]);
  await lab.admin.postMany(worker, Step, steps(20, String));
  await eventually(() => counts.running, 10_000).toBe(10);
  await sleep(1_200);
  expect(counts.most).toBe(10);
  release();
  await journal.drained(worker.name);
});

test("a slow handler does not keep the lock of a group that its claim tried in vain", async () => {
  const { worker, counts, release } = counting();
  await lab.admin.deploy([worker]);
  // The second waits behind the first, which no host has checked yet.
  await lab.rows(`select soda.post($1, 'tried', 'Step', '{"n": 0}')`, worker.name);
  await lab.admin.post(worker, Step, { n: 1 }, { key: "tried" });
  await lab.admin.post(worker, Step, { n: 2 }, { key: "slow" });
  await (await lab.connect()).start([worker]);
  await eventually(() => counts.running, 10_000).toBe(2);
  release();
  await journal.drained(worker.name);
});

test("a deadlock costs no attempt, although a nested transaction has rolled back since", async () => {
  const attempts: number[] = [];
  const worker = service(unique("worker"), {
    contracts: [Steps],
    retry: { delay: 5 },
    on: {
      async Step(_, ctx) {
        if (attempts.push(ctx.attempt) > 2) return;
        await ctx.query("savepoint nested");
        const failing = attempts.length === 1 ? "deadlock_detected" : "division_by_zero";
        await ctx.query(`do $$ begin raise ${failing}; end $$`).catch(async () => {
          await ctx.query("rollback to nested");
          throw new Error("as an ORM words it");
        });
      },
    },
  });
  await (await lab.connect()).start([worker]);
  await lab.admin.post(worker, Step, { n: 0 });
  await journal.drained(worker.name);
  expect(attempts).toEqual([1, 1, 2]);
});
