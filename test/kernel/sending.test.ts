import { expect, test } from "vitest";
import { eventually, unique } from "../support/lab.js";
import { NO_SUCH_ID, refused, useKernel } from "./kernel.js";

const db = useKernel();

const NUMBER = { json_schema: '{"type": "number"}' };
const waiting = (handle: string) =>
  db.rows(
    "select * from soda.transmission_queue where conversation_handle = $1 order by message_sequence_number",
    handle,
  );
const discarded = (service: string) =>
  db.rows(
    `select convert_from(message_body, 'UTF8') as body, reason from soda.discarded_messages
     where service_name = $1 order by queuing_order`,
    service,
  );

test("SND-1 a bad handle, state, type or side is refused at once", async () => {
  const [ask, answer, contract] = [await db.typed({}), await db.typed({}), unique("Contract")];
  await db.call("create_contract", [contract, [ask, "DEFAULT"], [answer]]);
  const { initiator, target } = await db.open(await db.service(), await db.service([contract]), { contract });
  await refused(db.call("send", [null, ask, "x"]), "SB001");
  await refused(db.call("send", [NO_SUCH_ID, ask, "x"]), "SB014");
  await refused(db.call("send", [initiator, "Missing", "x"]), "SB013");
  await refused(db.call("send", [initiator, await db.typed({}), "x"]), "SB020");
  await refused(db.call("send", [initiator, answer, "x"]), "SB021");
  await refused(db.call("send", [target, ask, "x"]), "SB021");
  await db.end(target);
  await refused(db.call("send", [initiator, ask, "x"]), "SB030");
});

test("SND-1 a null body is accepted only for an empty type", async () => {
  const empty = await db.typed({ validation: "empty" });
  const server = await db.service([empty]);
  const { initiator } = await db.open(await db.service(), server, { contract: empty });
  const calls = ["null", "null::bytea", "null::jsonb"].flatMap((body) => [
    `send('${initiator}', $1, ${body})`,
    `send_all('{${initiator}}', $1, ${body})`,
    `post('${server}', 'k', $1, ${body})`,
  ]);
  calls.push(`send_many('${initiator}', $1, '{null}'::text[])`);
  calls.push(`post_many('${server}', '{k}', $1, '{null}'::jsonb[])`);
  for (const call of calls) {
    await refused(db.rows(`select soda.${call}`, "DEFAULT"), "SB022");
    await db.rows(`select soda.${call}`, empty);
  }
  expect(await db.drain(server)).toHaveLength(calls.length);
});

test("SND-1 a sender whose own queue is off cannot retain, and so cannot send", async () => {
  const { client, server, initiator } = await db.dialog();
  await db.call("alter_queue", [client], { enabled: false });
  await db.send(initiator, "fine");
  await db.call("alter_queue", [client], { retention: true });
  await refused(db.send(initiator, "refused"), "SB040");
  expect(await db.take(server)).toEqual(["fine"]);
});

test.each([
  ["'é'", Buffer.from("é")],
  ["''", Buffer.alloc(0)],
  ["'\\x00'", Buffer.from("\\x00")],
  ["'é'::varchar", Buffer.from("é")],
  ["'\\x00ff'::bytea", Buffer.from([0, 255])],
  [`'{"a":  1}'::json`, Buffer.from('{"a":  1}')],
  [`'{"a":  1}'::jsonb`, Buffer.from('{"a": 1}')],
  ["'<é/>'::xml", Buffer.from("<é/>")],
  [undefined, null],
])("SND-2 the body %s arrives as its bytes", async (body, bytes) => {
  const { server, initiator } = await db.dialog();
  const [positional, named] = body ? [`, ${body}`, `body => ${body}, `] : ["", ""];
  await db.rows(`select
    soda.send('${initiator}', 'DEFAULT'${positional}),
    soda.send(${named}message_type => 'DEFAULT', handle => '${initiator}'),
    soda.send_all('{${initiator}}', 'DEFAULT'${positional}),
    soda.post('${server}', 'k', 'DEFAULT'${positional}),
    soda.post(${named}message_type => 'DEFAULT', key => 'k', service => '${server}')`);
  const received = [...(await db.receive(server)), ...(await db.receive(server))];
  expect(received.map((message) => message.message_body)).toEqual(Array(5).fill(bytes));
});

test("SND-2 a body over 64 MiB is refused", async () => {
  const { initiator } = await db.dialog();
  await refused(db.rows("select soda.send($1, 'DEFAULT', repeat('abcd', 16777217))", initiator), "SB023");
});

test.each([
  ["empty", "", ["x"]],
  ["json", '{"a": 1}', ["{", "", Buffer.from([0x22, 0xff, 0x22]), Buffer.from([0x31, 0])]],
  ["well_formed_xml", "<a/>", ["<a>", "<a/><b/>", "text", "", Buffer.from("\ufeff<a/>", "utf16le")]],
])("SND-3 a body that breaks validation %s fails the send", async (validation, good, bad) => {
  const type = await db.typed({ validation });
  const server = await db.service([type]);
  const { initiator } = await db.open(await db.service(), server, { contract: type });
  for (const body of bad) {
    const bodies = [Buffer.from(good), Buffer.from(body)];
    await refused(db.rows("select soda.send_many($1, $2, $3::bytea[])", initiator, type, bodies), "SB022");
  }
  await db.call("send", [initiator, type, good]);
  expect(await db.take(server)).toEqual([good]);
});

test("SND-3 a byte order mark is removed from JSON and XML", async () => {
  const type = await db.typed({ validation: "json" });
  const server = await db.service([type]);
  await db.rows("select soda.post($1, 'k', $2, '\\xefbbbf31'::bytea)", server, type);
  expect(await db.receive(server)).toMatchObject([{ message_body: Buffer.from("1") }]);
});

test("SND-3 a body with a schema waits for a host, and the rest of its dialog or key waits behind it", async () => {
  const type = await db.typed(NUMBER);
  const server = await db.service([type]);
  const { initiator, target } = await db.open(await db.service(), server, { contract: type });
  await db.send(initiator, "ahead");
  await db.call("send", [initiator, type, "1"]);
  await db.send(initiator, "behind 1");
  await db.call("post", [server, "k", type, "2"]);
  await db.post(server, "k", "behind 2");
  await db.post(server, "other", "free");
  expect(await db.drain(server)).toEqual(["ahead", "free"]);
  expect(await db.take(server, { conversation: target })).toEqual([]);
  expect(
    await db.rows("select status, hold_reason from soda.messages where queue_name = $1", server),
  ).toEqual(Array(4).fill({ status: 2, hold_reason: "unchecked" }));
  await db.raiseFloor(server);
  await db.host();
  await eventually(() => db.column("select status from soda.messages where queue_name = $1", server)).toEqual(
    [1, 1, 1, 1],
  );
  expect(await db.drain(server)).toEqual(["1", "behind 1", "2", "behind 2"]);
});

test("SND-3 a post that a host finds invalid is discarded, and its key goes on", async () => {
  const collection = unique("Schemas");
  await db.call("create_xml_schema_collection", [
    collection,
    '<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema"><xs:element name="n" type="xs:int"/></xs:schema>',
  ]);
  const type = await db.typed({ validation: "valid_xml", schema_collection: collection });
  const server = await db.service([type]);
  for (const body of ["<n>1</n>", "<n>two</n>", "<n>3</n>"]) await db.call("post", [server, "k", type, body]);
  await db.host();
  await eventually(() => discarded(server)).toEqual([{ body: "<n>two</n>", reason: "invalid" }]);
  expect(await db.drain(server)).toEqual(["<n>1</n>", "<n>3</n>"]);
});

test("SND-3 an invalid message in a dialog errors both sides, or only the sender if it was the first", async () => {
  const type = await db.typed(NUMBER);
  const [client, server] = [await db.service(), await db.service([type])];
  const { initiator } = await db.open(client, server, { contract: type });
  const fresh = await db.begin(client, server, { contract: type });
  await db.rows("select soda.send_many($1, $2, array['1', 'true', '3'])", initiator, type);
  await db.call("send", [fresh, type, "false"]);
  await db.host();
  await eventually(() => db.peek(client)).toEqual(["Error -9615", "Error -9615"]);
  expect(await db.drain(server)).toEqual(["Error -9615", "1"]);
  expect(await db.farOf(fresh)).toBeUndefined();
  expect(await discarded(server)).toEqual([
    { body: "true", reason: "invalid" },
    { body: "3", reason: "undeliverable" },
    { body: "false", reason: "invalid" },
  ]);
});

test("SND-4 a contract that the target does not offer is reported by an Error", async () => {
  const [client, server] = [await db.service(), await db.service([])];
  const handle = await db.begin(client, server);
  await db.send(handle, "unwanted");
  expect([await db.take(server), await db.take(client)]).toEqual([[], ["Error -8408"]]);
  expect(await db.state(handle)).toBe("ER");
  expect(await discarded(server)).toEqual([{ body: "unwanted", reason: "undeliverable" }]);
});

test("SND-5 messages for an unknown service wait, with that reason, until it exists", async () => {
  const grown = await db.watchRows();
  const server = unique("later");
  const handle = await db.begin(await db.service(), server);
  await db.send(handle, "1", "2");
  await db.end(handle);
  const status = `Service "${server}" does not exist.`;
  expect(await waiting(handle)).toMatchObject(
    [false, false, true].map((last) => ({ is_end_of_dialog: last, transmission_status: status })),
  );
  await db.service(["DEFAULT"], {}, server);
  expect(await waiting(handle)).toEqual([]);
  expect(await db.take(server)).toEqual(["1", "2", "EndDialog"]);
  await db.end(await db.farOf(handle));
  expect(await grown()).toEqual({});
});

test("SND-5 a post to an unknown service fails at once", async () => {
  await refused(db.post("nobody", "k", "x"), "SB010");
});

test("SND-6 a send to several handles is all or nothing, and none may repeat", async () => {
  const { client, server, initiator } = await db.dialog();
  const [other, closed] = [await db.begin(client, server), await db.open(client, server)];
  await db.end(closed.target);
  await refused(db.call("send_all", [[initiator, other, closed.initiator], "DEFAULT", "x"]), "SB030");
  await refused(db.call("send_all", [[initiator, initiator], "DEFAULT", "x"]), "SB001");
  await db.call("send_all", [[initiator, other], "DEFAULT", "both"]);
  expect(await db.drain(server)).toEqual(["both", "both"]);
});

test("SND-7 the sender's transaction sees its message in the target queue at once", async () => {
  const { server, initiator } = await db.dialog();
  await db.transaction(async (tx) => {
    await tx.send(initiator, "now");
    expect(await tx.take(server)).toEqual(["now"]);
  });
  expect(await db.take(server)).toEqual([]);
});

test("SND-8 sequence numbers start at 0 in each direction, and have no gaps", async () => {
  const [client, server] = [await db.service(), await db.service()];
  const numbers = (queue: string) =>
    db.column("select message_sequence_number::int from soda.receive($1)", queue);
  const initiator = await db.begin(client, server);
  await db.send(initiator, "a");
  await db.rolledBack((tx) => tx.send(initiator, "lost"));
  await db.rows("select soda.send_many($1, 'DEFAULT', array['b', 'c'])", initiator);
  await db.rows("select soda.send_many($1, 'DEFAULT', '{}'::text[])", initiator);
  await db.rows("select soda.send_many($1, 'DEFAULT', array['1'::jsonb])", initiator);
  await db.send(await db.farOf(initiator), "reply");
  expect([await numbers(server), await numbers(client)]).toEqual([[0, 1, 2, 3], [0]]);
  expect(await db.endpoint(initiator)).toMatchObject({ send_sequence: "4", receive_sequence: "1" });
});
