import { expect, test } from "vitest";
import { z } from "zod";
import { contract, messageType, service } from "../../dist/index.js";
import { Done, Step, Steps } from "../support/definitions.js";
import { unique, useLab } from "../support/lab.js";

const lab = useLab();

test("deploy creates what is missing, extends what is there, and does nothing twice", async () => {
  const Ask = messageType("Ask", z.object({ a: z.string() }));
  const first = service("desk", { contracts: [contract("Desk", { initiator: [Ask] })] });
  expect(await lab.admin.deploy([first])).toEqual([
    "create message type Ask",
    "create contract Desk",
    "create queue desk",
    "create service desk",
  ]);
  expect(await lab.admin.deploy([first])).toEqual([]);

  const Wider = messageType("Ask", z.object({ a: z.string(), b: z.string().optional() }));
  const second = service("desk", {
    maxReaders: 2,
    contracts: [contract("Desk", { initiator: [Wider], target: [Done] }), Steps],
  });
  expect(await lab.admin.deploy([second])).toEqual([
    "alter message type Ask",
    "create message type Done",
    "create message type Step",
    "extend contract Desk",
    "create contract Steps",
    "set maxReaders of queue desk to 2",
    "extend service desk",
  ]);
  expect(await lab.rows("select contracts from soda.services where name = 'desk'")).toEqual([
    { contracts: ["Desk", "Steps"] },
  ]);

  // A sender with another schema than the stored one cannot vouch for its bodies.
  await lab.admin.post(first, Ask, { a: "" });
  await lab.admin.post(second, Wider, { a: "" });
  expect(await lab.rows("select hold_reason from soda.messages order by queuing_order")).toEqual([
    { hold_reason: "unchecked" },
    { hold_reason: null },
  ]);
});

test("in a rolling deploy an old process does not undo new definitions, unless told to go back", async () => {
  const version = (n: number, more = {}) =>
    service("rolling", {
      maxReaders: n,
      queue: `rolling ${n}`,
      contracts: [contract("Rolling", { initiator: [messageType("Roll", z.string().max(n))] })],
      ...more,
    });
  const limited = { queue: "rolling 2", rateLimit: { messages: 5, per: "1.5s" }, archive: "30d" };
  const broker = await lab.connect();
  await broker.deploy([version(1)]);
  expect(await broker.deploy([version(2, limited)], { check: true })).toEqual(
    await broker.deploy([version(2, limited)]),
  );
  await broker.deploy([version(3, limited)]);
  for (const old of [version(1), version(2, limited), version(3, limited)])
    expect(await broker.deploy([old])).toEqual([]);
  expect(broker.logged.map(({ message }) => message.split(" stays")[0])).toEqual([
    "message type Roll",
    "queue of service rolling",
    "message type Roll",
    "maxReaders of queue rolling 2",
  ]);

  expect(await broker.deploy([version(2, { rateLimit: null })], { revert: true })).toEqual([
    "alter message type Roll",
    "set maxReaders of queue rolling 2 to 2",
    "set rateLimit of queue rolling 2 to none",
  ]);
});

test("deploy refuses clashing and broken definitions, and stores nothing", async () => {
  const offering = (...types) =>
    service(unique("s"), { contracts: [contract(unique("c"), { initiator: types })] });
  const before = await lab.rows("select name from soda.services");
  for (const services of [
    [offering(messageType("Twin", "json")), offering(messageType("Twin", "xml"))],
    [offering(messageType("Broken", { type: "no such type" }))],
  ]) {
    await expect(lab.admin.deploy(services)).rejects.toMatchObject({ code: "invalid_definition" });
  }
  expect(await lab.rows("select name from soda.services")).toEqual(before);
});

test.each([
  [/no handler for "Step"/, () => service("s", { contracts: [Steps], on: {} })],
  [/cannot use on.Stepp/, () => service("s", { contracts: [Steps], on: { Step() {}, Stepp() {} } })],
  [/named "end"/, () => service("s", { contracts: [contract("c", { initiator: [messageType("end")] })] })],
  [/not a contract/, () => service("s", { contracts: [Step] })],
  [/does not list its message types/, () => contract("c", { initiator: [] })],
])("without a compiler, a wrong definition is still refused: %s", (message, define) => {
  expect(define).toThrow(message);
});
