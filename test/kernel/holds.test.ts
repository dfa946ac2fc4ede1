import { expect, test } from "vitest";
import { refused, useKernel } from "./kernel.js";

const db = useKernel();

async function parked() {
  const name = await db.service();
  await db.post(name, "k", "poison", "next");
  await db.hold(name, "poison");
  await db.post(name, "k", "late");
  await db.post(name, "other", "free");
  const group = await db.call("group_of_key", [name, "k"]);
  expect(await db.drain(name)).toEqual(["free"]);
  expect(await db.take(name, { conversation_group: group })).toEqual([]);
  await db.raiseFloor(name);
  return { name, group };
}

test("POI-1 a parked group shows why, and retry puts its message first again", async () => {
  const { name, group } = await parked();
  expect(await db.rows("select * from soda.held_groups where queue_name = $1", name)).toMatchObject([
    {
      conversation_group_id: group,
      message_key: "k",
      reason: "parked",
      attempts: 3,
      error: "it broke",
      until: null,
    },
  ]);
  await db.call("retry", [group]);
  expect(await db.column("select attempts from soda.messages where queue_name = $1", name)).toEqual([
    0, 0, 0,
  ]);
  expect(await db.take(name)).toEqual(["poison", "next", "late"]);
  await refused(db.call("retry", [group]), "SB043");
});

test("discard keeps the failed message for inspection, and lets the rest go on", async () => {
  const grown = await db.watchRows();
  const { name, group } = await parked();
  await db.call("discard", [group]);
  expect(await db.take(name)).toEqual(["next", "late"]);
  expect(await db.rows("select * from soda.discarded_messages where queue_name = $1", name)).toMatchObject([
    {
      message_body: Buffer.from("poison"),
      message_key: "k",
      reason: "discarded",
      error: "it broke",
      attempts: 3,
    },
  ]);
  await refused(db.call("discard", [group]), "SB043");
  expect(await db.call("purge_discarded", ["1 hour"])).toBe("0");
  expect(await db.call("purge_discarded")).toBe("1");
  expect(await grown()).toEqual({});
});

test("discarding an Error ends the dialog, which nothing else would", async () => {
  const grown = await db.watchRows();
  const { client, initiator, target } = await db.dialog();
  await db.send(target, "overtaken");
  await db.end(target, { error_code: 1, description: "no" });
  await db.rows(
    `select soda.hold_group($1, conversation_group_id, queuing_order, 'parked', null, 1, 0, 'no handler')
     from soda.messages where queue_name = $1 and message_sequence_number = -1`,
    client,
  );
  await db.call("discard", [await db.groupOf(initiator)]);
  expect(await grown()).toEqual({ discarded_message: 2 });
});

test.each([3, 100])("a group of %i that backs off comes back in order when its time is up", async (size) => {
  const name = await db.service();
  const bodies = Array.from({ length: size }, (_, n) => String(n));
  await db.rows("select soda.post($1, 'k', 'DEFAULT', body) from unnest($2::text[]) body", name, bodies);
  await db.hold(name, "0", "retrying", "0");
  await db.post(name, "other", "free");
  expect(await db.drain(name)).toEqual(["free"]);
  await db.raiseFloor(name);
  await db.call("fire_timers");
  expect(await db.take(name)).toEqual(bodies);
});

test("a group held for outside work gives its message only to the holder of the token", async () => {
  const name = await db.service();
  await db.post(name, "k", "mail", "next");
  const [group, token] = [
    await db.call("group_of_key", [name, "k"]),
    await db.hold(name, "mail", "running", "1 hour"),
  ];
  const resume = (proof: string) =>
    db.column("select convert_from(body, 'UTF8') from soda.resume($1, $2)", group, proof);
  await refused(db.call("discard", [group]), "SB043");
  expect([await db.take(name), await resume(group)]).toEqual([[], []]);
  expect([await resume(token), await resume(token), await db.take(name)]).toEqual([["mail"], [], ["next"]]);
});

test("a claimed message that is put back keeps its place, though the floor has passed it", async () => {
  const name = await db.service();
  await db.post(name, "k", "1", "2", "3");
  await db.transaction(async (tx) => {
    const [claimed] = await tx.rows(
      "select json_agg(m)::text as messages, array_agg(m.body) as bodies from soda.claim($1, 2, false, null) m",
      name,
    );
    await tx.raiseFloor(name);
    await tx.rows("select soda.put_back($1, $2)", claimed?.messages, claimed?.bodies);
  });
  expect(await db.take(name)).toEqual(["1", "2", "3"]);
});

test("a claim can tell that a message was taken before, by a transaction that vanished", async () => {
  const name = await db.service();
  await db.post(name, "k", "1", "2");
  await db.rolledBack((tx) => tx.receive(name, { top: 1 }));
  expect(await db.column("select interrupted from soda.claim($1, 10, false, null)", name)).toEqual([
    true,
    false,
  ]);
});
