import { expect, test } from "vitest";
import { eventually, unique } from "../support/lab.js";
import { refused, useKernel, type Verbs } from "./kernel.js";

// A statement that must not wait is simply awaited: its blocker commits only afterwards.
const db = useKernel();

interface Scene {
  client: string;
  server: string;
  target: string;
  group: string;
  elsewhere: string;
}

const STATEMENTS: [string, (tx: Verbs, scene: Scene) => Promise<unknown>][] = [
  ["begin_dialog", (tx, { server, client, group }) => tx.begin(server, client, { related_group: group })],
  ["send", (tx, { target }) => tx.send(target, "reply")],
  ["receive", (tx, { server, target }) => tx.receive(server, { conversation: target, top: 1 })],
  ["end_conversation", (tx, { target }) => tx.end(target)],
  ["move_conversation", (tx, { target, elsewhere }) => tx.move(target, elsewhere)],
  ["begin_conversation_timer", (tx, { target }) => tx.call("begin_conversation_timer", [target, "1 hour"])],
];
const GET_GROUP: (typeof STATEMENTS)[number] = [
  "get_conversation_group",
  (tx, { server }) => tx.call("get_conversation_group", [server]),
];

async function scene() {
  const dialog = await db.dialog();
  const elsewhere = await db.groupOf((await db.open(dialog.client, dialog.server)).target);
  await db.send(dialog.initiator, "1", "2");
  return { ...dialog, elsewhere, group: await db.groupOf(dialog.target) };
}

test.each([...STATEMENTS, GET_GROUP])(
  "GRP-1, GRP-2 %s locks its own side's group, and messages still arrive",
  async (_, statement) => {
    const given = await scene();
    const holder = await db.session();
    await statement(holder, given);
    await db.send(given.initiator, "3");
    expect(await db.take(given.server)).toEqual([]);
    await db.end(given.initiator);
    await holder.rollback();
    expect(await db.take(given.server)).toEqual(["1", "2", "3", "EndDialog"]);
  },
);

test.each(STATEMENTS)("GRP-6 %s waits for the group it names", async (_, statement) => {
  const given = await scene();
  const [holder, waiter] = [await db.session(), await db.session()];
  await holder.call("get_conversation_group", [given.server]);
  const waiting = statement(waiter, given);
  await waiter.untilBlocked();
  await holder.commit();
  await waiting;
  await waiter.commit();
});

test("GRP-2 posts arrive for a key that is held, and only its holder gets them", async () => {
  const name = await db.service();
  await db.post(name, "k", "1");
  const holder = await db.session();
  expect(await holder.take(name)).toEqual(["1"]);
  await db.post(name, "k", "2");
  expect(await db.take(name)).toEqual([]);
  expect(await holder.take(name)).toEqual(["2"]);
});

test("GRP-3 rolling back to a savepoint releases the lock taken after it", async () => {
  const { server } = await scene();
  const first = await db.session("begin; savepoint attempt");
  await first.receive(server);
  await first.rows("rollback to attempt");
  expect(await db.take(server)).toEqual(["1", "2"]);
});

test("GRP-4, RCV-4 a receiver locks one group and no more, and the next passes over it", async () => {
  const name = await db.service();
  for (const key of ["a", "b", "c"]) await db.post(name, key, key);
  const [first, second] = [await db.session(), await db.session()];
  await first.call("get_conversation_group", [name]);
  expect([await second.take(name), await db.drain(name)]).toEqual([["b"], ["c"]]);
});

test("GRP-5 a move locks the destination too", async () => {
  const { client, server, target } = await scene();
  const other = await db.open(client, server);
  await db.send(other.initiator, "resident");
  await (await db.session()).move(target, await db.groupOf(other.target));
  expect(await db.take(server)).toEqual([]);
});

test("GRP-5 two moves in opposite directions do not deadlock", async () => {
  const [client, server] = [await db.service(), await db.service()];
  const [low, high] = ["00000000-0000-4000-8000-000000000001", "ffffffff-0000-4000-8000-000000000001"];
  const handles = [];
  for (const related_group of [low, high, low, high])
    handles.push(await db.begin(client, server, { related_group }));
  const [fromLow = "", fromHigh = ""] = handles;
  const [holder, first, second] = [await db.session(), await db.session(null), await db.session(null)];
  await holder.receive(client, { conversation_group: low });
  const up = first.move(fromLow, high);
  await first.untilBlocked();
  const down = second.move(fromHigh, low);
  await second.untilBlocked();
  await holder.commit();
  await Promise.all([up, down]);
  expect([await db.groupOf(fromLow), await db.groupOf(fromHigh)]).toEqual([high, low]);
});

test("a receiver that waited for a group sees all that the holder did", async () => {
  const { server, group } = await scene();
  const [holder, waiter] = [await db.session(), await db.session()];
  await holder.receive(server, { top: 1 });
  await holder.call("set_group_state", [server, group, "1"]);
  const waiting = waiter.take(server, { conversation_group: group });
  await waiter.untilBlocked();
  await holder.commit();
  expect([await waiting, await waiter.call("group_state", [group])]).toEqual([["2"], 1]);
});

test("SND-7, RCV-7 others see a message at commit, which ends their wait", async () => {
  const { server, initiator } = await db.dialog();
  const [sender, waiter] = [await db.session(), await db.session()];
  await sender.send(initiator, "x");
  const waiting = waiter.take(server, { timeout: "-1 ms" });
  await waiter.untilSleeping();
  expect(await db.peek(server)).toEqual([]);
  await sender.commit();
  expect(await waiting).toEqual(["x"]);
});

test("RCV-7 a wait fails when the queue is turned off or dropped, or the service moved or dropped", async () => {
  const interrupt = async (queue: string, named: object, sqlstate: string, change: string) => {
    const waiter = await db.session(null);
    const waiting = refused(waiter.receive(queue, { ...named, timeout: "1 hour" }), sqlstate);
    await waiter.untilSleeping();
    await db.rows(`select soda.${change}`);
    await waiting;
  };
  const { client, server, target } = await db.dialog();
  const conversation = await db.begin(client, server);
  await interrupt(server, { conversation: target }, "SB014", `alter_service('${server}', '${client}')`);
  await interrupt(client, { conversation }, "SB014", `drop_service('${client}')`);
  await interrupt(server, {}, "SB040", `alter_queue('${server}', enabled => false)`);
  await db.call("alter_queue", [server, true]);
  await interrupt(server, {}, "SB011", `drop_queue('${server}')`);
});

test.each(["conversation", "conversation_group"])(
  "RCV-7 waiting on a %s keeps out neither its timer nor its sender",
  async (filter) => {
    const { client, initiator } = await db.dialog();
    const id = filter === "conversation" ? initiator : await db.groupOf(initiator);
    const waiter = await db.session();
    const waiting = waiter.take(client, { [filter]: id, timeout: "1 hour" });
    await waiter.untilSleeping();
    await db.send(initiator, "request");
    await db.call("begin_conversation_timer", [initiator, "0"]);
    await db.call("fire_timers");
    expect(await waiting).toEqual(["DialogTimer"]);
  },
);

test("ACT-3 a queue has max_readers slots across all sessions, and a crash frees one", async () => {
  const name = await db.service(["DEFAULT"], { max_readers: 2 });
  await db.post(name, null, "1", "2", "3");
  const claim = (reader: Verbs) =>
    reader.column("select convert_from(body, 'UTF8') from soda.claim($1, 1, false, null)", name);
  const [first, second] = [await db.session(), await db.session()];
  expect([await claim(first), await claim(second), await claim(db)]).toEqual([["1"], ["2"], []]);
  await first.client.end();
  await eventually(() => claim(db)).toEqual(["1"]);
});

test("ACT-3 outside work keeps its slot, and resumes without waiting for another reader", async () => {
  const name = await db.service(["DEFAULT"], { max_readers: 2 });
  await db.post(name, null, "mail", "slow", "third");
  const group = await db.rolledBack((tx) => tx.call("get_conversation_group", [name]));
  const token = await db.transaction(async (tx) => {
    await tx.rows(
      "select soda.take_slot(queue_id, max_readers, false) from soda.queues where name = $1",
      name,
    );
    return tx.hold(name, "mail", "running", "1 hour");
  });
  const claim = (reader: Verbs) => reader.rows("select from soda.claim($1, 1, false, null)", name);
  expect(await claim(await db.session())).toHaveLength(1);
  expect(await claim(db)).toHaveLength(0);
  expect(await db.rows("select from soda.resume($1, $2)", group, token)).toHaveLength(1);
});

test("ACT-3, ACT-5 procedures run side by side up to max_readers, and finish though activation stops", async () => {
  const name = await db.service();
  await db.rows(`create procedure ${name}() language sql as $$
    select soda.receive('${name}'); select pg_advisory_xact_lock_shared(1) $$`);
  const barrier = await db.session("begin; select pg_advisory_xact_lock(1)");
  await db.call("alter_queue", [name], { procedure: name, max_readers: 3 });
  await db.post(name, null, "1", "2", "3", "4", "5");
  await db.host();
  await db.host();
  await eventually(() =>
    db.value(
      `select count(*)::int from pg_stat_activity
       where datname = current_database() and query like 'call%' and wait_event = 'advisory'`,
    ),
  ).toBe(3);
  await db.call("alter_queue", [name], { activation: false });
  await barrier.commit();
  // Posts with no key have no order, so any two may be left.
  await eventually(() => db.peek(name)).toHaveLength(2);
});

test.each([1, 100])("a slow reader does not hold up the retry of another group of %i", async (size) => {
  const name = await db.service();
  await db.post(name, "failed", "first");
  await db.hold(name, "first", "retrying", size === 1 ? "0" : "1 hour");
  await db.rows("select soda.post($1, 'failed', 'DEFAULT', 'more') from generate_series(1, $2)", name, size);
  await db.post(name, "slow", "slow");
  expect(await (await db.session()).take(name)).toEqual(["slow"]);
  if (size === 1) await db.call("fire_timers");
  else await db.call("retry", [await db.call("group_of_key", [name, "failed"])]);
  expect(await db.take(name, { top: 1 })).toEqual(["first"]);
});

test("a slow END holds up neither timers nor the checks of other bodies", async () => {
  const type = await db.typed({ json_schema: "true" });
  const [client, server] = [await db.service(), await db.service([type])];
  const { initiator, target } = await db.open(client, server, { contract: type });
  await db.call("send", [initiator, type, "1"]);
  await db.end(initiator);
  await db.rows("update soda.endpoint set expires_at = now() where handle = $1", initiator);
  await (await db.session()).end(target);
  await db.call("post", [server, "k", type, "2"]);
  await db.begin(client, server, { lifetime: "1 ms" });
  await db.host();
  await eventually(() => db.take(server)).toEqual(["2"]);
  await eventually(() => db.take(client)).toEqual(["Error -8489"]);
});

test("a sender notifies only while a reader sleeps, and no reader can fall asleep behind its back", async () => {
  const name = await db.service();
  const queueId = await db.value("select queue_id from soda.queues where name = $1", name);
  const [sleeper, sender] = [await db.session("listen soda"), await db.session()];
  const heard: unknown[] = [];
  sleeper.client.on("notification", ({ payload }) => heard.push(payload));
  await sender.post(name, "k", "silent");
  expect(await sleeper.call("arm_doorbell", [queueId])).toBe("busy");
  await sender.commit();
  expect(await sleeper.call("arm_doorbell", [queueId])).toBe("held");
  await db.rows("select pg_notify('soda', 'armed')");
  await db.post(name, "k", "loud");
  await eventually(() => heard).toEqual(["armed", String(queueId)]);

  const id = unique("prepared");
  await sender.rows("begin; set local soda.notify = off");
  await sender.post(name, "k", "prepared");
  await sender.rows(`prepare transaction '${id}'`);
  await db.rows(`commit prepared '${id}'`);
  expect(await db.take(name)).toEqual(["silent", "loud", "prepared"]);
});

test("another role needs only its grants, whatever its search_path, and cannot touch the tables", async () => {
  const empty = await db.typed({ validation: "empty" });
  const [name, role] = [await db.service([empty]), unique(`clerk_${process.pid}`)];
  await db.rows(`create role ${role}; grant ${role} to current_user; grant usage on schema soda to ${role};`);
  const clerk = await db.session(`set role ${role}; set search_path = ''`);
  await expect(clerk.post(name, "k", "x")).rejects.toMatchObject({ code: "42501" });
  await db.rows("select soda.grant_send($1, $2), soda.grant_receive($1, $2)", name, role);
  await clerk.call("post", [name, "k", empty, null]);
  await clerk.send(await clerk.begin(name, name, { contract: empty }), "x");
  expect(await clerk.drain(name)).toHaveLength(2);
  await expect(clerk.rows("delete from soda.message")).rejects.toMatchObject({ code: "42501" });
});

test("a claim that knows where the last one was keeps every rule of the queue", async () => {
  const claim = async (reader: Verbs, name: string) => {
    // With the floor due, it would not take the short cut.
    await db.rows("update soda.queue_floor set raised_at = now() + '1 hour' where raised_at < now()");
    const after = await db.value(
      "select min(queuing_order) - 1 from soda.messages where queue_name = $1",
      name,
    );
    return reader.column(
      "select convert_from(body, 'UTF8') from soda.claim($1, 9, false, null, $2)",
      name,
      after,
    );
  };
  const filled = async (options = {}) => {
    const name = await db.service(["DEFAULT"], options);
    for (const [key, body] of ["a1", "b2", "a3", "c4"]) await db.post(name, key, body);
    return name;
  };

  const plain = await filled();
  await db.hold(plain, "2", "parked");
  expect(await claim(await db.session(), plain)).toEqual(["1", "3"]);
  expect(await claim(db, plain)).toEqual(["4"]);
  expect(await claim(db, plain)).toEqual([]);

  const single = await filled({ max_readers: 1 });
  expect(await claim(await db.session(), single)).toEqual(["1", "3"]);
  expect(await claim(db, single)).toEqual([]);

  const limited = await filled();
  await db.call("set_rate_limit", [limited, 1, "1 hour"]);
  expect([await claim(db, limited), await claim(db, limited)]).toEqual([["1"], []]);

  const guarded = await filled();
  const role = unique("stranger");
  await db.rows(`create role ${role} role current_user`);
  await db.call("grant_send", [guarded, role]);
  await expect(claim(await db.session(`begin; set role ${role}`), guarded)).rejects.toThrow(
    "may not receive",
  );
  await expect(claim(await db.session("begin isolation level repeatable read"), guarded)).rejects.toThrow(
    "not safe at isolation level",
  );
  await db.call("alter_queue", [guarded], { enabled: false });
  await expect(claim(db, guarded)).rejects.toThrow("disabled");
});
