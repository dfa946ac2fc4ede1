import { expect, test } from "vitest";
import { contract, external, service } from "../../dist/index.js";
import { eventually, unique } from "../support/lab.js";
import { openScript } from "../tsql/support.js";
import {
  Ack,
  Ask,
  BUYING,
  HAGGLING,
  marks,
  Note,
  Order,
  outOfTurn,
  parties,
  Quote,
  trade,
  useTrading,
  Withdraw,
} from "./support.js";

const { lab, status, take, asked, quoted } = useTrading();

test("repeated and optional steps run in turn, a refusal names what was expected, and no rows are left", async () => {
  const { here, there, buyer, seller } = await asked(BUYING);
  await expect(here.send(Order)).rejects.toMatchObject(outOfTurn('expects "Quote" from the target'));
  await there.send(Quote);
  await expect(here.send(Order)).rejects.toMatchObject({ hint: expect.stringContaining("Receive") });
  await take(buyer);
  expect(await status(here)).toMatchObject({
    state: "after Quote",
    may_send: ["Ask", "Order"],
    may_receive: [],
    is_final: true,
  });
  await expect(there.send(Ack)).rejects.toMatchObject(
    outOfTurn('"Ask" or "Order" from the initiator, or the end of the dialog'),
  );
  for (let round = 0; round < 40; round++) {
    await here.send(Ask);
    await take(seller);
    await there.send(Quote);
    await take(buyer);
  }
  expect(await lab.value("select count(*)::int from soda.turn")).toBeLessThan(30);
  await expect(lab.rows("select soda.send($1, 'Note')", here.handle)).rejects.toMatchObject({
    sqlstate: "SB110",
  });
  await here.send(Order);
  await take(seller);
  await there.send(Ack);
  await there.end();
  expect(await take(buyer)).toEqual(["Ack", "end"]);
  expect(await status(here)).toMatchObject({ state: "after Ack", is_final: true });
  await here.end();
  expect(await lab.value("select count(*)::int from soda.turn")).toBe(0);
});

test("a batch is sent whole or not at all, and a rollback takes back a send and a receive", async () => {
  const { here, there, buyer } = await asked(["Ask", "Quote", "Quote", { repeat: "Ack" }, "Order"]);
  await expect(there.sendMany(Quote, Array(3).fill(undefined))).rejects.toMatchObject(outOfTurn("(3 of 3)"));
  await there.sendMany(Quote, [undefined, undefined]);
  await there.sendMany(Ack, Array(1000).fill(undefined));
  expect(await lab.value("select count(*)::int from soda.turn where handle = $1", there.handle)).toBe(3);
  const undone = lab.admin.transaction(async (tx) => {
    for (let i = 0; i < 3; i++) await tx.receive(buyer);
    await here.send(Order, undefined, { tx });
    throw new Error("undone");
  });
  await expect(undone).rejects.toThrow("undone");
  expect(await status(here)).toMatchObject({ state: "after Ask" });
});

test.each([
  ["initiator", ["Withdraw*"], ["Order*"], "after Order"],
  ["target", ["Withdraw*"], ["Order*"], "after Withdraw or Ack"],
])(
  "when messages cross and the %s wins, both arrive marked and the sides agree",
  async (winner, got, gave, state) => {
    const { here, there, buyer, seller } = await quoted(HAGGLING, { winner });
    await here.send(Order);
    await there.send(Withdraw);
    expect([await take(buyer), await take(seller)]).toEqual([got, gave]);
    expect([(await status(here)).state, (await status(there)).state]).toEqual([state, state]);
  },
);

test("a plain end needs a final state, and an end with an error does not", async () => {
  const { here, there, buyer, seller, terms } = await asked(BUYING);
  await expect(there.end()).rejects.toMatchObject(outOfTurn("too early"));
  await there.end({ error: { code: 1, description: "no stock" } });
  expect(await take(buyer)).toEqual(["error"]);
  await here.end();
  await (await lab.admin.beginDialog(buyer, seller, terms)).end();
});

test("an end that crossed an optional step is marked", async () => {
  const { here, there, buyer } = await quoted(BUYING);
  await here.send(Order);
  await there.end();
  expect(await take(buyer)).toEqual(["end*"]);
});

test("T-SQL reads the mark by name, and its * keeps to SQL Server's columns", async () => {
  const { here, there, buyer, seller } = await quoted(HAGGLING);
  await here.send(Order);
  await there.send(Withdraw);
  const { run, attempt } = await openScript(lab.admin);
  expect(await run(`RECEIVE message_type_name, crossed FROM [${buyer.name}]`)).toEqual(["Withdraw|1"]);
  const { results } = await attempt(`RECEIVE * FROM [${seller.name}]`);
  expect(results[0].rows.map((row) => row.length)).toEqual([15]);
});

test("a post or a request must be a whole conversation", async () => {
  const { terms, seller } = parties([{ oneOf: ["initiator sends Note", ["Ask", "Quote", "Ack"]] }]);
  await lab.admin.deploy([seller]);
  await lab.admin.post(seller, Note);
  await expect(lab.admin.post(seller, Ask)).rejects.toMatchObject(outOfTurn("cannot be posted"));
  await expect(lab.admin.request(seller, Ask)).rejects.toMatchObject(outOfTurn("cannot be a request"));
  await lab.rows("select soda.create_message_type('Late'), soda.extend_contract($1, '{Late}')", terms.name);
  await expect(lab.rows("select soda.post($1, null, 'Late')", seller.name)).rejects.toMatchObject({
    code: "out_of_turn",
  });
  await lab.rows("select soda.set_protocol($1, null)", terms.name);
  await lab.admin.post(seller, Ask);
  expect(await lab.value("select count(*)::int from soda.messages where queue_name = $1", seller.name)).toBe(
    2,
  );
});

test("an open dialog keeps its protocol, and an old process does not bring an old one back", async () => {
  const { here, terms, buyer, seller } = await quoted(BUYING);
  const broker = await lab.connect();
  const newer = service(seller.name, { contracts: [trade(terms.name, ["Order", "Ack"])] });
  expect(await broker.deploy([newer])).toEqual([`set protocol of contract ${terms.name}`]);
  expect([await broker.deploy([newer]), await broker.deploy([seller])]).toEqual([[], []]);
  expect(await status(here)).toMatchObject({ is_outdated: true });
  await here.send(Ask);
  const fresh = await broker.beginDialog(buyer, seller, terms);
  await expect(fresh.send(Ask)).rejects.toMatchObject(outOfTurn('expects "Order"'));
  await expect(broker.deploy([buyer, newer])).rejects.toThrow("different protocols");
});

test("handlers answer what they have seen, through retries and external steps", async () => {
  const terms = contract(unique("Cancellable"), {
    initiator: [Order, Withdraw],
    target: [Ack, Note],
    protocol: {
      start: "new",
      states: {
        new: { Order: "ordered" },
        ordered: { Ack: "done", Withdraw: "withdrawn" },
        withdrawn: { Note: "done" },
        done: {},
      },
    },
  });
  const seen: string[] = [];
  const buyer = service(unique("buyer"), { uses: [terms] });
  const seller = service(unique("seller"), {
    contracts: [terms],
    retry: { delay: 1 },
    on: {
      async Order(_, ctx) {
        await ctx.reply(Ack);
        if (ctx.attempt === 1) throw new Error("once");
      },
      Withdraw: external({
        run: (message) => seen.push(...marks([message])),
        commit: (_, ctx) => ctx.reply(Note),
      }),
    },
  });
  const broker = await lab.connect();
  await broker.deploy([buyer, seller]);
  const dialog = await broker.beginDialog(buyer, seller, terms);
  await dialog.send(Order);
  await dialog.send(Withdraw);
  await broker.start([seller]);
  const next = () => take(buyer, { timeout: "20s" });
  expect([await next(), await next(), seen]).toEqual([["Ack*"], ["Note"], ["Withdraw*"]]);
  await eventually(() => status(dialog)).toMatchObject({ state: "done" });
});

test("a handler is not judged by a message that waits behind its own", async () => {
  const { here, there, seller, buyer } = await quoted(BUYING);
  await lab.rows("select soda.begin_conversation_timer($1, '1 ms')", there.handle);
  await eventually(async () => {
    await lab.rows("select soda.fire_timers()");
    return lab.value("select count(*)::int from soda.messages where queue_name = $1", seller.name);
  }).toBe(1);
  await here.send(Order);
  await lab.admin.receive(seller, {}, async (messages, tx) => {
    expect(marks(messages)).toEqual(["dialogTimer"]);
    await there.end({ tx });
  });
  expect(await take(buyer)).toEqual(["end*"]);

  const parts = await asked(["Ask", { repeat: "Quote" }, "Ack", "Order"]);
  await parts.there.sendMany(Quote, [undefined, undefined]);
  await parts.there.send(Ack);
  expect(await take(parts.buyer)).toEqual(["Quote", "Quote"]);
  await expect(parts.here.send(Order)).rejects.toMatchObject(outOfTurn('"Ack" or "Quote" from the target'));
});

test("nor by one of another dialog of its group", async () => {
  const { here, there, buyer, seller, terms } = await quoted(HAGGLING);
  const group = await lab.value(
    "select conversation_group_id from soda.conversation_endpoints where conversation_handle = $1",
    here.handle,
  );
  const other = await lab.admin.beginDialog(buyer, seller, terms);
  await lab.rows("select soda.move_conversation($1, $2)", other.handle, group);
  await other.send(Ask);
  await (await lab.admin.receive(seller))[0].dialog.send(Quote);
  await there.send(Withdraw);
  expect(await take(buyer)).toEqual(["Quote"]);
  await here.send(Order);
  expect(await take(buyer)).toEqual(["Withdraw*"]);
});

test("a side may end once the other has been cleaned up", async () => {
  const { here, there } = await quoted(BUYING);
  await lab.rows("select soda.end_conversation($1, cleanup => true)", there.handle);
  await here.end();
  expect(await status(here)).toBeUndefined();
});

test("where order cannot matter, messages are received together and each is answered", async () => {
  const { here, there, buyer, seller } = await asked([
    "Ask",
    { optional: { repeat: { oneOf: ["Order", "Ack"] } } },
  ]);
  await here.sendMany(Order, Array(3).fill(undefined));
  await there.send(Ack);
  await lab.admin.receive(seller, {}, async (messages, tx) => {
    expect(marks(messages)).toEqual(["Order", "Order", "Order"]);
    for (const { dialog } of messages) await dialog.send(Ack, undefined, { tx });
  });
  expect(await take(buyer)).toEqual(["Ack", "Ack", "Ack", "Ack"]);
});

test.each([
  ["{{a,initiator,Nope,b}}", "{b}", "does not list"],
  ["{{a,initiator,Quote,b}}", "{b}", "only the other side"],
  ["{{a,buyer,Ask,b}}", "{b}", "neither initiator nor target"],
  ["{{a,initiator,Ask,b},{a,initiator,Ask,c}}", "{b,c}", "ambiguous"],
  ["{{a,target,Quote,b}}", "{b}", "nothing to send"],
  ["{{a,initiator,Ask,b},{c,target,Quote,b}}", "{b}", 'never reach state "c"'],
  ["{{a,initiator,Ask,b}}", "{b,z}", 'never reach state "z"'],
  ["{{a,initiator,Ask,b},{a,initiator,Order,c}}", "{b}", 'no way from state "c"'],
  ["{{a,initiator,Ask,b}}", null, "no way from"],
  ["{{a,initiator,Ask,NULL}}", "{b}", "null"],
  ["{a,initiator,Ask,b}", "{b}", "not a list of steps"],
  ["{}", "{b}", "not a list of steps"],
])("the machine %s, ending in %s, is refused: %s", async (steps, final, words) => {
  await lab.admin.deploy([service("judge", { contracts: [trade("Judged", undefined)] })]);
  await expect(lab.rows("select soda.set_protocol('Judged', $1, $2)", steps, final)).rejects.toMatchObject({
    code: "invalid_protocol",
    message: expect.stringContaining(words),
  });
});

test("a definition that cannot be read is refused at once, and a bad machine when it is deployed", async () => {
  for (const protocol of [
    [],
    ["Nope"],
    [{ maybe: "Ask" }],
    [{ oneOf: [] }],
    7,
    { start: "a", states: { a: { Ask: "b" } } },
  ])
    expect(() => trade("Bad", protocol)).toThrow(expect.objectContaining({ code: "invalid_definition" }));
  const { seller } = parties(["Quote", "Ask"]);
  await expect(lab.admin.deploy([seller])).rejects.toThrow("nothing to send");
});

test("alternatives may begin alike, and a state is named for every way into it", () => {
  const ways = [
    ["Ask", "Quote"],
    ["Ask", "Ack"],
  ];
  expect(trade("Alike", [{ oneOf: ways }]).protocol).toMatchObject({
    steps: [
      ["start", "initiator", "Ask", "after Ask"],
      ["after Ask", "target", "Quote", "after Quote or Ack"],
      ["after Ask", "target", "Ack", "after Quote or Ack"],
    ],
    final: ["after Quote or Ack"],
  });
  const either = { oneOf: ["Ask", "Order"] };
  expect(() => trade("Vast", [{ repeat: either }, "Ask", ...Array(40).fill(either)])).toThrow(
    "over 10000 states",
  );
});
