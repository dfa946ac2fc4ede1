import { expect, test } from "vitest";
import { unique } from "../support/lab.js";
import { END_DIALOG, refused, useKernel } from "./kernel.js";

const db = useKernel();

test("OBJ-1 names have 1 to 128 characters", async () => {
  const queue = await db.service();
  const creations: [string, ...unknown[]][] = [
    ["create_message_type"],
    ["create_contract", ["DEFAULT"]],
    ["create_queue"],
    ["create_service", queue],
  ];
  for (const [create, ...rest] of creations) {
    await db.call(create, ["é".repeat(128), ...rest]);
    await refused(db.call(create, ["é".repeat(128), ...rest]), "SB002");
    for (const name of ["é".repeat(129), "", null]) await refused(db.call(create, [name, ...rest]), "SB001");
  }
  await refused(db.call("create_queue", ["#temporary"]), "SB001");
});

test("OBJ-1 names match exactly, and a near miss is pointed out", async () => {
  await db.service(["DEFAULT"], {}, "Ledger");
  await expect(db.post("ledger", "k", "x")).rejects.toMatchObject({
    sqlstate: "SB010",
    hint: expect.stringContaining('"Ledger"'),
  });
  await refused(db.receive("ledger"), "SB011");
  await refused(db.begin("Ledger", "Ledger", { contract: "default" }), "SB012");
  await refused(db.call("post", ["Ledger", "k", "DEFAULT ", "x"]), "SB013");
  await db.service(["DEFAULT"], {}, "ledger");
  await db.post("ledger", "k", "x");
  expect([await db.take("Ledger"), await db.take("ledger")]).toEqual([[], ["x"]]);
});

test("OBJ-1 an argument's collation changes nothing", async () => {
  const name = await db.service();
  await db.rows(`create table collated (word text collate "POSIX")`);
  await db.rows("insert into collated values ($1)", name);
  const using = (call: string) => db.value(`select soda.${call} from collated`);
  await using("create_priority(word, 6, remote_service => word)");
  await using("post(word, word, 'DEFAULT', word)");
  const handle = await using("begin_dialog(word, word, name => word, key => word)");
  await using(`send('${handle}', 'DEFAULT', word)`);
  await using("set_group_timer(word, soda.group_of_key(word, word), word, '1 hour', word)");
  await using("set_group_timer(word, soda.group_of_key(word, word), word, null, word)");
  await using("drop_priority(word)");
  expect(await using("find_dialog(soda.group_of_key(word, word), word)")).toBe(handle);
  expect(await db.column("select priority from collated, soda.receive(word)")).toEqual([6]);
  expect(await db.drain(name)).toEqual([name]);
});

test("OBJ-2 DEFAULT applies when the type or contract is left out, and built-in objects are fixed", async () => {
  const { client, server, initiator, target } = await db.dialog();
  await db.call("send", [initiator]);
  await db.call("send", [target]);
  const expected = [{ message_type_name: "DEFAULT", service_contract_name: "DEFAULT", validation: "N" }];
  expect(await db.receive(server)).toMatchObject(expected);
  expect(await db.receive(client)).toMatchObject(expected);

  await refused(db.call("drop_message_type", ["DEFAULT"]), "SB004");
  await refused(db.call("alter_message_type", [END_DIALOG, "none"]), "SB004");
  await refused(db.call("drop_contract", ["DEFAULT"]), "SB004");
  await refused(db.call("extend_contract", ["DEFAULT", ["DEFAULT"]]), "SB004");
  await refused(db.call("drop_queue", ["soda/events"]), "SB004");
  await refused(db.call("drop_service", ["soda/requests"]), "SB004");
});

test("OBJ-3 a contract lists a type once, needs one for the initiator, and imposes no order", async () => {
  const [first, second, name] = [await db.typed({}), await db.typed({}), unique("Contract")];
  await refused(db.call("create_contract", [name, [first, first]]), "SB001");
  await refused(db.call("create_contract", [name], { target: [first] }), "SB001");
  await refused(db.call("create_contract", [name, ["Missing"]]), "SB013");
  await refused(db.call("create_contract", [name, [END_DIALOG]]), "SB004");
  await db.call("create_contract", [name], { initiator: [first, second] });
  const server = await db.service([name]);
  const handle = await db.begin(await db.service(), server, { contract: name });
  await db.call("send", [handle, second, "2"]);
  await db.call("send", [handle, first, "1"]);
  expect(await db.take(server)).toEqual(["2", "1"]);
});

test("OBJ-3 a contract can only grow, and open dialogs gain what is added", async () => {
  const [contract, added] = [await db.typed({}), await db.typed({})];
  const client = await db.service();
  const { initiator, target } = await db.open(client, await db.service([contract]), { contract });
  await refused(db.call("send", [target, added, "early"]), "SB020");
  await db.call("extend_contract", [contract], { target: [added, contract] });
  await db.call("send", [target, added, "late"]);
  await db.call("send", [initiator, contract, "still allowed"]);
  await refused(db.call("send", [initiator, added, "x"]), "SB021");
  expect(await db.take(client)).toEqual(["late"]);
});

test("OBJ-4 a service with no contracts can only initiate, and services may share a queue", async () => {
  const [client, server, lodger] = [await db.service([]), await db.service(), unique("lodger")];
  await db.call("create_service", [lodger, server, ["DEFAULT"]]);
  for (const to of [server, lodger]) await db.send(await db.begin(client, to), "x");
  expect([...(await db.receive(server)), ...(await db.receive(server))]).toMatchObject([
    { service_name: server },
    { service_name: lodger },
  ]);
  await db.send(await db.begin(server, client), "x");
  expect([await db.take(client), await db.take(server)]).toEqual([[], ["Error -8408"]]);
});

test("OBJ-5 a queue can be read but not written", async () => {
  const name = await db.service();
  await db.post(name, "k", "x");
  for (const write of [
    "delete from soda.messages",
    "update soda.messages set message_body = ''",
    "insert into soda.messages (queue_name) values ('q')",
  ])
    await expect(db.rows(write)).rejects.toMatchObject({ code: "55000" });
  expect(await db.peek(name)).toEqual(["x"]);
  expect(await db.take(name)).toEqual(["x"]);
});

test("OBJ-6 moving a service moves its messages and its held groups", async () => {
  const { server, initiator } = await db.dialog();
  const home = await db.service();
  await db.send(initiator, "1");
  await db.post(server, "k", "parked");
  await db.hold(server, "parked");
  await db.raiseFloor(home);
  await db.call("alter_service", [server], { queue: home });
  await db.send(initiator, "2");
  expect([await db.drain(server), await db.drain(home)]).toEqual([[], ["1", "2"]]);
  await db.raiseFloor(home);
  await db.call("retry", [await db.call("group_of_key", [server, "k"])]);
  expect(await db.drain(home)).toEqual(["parked"]);
});

test("OBJ-6 removing a contract bars new dialogs, and open ones go on", async () => {
  const { client, server, initiator } = await db.dialog();
  await db.call("alter_service", [server], { drop_contracts: ["DEFAULT"] });
  await db.send(initiator, "old");
  await db.send(await db.begin(client, server), "new");
  expect([await db.drain(server), await db.drain(client)]).toEqual([["old"], ["Error -8408"]]);
});

test("OBJ-7 dropping a service deletes its messages and errors the far sides", async () => {
  const grown = await db.watchRows();
  const { client, server, initiator } = await db.dialog();
  await db.open(server, server);
  await db.send(initiator, "unread");
  await db.post(server, "k", "parked");
  await db.hold(server, "parked");
  const group = await db.call("group_of_key", [server, "k"]);
  await db.call("set_group_state", [server, group, "{}", "k"]);
  await db.call("set_group_timer", [server, group, "t", "1 hour", "k"]);
  await db.call("drop_service", [server]);
  expect([await db.peek(server), await db.take(client)]).toEqual([[], ["Error -8470"]]);
  expect(await db.state(initiator)).toBe("ER");
  await db.end(initiator);
  expect(await grown()).toEqual({});
});

test("OBJ-7 dropping a contract errors its dialogs", async () => {
  const contract = await db.typed({});
  const [client, server] = [await db.service(), await db.service([contract])];
  await db.open(client, server, { contract });
  await db.call("alter_service", [server], { drop_contracts: [contract] });
  await db.call("drop_contract", [contract]);
  expect([await db.take(client), await db.take(server)]).toEqual([["Error -8487"], ["Error -8487"]]);
});

test("OBJ-7 what is in use cannot be dropped", async () => {
  const name = await db.typed({});
  await db.service([name], {}, name);
  await db.call("create_priority", [name], { contract: name, local_service: name });
  const kinds = ["priority", "service", "contract", "message_type"];
  await refused(db.call("drop_queue", [name]), "SB003");
  for (const [index, kind] of kinds.entries()) {
    for (const used of kinds.slice(index + 1)) await refused(db.call(`drop_${used}`, [name]), "SB003");
    await db.call(`drop_${kind}`, [name]);
  }
  await db.call("drop_queue", [name]);
  await refused(db.receive(name), "SB011");
});

test("OBJ-8 changing a type's validation leaves queued messages alone", async () => {
  const type = await db.typed({});
  const server = await db.service([type]);
  await db.call("post", [server, "k", type, "not json"]);
  await db.call("alter_message_type", [type], { validation: "json" });
  await refused(db.call("post", [server, "k", type, "not json"]), "SB022");
  await db.call("post", [server, "k", type, "1"]);
  expect(await db.receive(server)).toMatchObject([{ validation: "N" }, { validation: "J" }]);
});
