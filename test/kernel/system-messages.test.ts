import { expect, test } from "vitest";
import { DIALOG_TIMER, END_DIALOG, ERROR, refused, useKernel } from "./kernel.js";

const db = useKernel();

test("SYS-1 system messages arrive under any contract, and nobody can forge one", async () => {
  const contract = await db.typed({});
  const [client, server] = [await db.service(), await db.service([contract])];
  const ended = await db.open(client, server, { contract });
  const failed = await db.open(client, server, { contract, related_conversation: ended.initiator });
  for (const type of [END_DIALOG, ERROR, DIALOG_TIMER]) {
    await refused(db.call("send", [ended.target, type]), "SB020");
    await refused(db.call("post", [server, "k", type]), "SB020");
  }
  await db.call("begin_conversation_timer", [ended.initiator, "0"]);
  await db.call("fire_timers");
  await db.end(ended.target);
  await db.end(failed.target, { error_code: 1, description: "no" });
  expect(await db.receive(client)).toMatchObject([
    { message_type_name: DIALOG_TIMER, service_contract_name: contract, validation: "E", message_body: null },
    { message_type_name: END_DIALOG, service_contract_name: contract, validation: "E", message_body: null },
    { message_type_name: ERROR, service_contract_name: contract, validation: "X" },
  ]);
});

test("SYS-2 an Error's body is well-formed UTF-8 XML, whatever the description", async () => {
  const { client, target } = await db.dialog();
  await db.end(target, { error_code: 42, description: "a < b & é\u0001\uffff" });
  expect(String((await db.receive(client))[0]?.message_body)).toBe(
    `<Error xmlns="${ERROR}"><Code>42</Code><Description>a &lt; b &amp; é??</Description></Error>`,
  );
});

test("SYS-3 an application's codes are positive, and the broker's are negative", async () => {
  const { client, target } = await db.dialog();
  await db.end(target, { error_code: 8408, description: "mine" });
  await db.send(await db.begin(client, await db.service([])), "unwanted");
  expect(await db.drain(client)).toEqual(["Error 8408", "Error -8408"]);
});

test("SYS-4 DialogTimer comes first, then Error, then the messages they overtook", async () => {
  const { client, initiator, target } = await db.dialog();
  await db.send(target, "1", "2");
  await db.call("begin_conversation_timer", [initiator, "0"]);
  await db.end(target, { error_code: 1, description: "no" });
  await db.call("fire_timers");
  const numbers = await db.rolledBack((tx) =>
    tx.column("select message_sequence_number::int from soda.receive($1)", client),
  );
  expect(numbers).toEqual([-2, -1, 0, 1]);
  for (const next of ["DialogTimer", "Error 1", "1", "2"]) {
    expect(await db.take(client, { top: 1 })).toEqual([next]);
    await db.raiseFloor(client);
  }
});
