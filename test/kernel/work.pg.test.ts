import { expect, test } from "vitest";
import { useKernel } from "./kernel.js";
import { workOf } from "./work.js";

// Work is pages touched plus rows read. A receive takes a hundred or two; a scan of a backlog, thousands.
const db = useKernel();

const BACKLOG = 30_000;
const LITTLE = 400;

const postMany = (name: string, key: string, count = BACKLOG) =>
  db.rows(
    `select soda.post_many($1, array_agg(${key}), 'DEFAULT', array_agg(rpad(n::text, 100)))
     from generate_series(1, $2) n`,
    ...[name, count],
  );

test.each(["never analysed", "analysed when empty", "analysed when one key filled it"])(
  "plans cached while the tables were tiny (%s) hold for a backlog",
  async (statistics) => {
    const { client, server, initiator, target } = await db.dialog();
    if (statistics !== "never analysed") {
      await db.rows("truncate soda.message");
      if (statistics.includes("one key")) await postMany(server, "'k'::text", 300);
      await db.rows("vacuum analyze");
      await db.drain(server);
    }
    const session = await db.session(null);
    const claim = (many: boolean) => session.rows("select from soda.claim($1, 1, $2, null)", server, many);
    const operations: Record<string, () => Promise<unknown>> = {
      post: () =>
        session.rows("select soda.post($1, 'k', 'DEFAULT', 'x') from generate_series(1, 3)", server),
      send: () => session.send(initiator, "x"),
      receive: async () => expect(await session.receive(server, { top: 1 })).toHaveLength(1),
      claim: async () => expect(await claim(false)).toHaveLength(1),
      batch: async () => expect(await claim(true)).toHaveLength(1),
      async named() {
        await session.send(initiator, "x");
        expect(await session.receive(server, { top: 1, conversation: target, timeout: "0" })).toHaveLength(1);
      },
      async failure() {
        await session.post(server, "failing", "x");
        const group = await session.call("group_of_key", [server, "failing"]);
        const id = await session.value("select currval('soda.message_id')");
        const token = await session.call("hold_group", [server, group, id, "running", "1 hour", 0, 0, null]);
        expect(await session.rows("select from soda.resume($1, $2)", group, token)).toHaveLength(1);
      },
      async dialog() {
        const handle = await session.begin(client, client);
        await session.send(handle, "x");
        await session.rows("select soda.end_conversation(conversation_handle) from soda.receive($1)", client);
        await session.end(handle);
      },
      timers: () => session.call("fire_timers"),
    };
    for (let warm = 0; warm < 7; warm++) for (const operation of Object.values(operations)) await operation();

    await postMany(server, "(n % 100)::text");
    await db.rows("select soda.send_many($1, 'DEFAULT', array_fill('x'::text, '{10000}'))", initiator);
    await db.rows(
      "select soda.begin_dialog($1, $2, lifetime => '1 day') from generate_series(1, 5000)",
      client,
      server,
    );
    for (const [name, operation] of Object.entries(operations)) {
      const allowed = name === "dialog" ? 3 * LITTLE : LITTLE;
      expect(await workOf(session, operation), name).toBeLessThan(allowed);
    }
  },
);

test("a huge locked group at the head hides nobody, and costs little to pass", async () => {
  const name = await db.service();
  await postMany(name, "'huge'::text");
  const keys = Array.from({ length: 20 }, (_, n) => `small ${n}`);
  for (const key of keys) await db.post(name, key, key);
  await (await db.session()).receive(name, { top: 1 });
  const session = await db.session(null);
  const found: string[] = [];
  for (const _ of keys) {
    const done = await workOf(session, async () => found.push(...(await session.take(name))));
    expect(done).toBeLessThan(LITTLE);
  }
  expect(found.sort()).toEqual(keys.sort());
  expect(await workOf(session, () => session.take(name))).toBeLessThan(LITTLE);
});

test("many parked groups hide nobody, and cost nothing once their messages are set aside", async () => {
  const name = await db.service();
  await postMany(name, "n::text", 2000);
  await db.rows(
    `select soda.hold_group($1, conversation_group_id, queuing_order, 'parked', null, 5, 0, 'broken')
     from soda.messages where queue_name = $1`,
    name,
  );
  await postMany(name, "n::text", 2000);
  await db.post(name, "healthy", "1", "2");
  const session = await db.session(null);
  expect(await session.take(name, { top: 1 })).toEqual(["1"]);
  await db.raiseFloor(name);
  const done = await workOf(session, async () => expect(await session.take(name)).toEqual(["2"]));
  expect(done).toBeLessThan(LITTLE);
});

test("dead rows that an old snapshot keeps do not slow receivers", async () => {
  const name = await db.service();
  await db.session("begin isolation level repeatable read; select 1");
  await postMany(name, "'k'::text");
  await db.rows("select count(*) from soda.receive($1)", name);
  await db.post(name, "k", "next");
  await db.raiseFloor(name);
  const session = await db.session(null);
  const done = await workOf(session, async () => expect(await session.take(name)).toEqual(["next"]));
  expect(done).toBeLessThan(LITTLE);
});

test("a send costs no more after thousands on the same dialog in the same transaction", async () => {
  const { initiator } = await db.dialog();
  const session = await db.session(null);
  const send = (count: number) =>
    workOf(session, () => session.rows("select soda.send($1) from generate_series(1, $2)", initiator, count));
  const [few, many] = [await send(500), await send(5000)];
  expect(many).toBeLessThan(15 * few);
});
