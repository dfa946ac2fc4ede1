import { expect, test } from "vitest";
import { unique } from "../support/lab.js";
import { useKernel } from "./kernel.js";

const db = useKernel();

/** Passes a later message through the queue, and raises the floor as far as it will go. */
async function overtake(queue: string) {
  await db.post(queue, "overtaker", "later");
  expect(await db.drain(queue)).toEqual(["later"]);
  return db.raiseFloor(queue);
}
const lastId = async () => BigInt(await db.value("select last_value from soda.message_id"));

test("the floor passes all that has been received", async () => {
  expect(await overtake(await db.service())).toBe(await lastId());
});

test("the floor rises while senders overlap, though one is always at work", async () => {
  const name = await db.service();
  const [first, second] = [await db.session(), await db.session()];
  await first.post(name, "k", "1");
  const firstId = await lastId();
  await db.raiseFloor(name);
  await second.post(name, "k", "2");
  await first.commit();
  expect(await db.take(name)).toEqual(["1"]);
  expect(await db.raiseFloor(name)).toBe(firstId);
  await second.commit();
  expect(await db.take(name)).toEqual(["2"]);
});

test.each(["begin", "begin isolation level serializable", "begin; savepoint nested"])(
  "a late commit is not stranded: %s",
  async (start) => {
    const { server, initiator } = await db.dialog();
    const sender = await db.session(start);
    await sender.post(server, "k", "post");
    await sender.send(initiator, "send");
    await overtake(server);
    await sender.commit();
    await db.raiseFloor(server);
    expect(await db.drain(server)).toEqual(["post", "send"]);
  },
);

test.each(["before", "after"])(
  "a transaction prepared %s the floor noted it is not stranded",
  async (when) => {
    const [name, id] = [await db.service(), unique("floor")];
    const sender = await db.session();
    await sender.post(name, "k", "prepared");
    if (when === "after") await overtake(name);
    await sender.rows(`prepare transaction '${id}'`);
    await overtake(name);
    await db.rows(`commit prepared '${id}'`);
    expect(await db.take(name)).toEqual(["prepared"]);
    expect(await db.raiseFloor(name)).toBe(await lastId());
  },
);

test("what is sent in the transaction that creates a service is not stranded", async () => {
  const [queue, lodger] = [await db.service(), unique("lodger")];
  await db.send(await db.begin(await db.service(), lodger), "waiting");
  const creator = await db.session();
  await creator.call("create_service", [lodger, queue, ["DEFAULT"]]);
  await creator.post(lodger, "k", "post");
  await overtake(queue);
  await creator.commit();
  expect(await db.drain(queue)).toEqual(["waiting", "post"]);
});

test("a receive that rolls back late is not stranded", async () => {
  const name = await db.service();
  await db.post(name, "k", "taken");
  const receiver = await db.session();
  await receiver.receive(name);
  await overtake(name);
  await receiver.rollback();
  expect(await db.take(name)).toEqual(["taken"]);
});

test.each(["released", "refiled"])("a parked message that is %s late is not stranded", async (how) => {
  const { client, server, initiator, target } = await db.dialog();
  const destination = await db.groupOf((await db.open(client, server)).target);
  await db.send(initiator, "1");
  await db.hold(server, "1");
  expect(await overtake(server)).toBe(await lastId());
  const operator = await db.session();
  if (how === "released") await operator.call("retry", [await db.groupOf(target)]);
  else await operator.move(target, destination);
  await overtake(server);
  await operator.commit();
  await db.send(initiator, "2");
  expect(await db.rolledBack((tx) => tx.take(server))).toEqual(["1", "2"]);
  await db.raiseFloor(server);
  expect(await db.take(server)).toEqual(["1", "2"]);
});

test("a message that is checked late is not stranded", async () => {
  const type = await db.typed({ json_schema: "true" });
  const name = await db.service([type]);
  await db.call("post", [name, "k", type, "1"]);
  await overtake(name);
  const checker = await db.session();
  await checker.rows(
    "select soda.record_checks(array_agg(queue_id), array_agg(id), '{null}') from soda.unchecked_messages(0, 0)",
  );
  await overtake(name);
  await checker.commit();
  expect(await db.take(name)).toEqual(["1"]);
});
