import { expect, test } from "vitest";
import { unique } from "../support/lab.js";
import { refused, useKernel } from "./kernel.js";

const db = useKernel();

const FAILURE = { error_code: 1, description: "no" };
const SERIALIZATION_FAILURE = { code: "40001" };
const oldSnapshot = () => db.session("begin isolation level repeatable read; select 1");

test.each(["sender", "ender"])("a send races with the far END, and the %s commits first", async (first) => {
  const grown = await db.watchRows();
  const { client, server, initiator, target } = await db.dialog();
  const [sender, ender] = [await db.session(), await db.session()];
  await sender.send(initiator, "too late");
  await ender.end(target);
  for (const session of first === "sender" ? [sender, ender] : [ender, sender]) await session.commit();
  await db.post(server, "k", "behind");
  expect(await db.peek(server)).toEqual(["behind"]);
  expect([await db.take(server), await db.take(client)]).toEqual([["behind"], ["EndDialog"]]);
  await db.end(initiator);
  expect(await grown()).toEqual({});
});

test.each(["any", "conversation", "conversation_group", "polling", "batch"])(
  "a send races with a move, and keeps its place for a receiver of kind %s",
  async (kind) => {
    const { client, server, initiator, target } = await db.dialog();
    const group = await db.groupOf((await db.open(client, server)).target);
    await db.send(initiator, "1");
    const sender = await db.session();
    await sender.send(initiator, "2");
    await db.move(target, group);
    expect(await db.take(server)).toEqual(["1"]);
    await db.raiseFloor(server);
    await sender.commit();
    if (kind !== "polling") await db.send(initiator, "3");
    await db.raiseFloor(server);

    const named = {
      conversation: { conversation: target },
      conversation_group: { conversation_group: group },
      polling: { conversation_group: group, timeout: "0" },
    }[kind];
    const batch = () =>
      db.rows(
        "select body as message_body, group_id as conversation_group_id from soda.claim($1, 9, true, null)",
        server,
      );
    const received =
      kind === "batch" ? [...(await batch()), ...(await batch())] : await db.receive(server, named);
    expect(received).toMatchObject(
      (kind === "polling" ? ["2"] : ["2", "3"]).map((body) => ({
        message_body: Buffer.from(body),
        conversation_group_id: group,
      })),
    );
  },
);

test("a message filed under a dialog's old group is not given out while the new group is held", async () => {
  const { client, server, initiator, target } = await db.dialog();
  const other = await db.open(client, server);
  const [sender, holder] = [await db.session(), await db.session()];
  await sender.send(initiator, "stray");
  await db.move(target, await db.groupOf(other.target));
  await sender.commit();
  await holder.send(other.target, "x");
  expect(await db.take(server)).toEqual([]);
  await holder.commit();
  expect(await db.take(server)).toEqual(["stray"]);
});

test("a send races with a move out of a parked group, and is not parked with it", async () => {
  const { client, server, initiator, target } = await db.dialog();
  const leaver = await db.open(client, server, { related_conversation: initiator });
  const destination = await db.groupOf(await db.begin(client, server));
  await db.send(target, "poison");
  await db.hold(client, "poison");
  const mover = await db.session();
  await mover.move(leaver.initiator, destination);
  await db.send(leaver.target, "1");
  expect(await db.take(client)).toEqual([]);
  await mover.commit();
  await db.raiseFloor(client);
  await db.send(leaver.target, "2");
  expect(await db.drain(client)).toEqual(["1", "2"]);
});

test.each([
  ["a receive", {}],
  ["a receive", FAILURE],
  ["a host", {}],
  ["a host", { cleanup: true }],
])("two simultaneous ENDs leave no rows after %s, the second with %o", async (janitor, form) => {
  const grown = await db.watchRows();
  const { client, server, initiator, target } = await db.dialog();
  const [first, second] = [await db.session(), await db.session()];
  await first.end(initiator);
  await second.end(target, form);
  await first.commit();
  await second.commit();
  expect([await db.state(initiator), await db.state(target)]).toEqual([undefined, undefined]);
  expect([await db.peek(client), await db.peek(server)]).toEqual([[], []]);
  if (janitor === "a host") await db.call("upkeep", [null]);
  else expect(await db.take(server)).toEqual([]);
  expect(await grown()).toEqual({});
});

test.each(["send", "receive", "upkeep"])(
  "a send races with create_service, and the next %s delivers it",
  async (trigger) => {
    const server = unique("later");
    const handle = await db.begin(await db.service(), server);
    await db.send(handle, "1");
    const sender = await db.session();
    await sender.send(handle, "2");
    await db.service(["DEFAULT"], {}, server);
    await sender.commit();
    if (trigger === "send") await db.send(handle, "3");
    if (trigger === "upkeep") await db.call("upkeep", [null]);
    expect(await (trigger === "receive" ? db.take(server) : db.peek(server))).toEqual(
      trigger === "send" ? ["1", "2", "3"] : ["1", "2"],
    );
  },
);

test("a send waits for the create_service that is delivering its dialog, and follows on", async () => {
  const [queue, server] = [await db.service(), unique("later")];
  const handle = await db.begin(await db.service(), server);
  await db.send(handle, "1");
  const [creator, sender] = [await db.session(), await db.session(null)];
  await creator.call("create_service", [server, queue, ["DEFAULT"]]);
  const sending = sender.send(handle, "2");
  await sender.untilBlocked();
  await creator.commit();
  await sending;
  expect(await db.take(queue)).toEqual(["1", "2"]);
});

test("moving a service waits for its senders, holds off new ones, and keeps their order", async () => {
  const { server, initiator } = await db.dialog();
  const home = await db.service();
  const [early, mover, late] = [await db.session(), await db.session(), await db.session(null)];
  await early.post(server, "k", "1");
  await early.send(initiator, "dialog");
  const moving = mover.call("alter_service", [server, home]);
  await mover.untilBlocked();
  await early.commit();
  await moving;
  const posting = late.post(server, "k", "2");
  await late.untilBlocked();
  await db.raiseFloor(home);
  await mover.commit();
  await posting;
  expect([await db.drain(server), await db.drain(home)]).toEqual([[], ["1", "2", "dialog"]]);
});

test("dropping a service waits for a first send, and errors that dialog", async () => {
  const grown = await db.watchRows();
  const [client, server] = [await db.service(), await db.service()];
  const [sender, dropper] = [await db.session(), await db.session(null)];
  const handle = await sender.begin(client, server);
  await sender.send(handle, "x");
  const dropping = dropper.call("drop_service", [server]);
  await dropper.untilBlocked();
  await sender.commit();
  await dropping;
  expect(await db.take(client)).toEqual(["Error -8470"]);
  await db.end(handle);
  expect(await grown()).toEqual({});
});

test("a send, a post and an END that wait for drop_service leave nothing behind", async () => {
  const grown = await db.watchRows();
  const { client, server, initiator } = await db.dialog();
  const other = await db.open(client, server);
  const dropper = await db.session();
  const [sender, poster, ender] = [await db.session(null), await db.session(null), await db.session(null)];
  await dropper.call("drop_service", [server]);
  const waiting = Promise.all([
    sender.send(initiator, "x"),
    refused(poster.post(server, "k", "x"), "SB010"),
    ender.end(other.initiator, FAILURE),
  ]);
  for (const session of [sender, poster, ender]) await session.untilBlocked();
  await dropper.commit();
  await waiting;
  expect(await db.drain(client)).toEqual(["Error -8470"]);
  await db.end(initiator);
  await db.call("upkeep", [null]);
  expect(await grown()).toEqual({});
});

test("a group timer that races with drop_service goes, and other timers still fire", async () => {
  const client = await db.service();
  const handle = await db.begin(client, client);
  const grown = await db.watchRows();
  const name = await db.service();
  const setter = await db.session();
  await setter.rows("select soda.set_group_timer($1, soda.group_of_key($1, 'k'), 't', '0', 'k')", name);
  await db.call("drop_service", [name]);
  await setter.commit();
  await db.call("begin_conversation_timer", [handle, "0"]);
  await (await db.session(null)).call("fire_timers");
  expect(await db.take(client)).toEqual(["DialogTimer"]);
  expect(await grown()).toEqual({});
});

test("an old snapshot cannot send on a dialog that has since opened, sent or ended", async () => {
  const [client, server] = [await db.service(), unique("later")];
  const handle = await db.begin(client, server, { key: "k" });
  await db.send(handle, "1");
  for (const change of [
    () => db.service(["DEFAULT"], {}, server),
    () => db.send(handle, "2"),
    () => db.end(handle, FAILURE),
  ]) {
    const stale = await oldSnapshot();
    await change();
    await expect(stale.send(handle, "stale")).rejects.toMatchObject(SERIALIZATION_FAILURE);
  }
  expect(await db.drain(server)).toEqual(["Error 1", "1", "2"]);
});

test("an old snapshot cannot post to the queue that a service has left", async () => {
  const [name, home] = [await db.service(), await db.service()];
  const stale = await oldSnapshot();
  await db.call("alter_service", [name, home]);
  await expect(stale.post(name, "k", "x")).rejects.toMatchObject(SERIALIZATION_FAILURE);
});

test.each(["begun", "moved", "timer"])(
  "an old snapshot cannot remove a group that has gained a member since (%s)",
  async (kind) => {
    const { client, server, initiator } = await db.dialog();
    const [group, other] = [await db.groupOf(initiator), await db.begin(client, server)];
    const stale = await oldSnapshot();
    if (kind === "begun") await db.begin(client, server, { related_group: group });
    if (kind === "moved") await db.move(other, group);
    if (kind === "timer") await db.call("set_group_timer", [client, group, "t", "1 hour"]);
    await expect(stale.end(initiator)).rejects.toMatchObject(SERIALIZATION_FAILURE);
  },
);

test("an old snapshot, which could miss messages, may not release a group or move anything", async () => {
  const { server, initiator, target } = await db.dialog();
  const group = await db.groupOf(target);
  await db.send(initiator, "poison");
  await db.hold(server, "poison");
  await refused((await oldSnapshot()).call("retry", [group]), "SB041");
  await refused((await oldSnapshot()).move(target, group), "SB041");
  await refused((await oldSnapshot()).call("alter_service", [server, server]), "SB041");
});

test("of two sessions that create one name, the second is told that it exists", async () => {
  const name = unique("queue");
  const [first, second] = [await db.session(), await db.session()];
  await first.call("create_queue", [name]);
  const losing = refused(second.call("create_queue", [name]), "SB002");
  await second.untilBlocked();
  await first.commit();
  await losing;
});

test.each([
  ["upkeep", "drop_queue($1)", "select soda.upkeep(null), $1::text"],
  ["a look at the queues", "drop_queue($1)", "select enabled from soda.queues where name = $1"],
  ["a receive", "alter_queue($1, disable_on_poison => false)", "select from soda.receive($1)"],
])("%s outlives a rollback counter that is dropped under it", async (_, change, sql) => {
  const name = await db.service(["DEFAULT"], { disable_on_poison: true });
  await db.post(name, "k", "x");
  if (change.startsWith("drop")) await db.call("drop_service", [name]);
  const [dropper, reader] = [await db.session(), await db.session(null)];
  await dropper.rows(`select soda.${change}`, name);
  const read = reader.rows(sql, name);
  await reader.untilBlocked();
  await dropper.commit();
  expect(await read).toHaveLength(1);
});
