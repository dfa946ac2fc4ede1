import { expect, test } from "vitest";
import { unique } from "../support/lab.js";
import { refused, useKernel } from "./kernel.js";

const db = useKernel();

const FAILURE = { error_code: 50, description: "out of stock" };
const waiting = (handle: string) =>
  db.rows("select from soda.transmission_queue where conversation_handle = $1", handle);

test.each([[{}], [FAILURE], [{ cleanup: true }]])(
  "END-1 ending with %o deletes this side's messages, and sending then fails",
  async (form) => {
    const server = await db.service(["DEFAULT"], { retention: true });
    const { initiator, target } = await db.open(await db.service(), server);
    await db.send(initiator, "unread");
    await db.end(target, form);
    expect(await db.rows("select from soda.message where handle = $1", target)).toEqual([]);
    expect(await db.rows("select from soda.retained_message where handle = $1", target)).toEqual([]);
    await refused(db.send(target, "late"), "cleanup" in form ? "SB014" : "SB030");
  },
);

test.each(["first", "second"])(
  "END-1 ending %s the dialog that parked a group frees the group",
  async (turn) => {
    const { client, server, initiator, target } = await db.dialog();
    const related = await db.open(client, server, { related_conversation: initiator });
    await db.send(target, "poison");
    await db.send(related.target, "innocent");
    await db.hold(client, "poison");
    await db.raiseFloor(client);
    if (turn === "second") await db.end(target);
    await db.end(initiator);
    expect(await db.drain(client)).toEqual(["innocent"]);
  },
);

test("END-2 EndDialog comes behind all that was sent", async () => {
  const { server, initiator } = await db.dialog();
  await db.send(initiator, "1", "2");
  await db.end(initiator);
  for (const next of ["1", "2", "EndDialog"]) expect(await db.take(server, { top: 1 })).toEqual([next]);
});

test("END-3 an error needs a code above 0 and a description of up to 3000 characters", async () => {
  const { client, target } = await db.dialog();
  for (const bad of [
    { error_code: 0, description: "x" },
    { error_code: -1, description: "x" },
    { error_code: 1 },
    { description: "x" },
    { error_code: 1, description: "x".repeat(3001) },
    { ...FAILURE, cleanup: true },
  ])
    await refused(db.end(target, bad), "SB001");
  await db.call("end_conversation", [target, 2147483647, "é".repeat(3000)]);
  expect(await db.take(client)).toEqual(["Error 2147483647"]);
});

test("END-3 an error withdraws what was not transmitted, and keeps it for inspection", async () => {
  const grown = await db.watchRows();
  const server = unique("later");
  const handle = await db.begin(await db.service(), server);
  await db.send(handle, "withdrawn");
  await db.end(handle, FAILURE);
  expect(await db.drain(await db.service(["DEFAULT"], {}, server))).toEqual([]);
  expect(await grown()).toEqual({ discarded_message: 1 });
});

test.each([[{}], [FAILURE]])("END-4 nothing is sent to a side that has ended with %o", async (form) => {
  const grown = await db.watchRows();
  const { initiator, target } = await db.dialog();
  await db.end(target, form);
  await db.end(initiator, FAILURE);
  expect(await grown()).toEqual({});
});

test.each([[{}], [FAILURE]])(
  "END-4 ending with %o before any send only removes the endpoint",
  async (form) => {
    const grown = await db.watchRows();
    await db.end(await db.begin(await db.service(), await db.service()), form);
    expect(await grown()).toEqual({});
  },
);

test("END-5 what the far side had not got across is dropped without an error", async () => {
  const { client, server, initiator, target } = await db.dialog();
  await db.call("alter_queue", [server], { enabled: false });
  await db.send(initiator, "held up");
  expect(await waiting(initiator)).toHaveLength(1);
  await db.end(target);
  await db.call("alter_queue", [server], { enabled: true });
  expect([await waiting(initiator), await db.drain(server), await db.drain(client)]).toEqual([
    [],
    [],
    ["EndDialog"],
  ]);
});

test("END-6 cleanup tells nobody, and the far side finds out when it next sends", async () => {
  const grown = await db.watchRows();
  const { client, initiator, target } = await db.dialog();
  await db.end(target, { cleanup: true });
  expect([await db.state(target), await db.state(initiator), await db.peek(client)]).toEqual([
    undefined,
    "CO",
    [],
  ]);
  await db.send(initiator, "anyone there?");
  expect(await db.take(client)).toEqual(["Error -8462"]);
  await db.end(initiator);
  expect(await grown()).toEqual({ discarded_message: 1 });
});

test("END-6 cleanup removes an endpoint that has ended, and its untransmitted messages", async () => {
  const grown = await db.watchRows();
  const handle = await db.begin(await db.service(), "nobody");
  await db.send(handle, "stuck");
  await db.end(handle);
  expect(await waiting(handle)).toHaveLength(2);
  await db.end(handle, { cleanup: true });
  expect(await grown()).toEqual({});
});

test("END-6: cleaning up every endpoint in the view works, although one side's cleanup closes the other", async () => {
  const [from, to] = [await db.service(), await db.service()];
  const handle = await db.begin(from, to);
  await db.send(handle, "x");
  const far = await db.farOf(handle);
  await db.end(handle);
  for (const side of [far, handle]) await db.end(side, { cleanup: true });
  expect([await db.state(handle), await db.state(far)]).toEqual([undefined, undefined]);
});
