import { expect, test } from "vitest";
import { eventually } from "../support/lab.js";
import { refused, useKernel } from "./kernel.js";

const db = useKernel();

const setTimer = (handle: string, timeout: string | null) =>
  db.call("begin_conversation_timer", [handle, timeout]);

test("TMR-1 a lifetime is above zero and up to 2147483647 seconds, and both sides share it", async () => {
  const { client, server, initiator, target } = await db.dialog({ lifetime: "2147483647 seconds" });
  for (const lifetime of ["0", "-1 second", "2147483648 seconds"])
    await refused(db.begin(client, server, { lifetime }), "SB001");
  expect((await db.endpoint(initiator))?.lifetime).toBeInstanceOf(Date);
  expect((await db.endpoint(target))?.lifetime).toEqual((await db.endpoint(initiator))?.lifetime);
  expect(await db.endpoint(await db.begin(client, server))).toMatchObject({ lifetime: null });
});

/** Brings the end of a lifetime forward, so that no test has to beat a clock. */
const expire = (...handles: string[]) =>
  db.rows("update soda.endpoint set expires_at = now() where handle = any($1)", handles);

test("TMR-1 on expiry each side gets its own Error, once, and accepts no more", async () => {
  const { client, server, initiator, target } = await db.dialog({ lifetime: "1 hour" });
  await expire(initiator, target);
  for (const handle of [initiator, target]) await refused(db.send(handle, "late"), "SB030");
  await db.begin(client, server, { lifetime: "20 ms" });
  await db.host();
  await eventually(() => db.peek(client)).toEqual(["Error -8489", "Error -8489"]);
  await db.call("fire_timers");
  expect(await db.drain(server)).toEqual(["Error -8489"]);
  expect(await db.drain(client)).toHaveLength(2);
});

test("TMR-1 a dialog whose far side has ended does not expire", async () => {
  const grown = await db.watchRows();
  const { client, initiator, target } = await db.dialog({ lifetime: "1 hour" });
  await db.send(target, "answer");
  await db.end(target);
  await expire(initiator, target);
  await db.call("fire_timers");
  expect([await db.state(initiator), await db.take(client)]).toEqual(["DI", ["answer", "EndDialog"]]);
  await db.end(initiator);
  expect(await grown()).toEqual({});
});

test("TMR-1 messages that expire on the way are kept as undeliverable", async () => {
  const grown = await db.watchRows();
  const handle = await db.begin(await db.service(), "nobody", { lifetime: "1 hour" });
  await db.send(handle, "stuck");
  await db.end(handle);
  await expire(handle);
  await db.call("fire_timers");
  expect(await grown()).toEqual({ discarded_message: 1 });
});

test("TMR-2 an endpoint has one timer, which fires once, locally, and leaves the dialog open", async () => {
  const { client, server, initiator, target } = await db.dialog();
  await setTimer(target, "0");
  await setTimer(target, "1 hour");
  await setTimer(initiator, "1 hour");
  await setTimer(initiator, "20 ms");
  await db.host();
  await eventually(() => db.peek(client)).toEqual(["DialogTimer"]);
  await db.call("fire_timers");
  expect([await db.drain(client), await db.drain(server)]).toEqual([["DialogTimer"], []]);
  expect(await db.endpoint(initiator)).toMatchObject({ state: "CO", dialog_timer: null });
});

test("TMR-2 ending a dialog cancels its timer", async () => {
  const { initiator } = await db.dialog();
  await setTimer(initiator, "0");
  await db.end(initiator);
  await db.call("fire_timers");
  expect(await db.rows("select from soda.message where handle = $1", initiator)).toEqual([]);
});

test("TMR-3 a timer cannot outlast the lifetime, or be set on a closed dialog", async () => {
  const { initiator, target } = await db.dialog({ lifetime: "1 hour" });
  await refused(setTimer(initiator, "2 hours"), "SB032");
  for (const timeout of [null, "-1 second"]) await refused(setTimer(initiator, timeout), "SB001");
  await db.end(initiator);
  for (const handle of [initiator, target]) await refused(setTimer(handle, "1 second"), "SB030");
});

test("a group's timer outlives its dialogs, and keeps the state until it is received", async () => {
  const grown = await db.watchRows();
  const { client, initiator, target } = await db.dialog();
  const group = await db.groupOf(initiator);
  await db.call("set_group_state", [client, group, '{"step": 1}']);
  await db.call("set_group_timer", [client, group, "deadline", "0"]);
  await db.end(initiator);
  await db.end(target);
  expect(
    await db.column("select name from soda.group_timers where conversation_group_id = $1", group),
  ).toEqual(["deadline"]);
  await db.call("fire_timers");
  await db.transaction(async (tx) => {
    expect(await tx.receive(client)).toMatchObject([
      { message_type_name: "soda/GroupTimer", message_body: Buffer.from("deadline") },
    ]);
    expect(await tx.call("group_state", [group])).toEqual({ step: 1 });
  });
  expect(await grown()).toEqual({});
});

test("setting or clearing a group's timer withdraws one that has fired, even if it parked the group", async () => {
  const grown = await db.watchRows();
  const name = await db.service();
  const group = await db.call("group_of_key", [name, "k"]);
  const set = (timer: string, timeout: string | null) =>
    db.call("set_group_timer", [name, group, timer, timeout], { key: "k" });
  for (const timer of ["cleared", "postponed", "kept"]) await set(timer, "0");
  await db.call("fire_timers");
  await db.hold(name, "postponed");
  await set("cleared", null);
  await set("postponed", "1 hour");
  expect(await db.receive(name)).toMatchObject([{ message_key: "k", message_body: Buffer.from("kept") }]);
  await set("postponed", null);
  expect(await grown()).toEqual({});
});
