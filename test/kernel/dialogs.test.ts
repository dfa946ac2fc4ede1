import { randomUUID } from "node:crypto";
import { expect, test } from "vitest";
import { NO_SUCH_ID, refused, useKernel } from "./kernel.js";

const db = useKernel();

test("DLG-1 every statement rolls back with its transaction", async () => {
  const { client, server, initiator, target } = await db.dialog();
  const other = await db.begin(client, server);
  await db.send(initiator, "kept");
  const endpoints = () => db.rows("select * from soda.conversation_endpoints order by conversation_handle");
  const before = await endpoints();
  await db.rolledBack(async (tx) => {
    await tx.send(await tx.begin(client, server), "lost");
    await tx.send(initiator, "lost");
    await tx.receive(server);
    await tx.move(initiator, await tx.groupOf(other));
    await tx.call("begin_conversation_timer", [other, "1 hour"]);
    await tx.end(target);
  });
  expect(await endpoints()).toEqual(before);
  expect([await db.drain(server), await db.drain(client)]).toEqual([["kept"], []]);
});

test("DLG-1 each direction delivers once and in order", async () => {
  const { client, server, initiator, target } = await db.dialog();
  for (const n of [1, 2, 3]) {
    await db.send(initiator, `ask ${n}`);
    await db.send(target, `answer ${n}`);
  }
  expect(await db.drain(server)).toEqual(["ask 1", "ask 2", "ask 3"]);
  expect(await db.drain(client)).toEqual(["answer 1", "answer 2", "answer 3"]);
});

test("DLG-2 beginning creates only the initiator, and does not check the target", async () => {
  const [client, server] = [await db.service(), await db.service()];
  await refused(db.begin("nobody", server), "SB010");
  await refused(db.begin(client, server, { contract: "Missing" }), "SB012");
  expect(await db.state(await db.begin(client, "nobody"))).toBe("SO");
  const handle = await db.value(`select soda.begin_dialog('${client}', '${server}', 'DEFAULT')`);
  expect([await db.farOf(handle), await db.peek(server)]).toEqual([undefined, []]);
  await db.send(handle, "first");
  expect(await db.receive(server)).toMatchObject([{ conversation_handle: await db.farOf(handle) }]);
});

test("DLG-3 the sides share an id, and each has its own handle, group, timer and priority", async () => {
  const [client, server] = [await db.service(), await db.service()];
  await db.call("create_priority", [client, 8], { local_service: client });
  const { initiator, target } = await db.open(client, server);
  await db.call("begin_conversation_timer", [initiator, "1 hour"]);
  const own = await db.endpoint(initiator);
  expect(own).toMatchObject({
    is_initiator: true,
    far_service: server,
    priority: 8,
    dialog_timer: expect.any(Date),
  });
  expect(await db.endpoint(target)).toMatchObject({
    conversation_id: own?.conversation_id,
    is_initiator: false,
    far_service: client,
    priority: 5,
    dialog_timer: null,
  });
  expect(new Set([initiator, target, await db.groupOf(initiator), await db.groupOf(target)]).size).toBe(4);
});

test("DLG-4 a dialog gets a new group unless it is related", async () => {
  const { client, server, initiator } = await db.dialog();
  const [group, chosen] = [await db.groupOf(initiator), randomUUID()];
  const groupWith = async (named = {}) => db.groupOf(await db.begin(client, server, named));
  expect(await groupWith()).not.toBe(group);
  expect(await groupWith({ related_conversation: initiator })).toBe(group);
  expect(await groupWith({ related_group: group })).toBe(group);
  expect(await groupWith({ related_group: chosen })).toBe(chosen);
  await refused(groupWith({ related_conversation: NO_SUCH_ID }), "SB014");
  await refused(groupWith({ related_conversation: initiator, related_group: group }), "SB001");
  await refused(db.begin(server, client, { related_group: group }), "SB031");
});

test("DLG-5 the broker never ends an endpoint, even after an error or expiry", async () => {
  const { client, server, initiator, target } = await db.dialog();
  await db.end(target, { error_code: 1, description: "no" });
  const expired = await db.begin(client, server, { lifetime: "1 microsecond" });
  await db.call("fire_timers");
  expect(await db.drain(client)).toEqual(["Error 1", "Error -8489"]);
  await db.call("upkeep", [null]);
  for (const handle of [initiator, expired]) {
    expect(await db.state(handle)).toBe("ER");
    await db.end(handle);
    expect(await db.state(handle)).toBeUndefined();
  }
});

test("DLG-6 an endpoint goes from SO to CO, then to DO or DI, and sends only in the first two", async () => {
  const [client, server] = [await db.service(), await db.service()];
  const initiator = await db.begin(client, server);
  expect(await db.endpoint(initiator)).toMatchObject({ state: "SO", state_desc: "STARTED_OUTBOUND" });
  await db.send(initiator, "1");
  const target = await db.farOf(initiator);
  for (const handle of [initiator, target])
    expect(await db.endpoint(handle)).toMatchObject({ state: "CO", state_desc: "CONVERSING" });
  await db.end(initiator);
  expect(await db.endpoint(initiator)).toMatchObject({ state: "DO", state_desc: "DISCONNECTED_OUTBOUND" });
  expect(await db.endpoint(target)).toMatchObject({ state: "DI", state_desc: "DISCONNECTED_INBOUND" });
  for (const handle of [initiator, target]) await refused(db.send(handle, "late"), "SB030");
  await refused(db.end(initiator), "SB030");
  expect(await db.take(server)).toEqual(["1", "EndDialog"]);
});

test("DLG-6 in ER an endpoint receives but does not send", async () => {
  const { client, initiator, target } = await db.dialog();
  await db.send(target, "before");
  await db.end(target, { error_code: 7, description: "no" });
  expect(await db.endpoint(initiator)).toMatchObject({ state: "ER", state_desc: "ERROR" });
  await refused(db.send(initiator, "late"), "SB030");
  expect(await db.take(client)).toEqual(["Error 7", "before"]);
});

test.each([
  ["initiator", "deferred"],
  ["target", "deferred"],
  ["initiator", "immediate"],
  ["target", "immediate"],
])("DLG-7 a closed dialog leaves no rows: the %s ends first, constraints %s", async (first, mode) => {
  const grown = await db.watchRows();
  const { initiator, target } = await db.dialog();
  await db.send(initiator, "unread");
  await db.send(target, "unread");
  for (const handle of first === "initiator" ? [initiator, target] : [target, initiator]) {
    await db.transaction(async (tx) => {
      await tx.rows(`set constraints all ${mode}`);
      await tx.end(handle);
    });
  }
  expect(await grown()).toEqual({});
  await refused(db.send(initiator, "late"), "SB014");
});

test("SET CONSTRAINTS tidies no group of many before the commit, which still does", async () => {
  const service = await db.service();
  const groups = `unnest('{${[1, 2, 3].map(() => randomUUID())}}'::uuid[]) g`;
  const count = `select count(*)::int as n from soda.conversation_group, ${groups} where id = g`;
  const early = `select soda.set_group_state('${service}', g, '7') from ${groups};
    set constraints all immediate; set constraints all immediate;`;
  await db.transaction(async (tx) => {
    for (const statement of early.split(";")) await tx.rows(statement);
    expect(await tx.rows(count)).toEqual([{ n: 3 }]);
  });
  expect(await db.rows(count)).toEqual([{ n: 0 }]);
  await db.rows(`do $$ begin ${early.replace("select", "perform")} end $$`);
  expect(await db.rows(count)).toEqual([{ n: 0 }]);
});

test("a group finds its open dialogs by name or by contract", async () => {
  const { client, server, initiator } = await db.dialog();
  const group = await db.groupOf(initiator);
  expect(await db.call("find_dialog", [group], { contract: "DEFAULT" })).toBe(initiator);
  const stock = await db.begin(client, server, { related_group: group, name: "stock" });
  await refused(db.begin(client, server, { related_group: group, name: "stock" }), "SB002");
  await refused(db.call("find_dialog", [group], { contract: "DEFAULT" }), "SB033");
  expect(await db.call("find_dialog", [group, "stock"])).toBe(stock);
  await db.end(stock);
  await refused(db.call("find_dialog", [group, "stock"]), "SB014");
});
