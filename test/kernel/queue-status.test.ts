import { expect, test } from "vitest";
import { refused, useKernel } from "./kernel.js";

const db = useKernel();

const isEnabled = (queue: string) => db.value("select enabled from soda.queues where name = $1", queue);
const retained = (queue: string) =>
  db.column(
    `select status || ' ' || convert_from(message_body, 'UTF8') from soda.retained_messages
     where queue_name = $1 order by queuing_order`,
    queue,
  );

async function rollBack(times: number, ...queues: string[]) {
  for (let n = 0; n < times; n++) {
    await db.rolledBack(async (tx) => {
      for (const queue of queues) await tx.receive(queue);
    });
  }
}

async function poisonable() {
  const name = await db.service(["DEFAULT"], { disable_on_poison: true });
  await db.post(name, null, "1", "2", "3");
  return name;
}

test("POI-1 with disable_on_poison, five rollbacks turn off every queue received from", async () => {
  const queues = [await poisonable(), await poisonable()];
  await rollBack(5, ...queues);
  for (const queue of queues) {
    expect(await isEnabled(queue)).toBe(false);
    await refused(db.receive(queue), "SB040");
    await db.call("alter_queue", [queue], { enabled: true });
    expect(await db.drain(queue)).toEqual(["1", "2", "3"]);
  }
});

test("POI-2 by default a queue is never disabled", async () => {
  const name = await db.service();
  await db.post(name, "k", "x");
  await rollBack(10, name);
  expect(await db.take(name)).toEqual(["x"]);
});

test("POI-3 the count is per queue, and a committed receive resets it", async () => {
  const [name, other] = [await poisonable(), await poisonable()];
  await rollBack(4, name);
  await rollBack(4, other);
  await db.receive(name);
  await rollBack(4, name);
  expect([await isEnabled(name), await isEnabled(other)]).toEqual([true, true]);
  await rollBack(1, name);
  expect([await isEnabled(name), await isEnabled(other)]).toEqual([false, true]);
});

test("POI-3 empty receives and savepoints do not count", async () => {
  const name = await db.service(["DEFAULT"], { disable_on_poison: true });
  await rollBack(6, name);
  await db.post(name, "k", "x");
  await db.transaction(async (tx) => {
    await tx.rows("savepoint attempt");
    for (let n = 0; n < 6; n++) {
      await tx.receive(name);
      await tx.rows("rollback to attempt");
    }
  });
  expect(await db.take(name)).toEqual(["x"]);
});

test("QST-1 a queue that is off refuses receivers, and what is sent to it waits with that reason", async () => {
  const { server, initiator } = await db.dialog();
  const waiting = () => db.rows("select * from soda.transmission_queue where to_service_name = $1", server);
  await db.send(initiator, "before");
  await db.call("alter_queue", [server], { enabled: false });
  await db.send(initiator, "during");
  await refused(db.receive(server), "SB040");
  await refused(db.call("get_conversation_group", [server]), "SB040");
  expect(await waiting()).toMatchObject([
    {
      conversation_handle: initiator,
      message_body: Buffer.from("during"),
      transmission_status: `Queue "${server}" is disabled.`,
    },
  ]);
  await db.call("alter_queue", [server, true]);
  expect([await waiting(), await db.take(server)]).toEqual([[], ["before", "during"]]);
});

test("RET-1 retention keeps what a side received and sent until it ends", async () => {
  const [client, server] = [await db.service(), await db.service(["DEFAULT"], { retention: true })];
  const { initiator, target } = await db.open(client, server);
  await db.send(target, "reply");
  await db.send(initiator, "unread");
  await db.end(initiator);
  expect([await retained(server), await retained(client)]).toEqual([["0 hello", "3 reply"], []]);
  expect(await db.drain(server)).toEqual(["unread", "EndDialog"]);
  await db.end(target);
  expect(await db.rows("select from soda.retained_message")).toEqual([]);
});
