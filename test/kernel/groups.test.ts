import { expect, test } from "vitest";
import { NO_SUCH_ID, refused, useKernel } from "./kernel.js";

const db = useKernel();

test("GRP-3 rolling back to a savepoint returns the messages", async () => {
  const { server, initiator } = await db.dialog();
  await db.send(initiator, "1", "2", "3");
  await db.transaction(async (tx) => {
    expect(await tx.take(server, { top: 1 })).toEqual(["1"]);
    await tx.rows("savepoint attempt");
    expect(await tx.take(server)).toEqual(["2", "3"]);
    await tx.raiseFloor(server);
    await tx.rows("rollback to attempt");
    expect(await tx.take(server, { top: 1 })).toEqual(["2"]);
  });
  expect(await db.drain(server)).toEqual(["3"]);
});

test("GRP-4 get_conversation_group picks as receive does, and removes nothing", async () => {
  const { server, initiator, target } = await db.dialog();
  expect(await db.call("get_conversation_group", [server])).toBeNull();
  await db.send(initiator, "1");
  await db.post(server, "k", "2");
  await db.transaction(async (tx) => {
    const group = await tx.call("get_conversation_group", [server]);
    expect(group).toBe(await tx.groupOf(target));
    expect(await tx.call("current_group")).toBe(group);
    expect(await tx.take(server, { conversation_group: group })).toEqual(["1"]);
    expect(await tx.call("get_conversation_group", [server], { timeout: "1 second" })).toBe(
      await tx.call("group_of_key", [server, "k"]),
    );
  });
  expect(await db.peek(server)).toEqual(["2"]);
});

test("GRP-5 a move takes the queued messages along, and the emptied group goes", async () => {
  const { client, server, initiator, target } = await db.dialog();
  const other = await db.open(client, server);
  const [from, to] = [await db.groupOf(target), await db.groupOf(other.target)];
  await db.send(initiator, "before");
  await db.send(other.initiator, "resident");
  await db.move(target, to);
  await db.send(initiator, "after");
  expect(await db.take(server, { conversation_group: to })).toEqual(["before", "after", "resident"]);
  await refused(db.move(target, from), "SB015");
});

test("GRP-5 the destination must exist and have the same service", async () => {
  const { client, server, initiator, target } = await db.dialog();
  await refused(db.move(target, NO_SUCH_ID), "SB015");
  await refused(db.move(NO_SUCH_ID, await db.groupOf(target)), "SB014");
  await refused(db.move(target, await db.groupOf(initiator)), "SB031");
  await db.end(initiator);
  await refused(db.move(initiator, await db.groupOf(await db.begin(client, server))), "SB030");
});

test("GRP-5 a dialog that leaves a parked group is free again", async () => {
  const { client, server, initiator, target } = await db.dialog();
  const related = await db.open(client, server, { related_conversation: initiator });
  await db.send(target, "poison");
  await db.send(related.target, "1", "2");
  await db.hold(client, "poison");
  await db.raiseFloor(client);
  await db.move(related.initiator, await db.groupOf(await db.begin(client, server)));
  expect(await db.drain(client)).toEqual(["1", "2"]);
});

test("a group's state lasts while it has a dialog, even one begun after the last ended", async () => {
  const { client, server, initiator } = await db.dialog();
  const group = await db.groupOf(initiator);
  await db.call("set_group_state", [client, group, '{"step": 1}']);
  await refused(db.call("set_group_state", [server, group, "{}"]), "SB031");
  const next = await db.transaction(async (tx) => {
    await tx.end(initiator);
    return tx.begin(client, server, { related_group: group });
  });
  expect(await db.call("group_state", [group])).toEqual({ step: 1 });
  await db.end(next);
  expect(await db.call("group_state", [group])).toBeNull();
});

test("a key's state lasts until it is cleared, whether or not the key is spelled out", async () => {
  const grown = await db.watchRows();
  const name = await db.service();
  const [received, named] = [
    await db.call("group_of_key", [name, "a"]),
    await db.call("group_of_key", [name, "b"]),
  ];
  await db.post(name, "a", "x");
  await db.transaction(async (tx) => {
    await tx.receive(name);
    await tx.rows("select soda.set_group_state($1, soda.current_group(), '1')", name);
  });
  await db.call("set_group_state", [name, named, "2"]);
  expect(
    await db.rows(
      "select message_key, state from soda.conversation_groups where service_name = $1 order by state",
      name,
    ),
  ).toMatchObject([{ message_key: "a", state: 1 }, { state: 2 }]);
  for (const group of [received, named]) await db.call("set_group_state", [name, group, null]);
  expect(await grown()).toEqual({});
});

test("the state of a post with no key goes with its transaction", async () => {
  const grown = await db.watchRows();
  const name = await db.service();
  await db.post(name, null, "x");
  await db.rows("select soda.set_group_state($1, conversation_group_id, '1') from soda.receive($1)", name);
  expect(await grown()).toEqual({});
});
