import { expect, test } from "vitest";
import { refused, useKernel } from "./kernel.js";

const db = useKernel();

const levelOf = async (handle: string) => (await db.endpoint(handle))?.priority;

test("PRI-1 a level is 1 to 10, is fixed when the endpoint is created, and stays on its side", async () => {
  const { client, server, initiator } = await db.dialog();
  for (const level of [0, 11, null]) await refused(db.call("create_priority", [client, level]), "SB001");
  await db.call("create_priority", [client, 10], { local_service: client });
  const high = await db.open(client, server);
  await db.call("alter_priority", [client, 1], { local_service: client });
  const low = await db.begin(client, server);
  await db.call("drop_priority", [client]);
  expect(await Promise.all([initiator, high.initiator, high.target, low].map(levelOf))).toEqual([
    5, 10, 5, 1,
  ]);
  await db.send(high.target, "x");
  expect(await db.receive(client)).toMatchObject([{ priority: 10 }]);
});

test("PRI-2 the most specific rule wins, and no two have the same criteria", async () => {
  const contract = await db.typed({});
  const [client, server] = [await db.service(), await db.service([contract])];
  const rules = ["CLR", "CL-", "C-R", "C--", "-LR", "-L-", "--R", "---"];
  const levels = [3, 9, 1, 7, 10, 2, 8, 4];
  for (const [index, rule] of rules.entries()) {
    const criteria = [contract, client, server].map((name, place) => (rule[place] === "-" ? null : name));
    await db.call("create_priority", [rule, levels[index], ...criteria]);
    await refused(db.call("create_priority", ["twin", 5, ...criteria]), "SB002");
  }
  const found = [];
  for (const rule of rules) {
    found.push(await levelOf(await db.begin(client, server, { contract })));
    await db.call("drop_priority", [rule]);
  }
  expect(found).toEqual(levels);
  expect(await levelOf(await db.begin(client, server, { contract }))).toBe(5);
});

test("PRI-3 a group ranks by the highest of its dialogs that have messages", async () => {
  const [client, low, usual, high] = [
    await db.service(),
    await db.service(),
    await db.service(),
    await db.service(),
  ];
  await db.call("create_priority", [low, 2], { remote_service: low });
  await db.call("create_priority", [high, 8], { remote_service: high });
  const slow = await db.open(client, low);
  const fast = await db.open(client, high, { related_conversation: slow.initiator });
  await db.send(slow.target, "low");
  await db.send((await db.open(client, usual)).target, "usual");
  expect(await db.rolledBack((tx) => tx.drain(client))).toEqual(["usual", "low"]);
  await db.send(fast.target, "high");
  expect(await db.drain(client)).toEqual(["high", "low", "usual"]);
});

test("PRI-4 a low level waits as long as a higher one has messages, and a post is always 5", async () => {
  const [client, server] = [await db.service(), await db.service()];
  await db.call("create_priority", [server, 1], { local_service: server });
  await db.send(await db.begin(client, server), "low");
  for (let round = 0; round < 10; round++) {
    await db.post(server, null, "post");
    await db.raiseFloor(server);
    expect(await db.receive(server)).toMatchObject([{ priority: 5, conversation_handle: null }]);
  }
  expect(await db.take(server)).toEqual(["low"]);
});
