import { expect, onTestFinished, test } from "vitest";
import { connect } from "../../dist/index.js";
import { procedureSlot } from "../../dist/runtime/procedure-slot.js";
import { eventually, unique } from "../support/lab.js";
import { refused, useKernel } from "./kernel.js";

const db = useKernel();

const EVENTS = "http://schemas.microsoft.com/SQL/Notifications/PostEventNotification";

/** A service, and a procedure of the same name that records each call and then runs `body`. */
async function withProcedure(body = (name: string) => `perform soda.receive('${name}');`) {
  const name = await db.service();
  await db.rows(`
    create sequence ${name}_calls;
    create procedure ${name}() language plpgsql as $$ begin perform nextval('${name}_calls'); ${body(name)} end $$;`);
  return name;
}
const calls = (name: string) => db.value(`select coalesce(pg_sequence_last_value('${name}_calls'), 0)::int`);
const monitor = async (name: string) =>
  (await db.rows("select * from soda.queue_monitors where queue_name = $1", name))[0];

/** Returns once the host has served another queue, and so has also looked at every earlier one. */
async function hostHasLooked() {
  const witness = await withProcedure();
  await db.call("alter_queue", [witness], { procedure: witness });
  await db.post(witness, "k", "x");
  await eventually(() => db.peek(witness)).toEqual([]);
}

test("ACT-1 a queue has a monitor for a procedure or for a notification, but not for both", async () => {
  const [name, listener] = [await withProcedure(), await db.service([EVENTS])];
  const notify = () => db.call("create_event_notification", [name, name, ["QUEUE_ACTIVATION"], listener]);
  expect(await monitor(name)).toBeUndefined();
  await db.call("alter_queue", [name], { procedure: name });
  expect(await monitor(name)).toMatchObject({ state: "INACTIVE" });
  await refused(notify(), "SB042");
  await db.call("alter_queue", [name], { procedure: "" });
  await notify();
  expect(await monitor(name)).toMatchObject({ state: "INACTIVE" });
  await refused(db.call("alter_queue", [name], { procedure: name }), "SB042");
});

test("ACT-2 a reader starts for a message or a timer, and not for an empty queue", async () => {
  const name = await withProcedure();
  await db.call("alter_queue", [name], { procedure: name });
  await db.host();
  await hostHasLooked();
  expect(await calls(name)).toBe(0);
  await db.post(name, "k", "x");
  await eventually(() => db.peek(name)).toEqual([]);
  await db.call("begin_conversation_timer", [await db.begin(name, name), "0"]);
  await eventually(() => calls(name)).toBe(2);
});

test("ACT-3 no reader starts while max_readers is 0", async () => {
  const name = await withProcedure();
  for (const max_readers of [-1, 32768])
    await refused(db.call("alter_queue", [name], { max_readers }), "SB001");
  await db.call("alter_queue", [name], { procedure: name, max_readers: 0 });
  await db.post(name, null, "1", "2", "3");
  await db.host();
  await hostHasLooked();
  expect(await calls(name)).toBe(0);
  await db.call("alter_queue", [name], { max_readers: 2 });
  await eventually(() => db.peek(name)).toEqual([]);
});

test("ACT-4 the procedure takes no parameters, and what it prints goes to the host's log", async () => {
  const name = await withProcedure((queue) => `perform soda.receive('${queue}'); raise notice 'at work';`);
  await db.rows("create procedure needs_one(n int) language sql as 'select n'");
  for (const procedure of ["needs_one", "needs_one(int)", "missing", "a b; c"])
    await refused(db.call("alter_queue", [name], { procedure }), "SB005");
  await db.call("alter_queue", [name, null, name]);
  expect(await db.value("select procedure from soda.queues where name = $1", name)).toBe(`public.${name}`);
  await db.post(name, "k", "x");
  const { logged } = await db.host();
  await eventually(() => logged.map((entry) => entry.message)).toContainEqual(
    expect.stringContaining("at work"),
  );
});

test("ACT-4 a function serves as well", async () => {
  const name = await db.service();
  await db.rows(`create function ${name}() returns bigint language sql as $$
    select count(*) from soda.receive('${name}') $$`);
  await db.call("alter_queue", [name], { procedure: `${name}()` });
  await db.post(name, null, "1", "2");
  await db.host();
  await eventually(() => db.peek(name)).toEqual([]);
});

test("ACT-5 the procedure may commit, and turning activation on with a backlog launches it", async () => {
  const name = await withProcedure(
    (queue) => `loop perform soda.receive('${queue}'); exit when not found; commit; end loop;`,
  );
  await db.call("alter_queue", [name], { procedure: name, activation: false });
  await db.post(name, null, "1", "2", "3");
  await db.host();
  await hostHasLooked();
  expect(await calls(name)).toBe(0);
  await db.call("alter_queue", [name], { activation: true });
  await eventually(() => db.peek(name)).toEqual([]);
  expect(await calls(name)).toBe(1);
});

test("ACT-6 a procedure that never receives is not launched again until someone does", async () => {
  const name = await withProcedure(() => "");
  await db.call("alter_queue", [name], { procedure: name });
  await db.post(name, null, "1", "2");
  await db.host();
  await eventually(() => monitor(name)).toMatchObject({ state: "NOTIFIED", error: null });
  await hostHasLooked();
  expect(await calls(name)).toBe(1);
  await db.receive(name);
  await eventually(() => calls(name)).toBe(2);
});

test("ACT-6 a failed launch shows its error, and is tried again after five seconds", async () => {
  const name = await withProcedure(
    (queue) =>
      `if currval('${queue}_calls') = 1 then raise 'not yet'; end if; perform soda.receive('${queue}');`,
  );
  await db.call("alter_queue", [name], { procedure: name });
  await db.post(name, "k", "x");
  await db.host();
  await eventually(() => monitor(name)).toMatchObject({ state: "NOTIFIED", error: "not yet" });
  await db.rows("update soda.queue_monitor set notified_at = notified_at - interval '5 seconds'");
  await eventually(() => db.peek(name)).toEqual([]);
});

test("ACT-4 a launch stays with its own connection, whoever uses the database before the call", async () => {
  const name = await withProcedure();
  await db.call("alter_queue", [name], { procedure: name });
  await db.post(name, "k", "x");
  const host = await connect({ ...db.lab.database.options, connections: 1 });
  onTestFinished(() => host.close());
  const queueId = await db.value("select queue_id from soda.queues where name = $1", name);
  const activated = "select coalesce(current_setting('soda.activated', true), '') as activated";
  await host.database.clients.use((session) => procedureSlot(session).launch(queueId, true));
  await db.rows("set application_name = 'another'");
  expect(await db.value(activated)).toBe("");
  expect((await host.query(activated)).rows).toEqual([{ activated: "singly" }]);
});

test("POI-1 a message that fails its procedure backs off with its error, and other groups go on", async () => {
  const table = unique("handled");
  await db.rows(`create table ${table} (n int)`);
  const name = await withProcedure(
    (queue) =>
      `insert into ${table} select convert_from(message_body, 'UTF8')::int from soda.receive('${queue}');`,
  );
  await db.call("alter_queue", [name], { procedure: name });
  await db.post(name, "bad", "1", "two", "3");
  await db.post(name, "good", "4");
  await db.host();
  await eventually(() => db.column(`select n from ${table} order by n`)).toEqual([1, 4]);
  await eventually(() => db.rows("select * from soda.held_groups where queue_name = $1", name)).toMatchObject(
    [{ message_key: "bad", error: expect.stringContaining('"two"') }],
  );
  expect(await db.peek(name)).toEqual(["two", "3"]);
});
