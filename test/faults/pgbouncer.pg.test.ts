import pg from "pg";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from "vitest";
import { external, QueryNotifications, service } from "../../dist/index.js";
import { site } from "../modules/support.js";
import { Done, range, Step, Steps, steps } from "../support/definitions.js";
import { freshDatabase } from "../support/engine.js";
import { useJournal } from "../support/journal.js";
import { eventually, unique, useLab } from "../support/lab.js";
import { openScript, pair } from "../tsql/support.js";
import { startPgBouncer } from "./support/pgbouncer.js";
import { ownBroker, ownProxy } from "./support/rig.js";

/** Fewer sessions than a broker has readers. */
const POOL_SIZE = 3;

const lab = useLab();
const journal = useJournal(lab);
let bouncer: Awaited<ReturnType<typeof startPgBouncer>>;

beforeAll(async () => {
  bouncer = await startPgBouncer(lab.database.options.url, POOL_SIZE);
});
afterAll(() => bouncer?.stop());

const SESSION_STATE = `
  select array(
    select 'setting ' || name from pg_settings where source = 'session' and name <> 'application_name'
      and setting is distinct from reset_val
    union all select 'activated' where current_setting('soda.activated', true) <> ''
    union all select 'prepared ' || name from pg_prepared_statements
    union all select 'listening ' || channel from pg_listening_channels() channel
    union all select 'lock ' || classid from pg_locks where pid = pg_backend_pid() and locktype = 'advisory'
  ) as state`;

// Open transactions take all of the pooler's sessions, while the test's brokers are still running.
afterEach(async () => {
  const clients = range(POOL_SIZE).map(() => new pg.Client(bouncer.url));
  try {
    for (const client of clients) {
      await client.connect();
      await client.query("begin");
      expect((await client.query(SESSION_STATE)).rows).toEqual([{ state: [] }]);
    }
    for (const client of clients) await client.query("rollback");
  } finally {
    await Promise.all(clients.map((client) => client.end()));
  }
});

test("brokers install the schema and deploy at the same time", async () => {
  const database = await freshDatabase();
  onTestFinished(database.drop);
  const url = new URL(new URL(database.options.url).pathname, bouncer.url).href;
  const brokers = await Promise.all(range(5).map(() => ownBroker(url)));
  const changes = await Promise.all(
    brokers.map((broker) => broker.deploy([service("a", { contracts: [Steps] })])),
  );
  expect(brokers.filter(({ migration }) => migration.outcome === "installed")).toHaveLength(1);
  expect(changes.filter((list) => list.length > 0)).toHaveLength(1);
});

const STYLES = {
  on: (write) => ({ on: { Step: write } }),
  onBatch: (write) => ({
    onBatch: (messages, ctx) => Promise.all(messages.map((one) => write(one, ctx.for(one)))),
  }),
  external: (write) => ({ on: { Step: external({ run: (message) => message, commit: write }) } }),
};

test.each(Object.entries(STYLES))(
  "posts and requests are handled once and in order: %s",
  async (_, style) => {
    const name = unique("worker");
    async function write(message, ctx) {
      await (message.dialog ? ctx.reply(Done, message.body) : journal.write(ctx, name, message));
    }
    const worker = service(name, { contracts: [Steps], ...style(write) });
    const broker = await ownBroker(bouncer.url);
    await broker.start([worker]);
    await Promise.all(range(100).map((n) => broker.post(worker, Step, { n }, { key: `k${n % 10}` })));
    expect(await broker.request(worker, Step, { n: 7 })).toEqual({ n: 7 });
    await journal.drained(name);
    for (const k of range(10))
      expect(await journal.read(name, `k${k}`)).toEqual(range(10).map((n) => n * 10 + k));
    expect(broker.logged).toEqual([]);
  },
);

test("timers fire, and statements are cancelled at the deadline even when they hold every session", async () => {
  const name = unique("worker");
  const worker = service(name, {
    contracts: [Steps],
    deadline: "1s",
    retry: { attempts: 1 },
    on: {
      Step: ({ key }, ctx) =>
        key === "timed" ? ctx.setTimer("soon", 10) : ctx.query("select pg_sleep(3600)"),
      timer: (timer, ctx) => ctx.query(journal.sql, [name, timer, 1]),
    },
  });
  const broker = await ownBroker(bouncer.url);
  await broker.start([worker]);
  await broker.postMany(
    worker,
    Step,
    steps(POOL_SIZE + 1, (n) => (n < POOL_SIZE ? `k${n}` : "timed")),
  );
  await eventually(() => journal.read(name, "soon")).toEqual([1]);
  const parked = "select count(*)::int from soda.held_groups where service_name = $1 and error ~ 'deadline'";
  await eventually(() => lab.value(parked, name)).toBe(POOL_SIZE);
});

test("watches, the cache and subscriptions follow a table", async () => {
  const subscriber = service(unique("subscriber"), { contracts: [QueryNotifications] });
  const broker = await ownBroker(bouncer.url);
  await broker.deploy([subscriber]);
  await broker.query("create table shelf as select n as id, 0 as stock from generate_series(0, 9) n");
  const sql = "select stock from shelf where id = $1";
  await broker.query("select soda.subscribe_query($1, '{1}', $2)", [sql, subscriber.name]);
  await broker.start();
  const watches = await Promise.all(range(10).map((id) => broker.watch(sql, [id])));
  expect(await broker.cache.query(sql, [1])).toEqual([{ stock: 0 }]);
  await lab.rows("update shelf set stock = id");
  await eventually(() => watches.map(({ rows }) => rows[0].stock)).toEqual(range(10));
  await eventually(() => broker.cache.query(sql, [1])).toEqual([{ stock: 1 }]);
  await eventually(() => lab.admin.peek(subscriber.name)).toHaveLength(2);
  expect(broker.logged).toEqual([]);
});

/** A queue whose procedure journals each message, runs `more`, and commits. */
async function activated(more: string): Promise<string> {
  const name = unique("queue");
  await lab.admin.deploy([service(name, { contracts: [Steps] })]);
  await lab.rows(`
    create procedure ${name}() language plpgsql as $$
    declare
      got record;
    begin
      loop
        select message_key as key, (convert_from(message_body, 'UTF8')::json->>'n')::int as n into got
        from soda.receive('${name}', top => 1);
        exit when not found;
        insert into journal (service, key, n) values ('${name}', got.key, got.n);
        ${more};
        commit;
      end loop;
    end $$`);
  await lab.rows("select soda.alter_queue($1, procedure => $1, max_readers => 1)", name);
  return name;
}

test("a procedure that commits keeps to its queue's readers across hosts", async () => {
  const name = await activated("assert pg_try_advisory_xact_lock(1), 'two readers'; perform pg_sleep(0.005)");
  const brokers = [await ownBroker(bouncer.url), await ownBroker(bouncer.url)];
  for (const broker of brokers) await broker.start();
  for (const round of range(3)) {
    await brokers[0].postMany(
      name,
      Step,
      steps(20, (n) => `k${round}.${n % 2}`),
    );
    await journal.drained(name);
    expect(await journal.read(name, `k${round}.1`)).toEqual(range(10).map((n) => n * 2 + 1));
  }
  expect(brokers.flatMap(({ logged }) => logged)).toEqual([]);
});

test("a procedure's failure is charged to its message, and gives back the slot", async () => {
  const name = await activated("assert got.key <> 'bad', 'a bad message'");
  const broker = await ownBroker(bouncer.url);
  await broker.start();
  await broker.postMany(
    name,
    Step,
    steps(4, (n) => (n === 1 ? "bad" : "good")),
  );
  await eventually(() => journal.read(name)).toEqual([0, 2, 3]);
  const held = "select message_key, error from soda.held_groups where service_name = $1";
  await eventually(() => lab.rows(held, name)).toEqual([{ message_key: "bad", error: "a bad message" }]);
  await lab.rows("select soda.alter_queue($1, activation => false)", name);
});

test("close cancels a procedure", async () => {
  const name = await activated("perform pg_sleep(3600)");
  const broker = await ownBroker(bouncer.url);
  await broker.start();
  await broker.post(name, Step, { n: 0 });
  const sleeping = "select count(*)::int from pg_stat_activity where wait_event = 'PgSleep' and query ~ $1";
  await eventually(() => lab.value(sleeping, name)).toBe(1);
  await broker.close({ timeout: 0 });
  await eventually(() => lab.value(sleeping, name)).toBe(0);
  await lab.rows("select soda.alter_queue($1, activation => false)", name);
});

test("posts whose commit the pooler never hears of are in doubt, and are not sent again", async () => {
  const proxy = await ownProxy(lab.database.options.url);
  const behind = await startPgBouncer(proxy.url, 1);
  onTestFinished(behind.stop);
  const worker = service(unique("worker"), { contracts: [Steps] });
  const broker = await ownBroker(behind.url);
  await broker.deploy([worker]);
  proxy.onStatement = (sql, link) => {
    if (!sql.includes("post_many")) return;
    proxy.onStatement = undefined;
    link.cutAtCommit("answer");
  };
  const posts = range(4).map((n) => broker.post(worker, Step, { n }, { key: "k" }).catch(({ code }) => code));
  expect(await Promise.all(posts)).toEqual(Array(4).fill("connection_lost"));
  expect((await lab.admin.receive(worker)).map(({ body }) => body.n)).toEqual(range(4));
});

test("a connection to the pooler that dies silently is cut, and a slow one is not", async () => {
  const proxy = await ownProxy(bouncer.url);
  const broker = await ownBroker(proxy.url);
  expect((await broker.query("select 1 as n from pg_sleep(7)")).rows).toEqual([{ n: 1 }]);
  for (const link of proxy.links) link.silence();
  await expect(broker.query("select")).rejects.toMatchObject({ code: "connection_lost" });
  expect((await broker.query("select 2 as n")).rows).toEqual([{ n: 2 }]);
});

test("a host of stored modules notices a deploy, though it hears nothing", async () => {
  const { database, hosts, open, post, seen, write } = await site();
  const own = await startPgBouncer(database.options.url, POOL_SIZE);
  onTestFinished(() => own.stop());
  const host = await open({ url: own.url });
  await host.modules.serve();
  const { hash } = await host.modules.deploy(await write("desk.ts", 'export default noting("desk", 1);'));
  await eventually(hosts).toMatchObject([{ running: hash }]);
  await post("desk", "k", 1);
  await eventually(seen).toMatchObject([{ version: 1 }]);
});

test("a T-SQL procedure is activated, and commits as it goes", async () => {
  const broker = await lab.connect({ url: bouncer.url });
  const [{ run }, p] = [await openScript(broker), pair()];
  await broker.start();
  const rows = await run(`${p.create}
    CREATE PROC Echo AS BEGIN
      DECLARE @h uniqueidentifier, @body varchar(9)
      BEGIN TRAN RECEIVE TOP (1) @h = conversation_handle, @body = message_body FROM ${p.server}; ${p.send("@body + '!'")} COMMIT
    END
    GO
    ALTER QUEUE ${p.server} WITH ACTIVATION (PROCEDURE_NAME = Echo, MAX_QUEUE_READERS = 1, EXECUTE AS SELF)
    ${p.begin} ${p.send("'hi'")}
    WAITFOR (RECEIVE CAST(message_body AS varchar) FROM ${p.client}), TIMEOUT 30000`);
  expect(rows).toEqual(["hi!"]);
});

test("listening at most once is refused, and publishing to a direct listener works", async () => {
  const pooled = await ownBroker(bouncer.url);
  const live = service(unique("live"), { contracts: [Steps], delivery: "at-most-once", on: { Step() {} } });
  const refusal = { code: "database_unsupported", message: expect.stringContaining("connection pooler") };
  await expect(pooled.start([live])).rejects.toMatchObject(refusal);
  await expect(pooled.follow("prices", Step)).rejects.toMatchObject(refusal);
  const seen = [];
  await (await lab.connect()).follow("prices", Step, ({ body }) => void seen.push(body.n));
  await pooled.publish("prices", Step, { n: 1 });
  await eventually(() => seen).toEqual([1]);
});

test("what a handler sets does not stay on the pooler's session", async () => {
  const attempts: number[] = [];
  const worker = service(unique("worker"), {
    contracts: [Steps],
    retry: { delay: 1 },
    on: {
      async Step(_, ctx) {
        await ctx.query("set search_path = pg_temp");
        if (attempts.push(ctx.attempt) === 1) throw new Error("not yet");
      },
    },
  });
  const broker = await ownBroker(bouncer.url);
  await broker.start([worker]);
  await broker.post(worker, Step, { n: 0 });
  await eventually(() => attempts).toEqual([1, 2]);
  await eventually(() => broker.peek(worker.name)).toEqual([]);
});

test("a web call leaves nothing on the pooler's session, and keeps what the pooler set", async () => {
  await lab.admin.query(`
    create function litter(fails boolean) returns text language plpgsql as $$ begin
      set work_mem = '5MB'; perform pg_advisory_lock(77); listen gossip;
      if fails then raise 'failed'; end if;
      return current_setting('application_name'); end $$;
    select soda.expose('api', 'litter')`);
  const headers = { authorization: `Bearer ${await lab.value("select soda.create_key('caller', '{api}')")}` };
  const url = await (await ownBroker(`${bouncer.url}?application_name=shop`)).listen({ port: 0 });
  const answers = [];
  for (const fails of [false, false, true]) {
    const response = await fetch(`${url}/api/litter`, {
      method: "POST",
      headers,
      body: JSON.stringify({ fails }),
    });
    answers.push(await response.json());
  }
  expect(answers).toMatchObject(["shop", "shop", { detail: "failed" }]);
});
