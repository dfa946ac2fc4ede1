import { expect, test } from "vitest";
import { eventually } from "../support/lab.js";
import { refused, useKernel } from "./kernel.js";

const db = useKernel();

const EVENTS = "http://schemas.microsoft.com/SQL/Notifications/PostEventNotification";
const upkeep = () => db.call("upkeep", [null]);
const notification = (name: string) =>
  db.rows("select * from soda.event_notifications where name = $1", name);

/** A watched queue, a notification of the same name, and the service that gets it. */
async function watch(event: string) {
  const queue = await db.service(["DEFAULT"], { disable_on_poison: true });
  const listener = await db.service([EVENTS]);
  await db.call("create_event_notification", [queue, queue, [event], listener]);
  return { queue, listener };
}

test("EVT-1 a notification takes the two queue events, and a service that offers the contract", async () => {
  const { queue, listener } = await watch("queue_activation");
  const create = (...args: unknown[]) => db.call("create_event_notification", ["other", queue, ...args]);
  for (const events of [["CREATE_TABLE"], [], null]) await refused(create(events, listener), "SB001");
  await refused(create(["QUEUE_ACTIVATION"], queue), "SB020");
  await refused(db.call("drop_event_notification", ["other"]), "SB005");
  expect(await notification(queue)).toEqual([
    { name: queue, queue_name: queue, events: ["QUEUE_ACTIVATION"], service_name: listener },
  ]);
  await db.post(queue, "k", "x");
  await db.host();
  await eventually(() => db.receive(listener)).toMatchObject([
    {
      service_contract_name: EVENTS,
      message_type_name: "http://schemas.microsoft.com/SQL/Notifications/EventNotification",
    },
  ]);
});

test("EVT-2 the body is an EVENT_INSTANCE, here for a queue that POI-1 turned off", async () => {
  const { queue, listener } = await watch("BROKER_QUEUE_DISABLED");
  await db.post(queue, "k", "poison");
  for (let n = 0; n < 5; n++) await db.rolledBack((tx) => tx.receive(queue));
  await upkeep();
  await upkeep();
  const [body = "", ...more] = await db.drain(listener);
  expect(more).toEqual([]);
  expect(body).toMatch(/^<EVENT_INSTANCE>.*<\/EVENT_INSTANCE>$/);
  expect(
    Object.fromEntries([...body.matchAll(/<(\w+)>([^<]*)<\/\1>/g)].map((match) => match.slice(1))),
  ).toEqual({
    EventType: "BROKER_QUEUE_DISABLED",
    PostTime: expect.stringMatching(/^\d{4}-\d\d-\d\dT/),
    SPID: expect.stringMatching(/^\d+$/),
    ServerName: expect.any(String),
    LoginName: await db.value("select session_user"),
    UserName: await db.value("select current_user"),
    DatabaseName: await db.value("select current_database()"),
    SchemaName: "soda",
    ObjectName: queue,
    ObjectType: "QUEUE",
  });
});

test("EVT-3 QUEUE_ACTIVATION comes once, and again only after a receive or a minute", async () => {
  const { queue, listener } = await watch("QUEUE_ACTIVATION");
  const events = async () => {
    await upkeep();
    return (await db.drain(listener)).length;
  };
  expect(await events()).toBe(0);
  await db.post(queue, null, "1", "2");
  expect([await events(), await events()]).toEqual([1, 0]);
  await db.receive(queue);
  expect([await events(), await events()]).toEqual([1, 0]);
  await db.rows("update soda.queue_monitor set notified_at = notified_at - interval '1 minute'");
  expect([await events(), await events()]).toEqual([1, 0]);
});

test("EVT-4 the dialog stays open until the notification is dropped, and a rollback sends nothing", async () => {
  const { queue, listener } = await watch("QUEUE_ACTIVATION");
  await db.post(queue, "k", "x");
  await db.rolledBack((tx) => tx.call("upkeep", [null]));
  expect(await db.peek(listener)).toEqual([]);
  await upkeep();
  const [event] = await db.receive(listener);
  expect(await db.state(event?.conversation_handle)).toBe("CO");
  await db.call("drop_event_notification", [queue]);
  expect(await db.take(listener)).toEqual(["EndDialog"]);
});

test("EVT-4 a notification whose dialog breaks is dropped, and leaves no endpoint", async () => {
  const { queue, listener } = await watch("QUEUE_ACTIVATION");
  await db.post(queue, "k", "x");
  await upkeep();
  await db.rows("select soda.end_conversation(conversation_handle) from soda.receive($1)", listener);
  await upkeep();
  expect(await notification(queue)).toEqual([]);
  expect(
    await db.rows("select from soda.endpoint where $1 in (service_name, far_service)", listener),
  ).toEqual([]);
});

test("EVT-4 a send that fails does not harm the transaction that raised the event", async () => {
  const { queue, listener } = await watch("BROKER_QUEUE_DISABLED");
  await db.post(queue, "k", "poison");
  await db.hold(queue, "poison");
  await db.call("drop_service", [listener]);
  await db.call("alter_queue", [queue], { enabled: true });
  await db.hold(queue, "poison");
  expect(await notification(queue)).toEqual([]);
  await refused(db.receive(queue), "SB040");
});
