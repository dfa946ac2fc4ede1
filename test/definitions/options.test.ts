import { expect, test } from "vitest";
import { connect, contract, endpoint, external, messageType, procedure, service } from "../../dist/index.js";

const run = () => {};

test.each([
  ["maxReaders", () => service("a", { maxReader: 1 })],
  ["attempts", () => service("a", { retry: { attemps: 1 } })],
  ["target", () => contract("a", { initiator: [messageType("A")], targets: [] })],
  ["commit", () => external({ run, comit: run })],
  ["output", () => procedure("a", { run, ouput: {} })],
  ["requireSequence", () => endpoint("a", { requiresequence: true })],
  ["tables", () => endpoint("a", { queries: { all: { sql: "select 1", table: [] } } })],
  ["description", () => messageType("A", "json", { descripton: "" })],
  ["dataDir", () => connect({ datadir: "memory://" })],
  ["ca", () => connect({ dataDir: "memory://", tls: { CA: "" } })],
])("a misspelling of %s is refused, and the option named", async (name, make) => {
  await expect(async () => make()).rejects.toMatchObject({
    message: expect.stringContaining("has no option"),
    hint: expect.stringContaining(`Did you mean "${name}"?`),
  });
});

const A = messageType("A");
const C = contract("C", { initiator: [A] });

test.each([
  ["retry takes an object", () => service("a", { retry: 3 })],
  ["contracts that is not a list", () => service("a", { contracts: C })],
  ["onBatch that is not a plain function", () => service("a", { contracts: [C], onBatch: { A: run } })],
  ["onBatch that is not a plain function", () => service("a", { onBatch: external({ run }) })],
  ["state that is not a schema", () => service("a", { state: "select 1" })],
  ["does not list its message types", () => contract("a")],
  ["does not list its message types", () => contract("a", { initiator: [A], target: A })],
  ["no run function", () => external(run)],
  ["rateLimit.messages is undefined", () => service("a", { rateLimit: { per: "1s" } })],
  ["maxReaders is '5'", () => service("a", { maxReaders: "5" })],
  ["deadline is 0", () => service("a", { deadline: 0 })],
  ["a function as log", () => connect({ dataDir: "memory://", log: console })],
  ["a boolean as migrate", () => connect({ dataDir: "memory://", migrate: "false" })],
  ["not a path", () => connect({ dataDir: ":memory:" })],
  ["not a path", () => connect({ dataDir: "postgres://user:secret@localhost/app" })],
])("an option of the wrong kind is refused: %s", async (message, make) => {
  await expect(async () => make()).rejects.toMatchObject({
    name: "SodaError",
    message: expect.stringContaining(message),
  });
});
