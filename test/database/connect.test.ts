import { once } from "node:events";
import { createServer } from "node:net";
import { inspect } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { connect, service } from "../../dist/index.js";
import { range, Step, Steps } from "../support/definitions.js";
import { freshDatabase } from "../support/engine.js";
import { unique, useLab } from "../support/lab.js";

const lab = useLab();

async function fresh() {
  const database = await freshDatabase();
  onTestFinished(() => database.drop());
  return database;
}

test("brokers that start at once on an empty database install the schema once", async () => {
  const { options } = await fresh();
  await expect(connect({ ...options, migrate: false })).rejects.toMatchObject({ code: "schema_mismatch" });
  const brokers = await Promise.all(range(6).map(() => connect(options)));
  const worker = service("worker", { contracts: [Steps] });
  const changes = await Promise.all(brokers.map((broker) => broker.deploy([worker])));
  await Promise.all(brokers.map((broker) => broker.close()));
  expect(brokers.map(({ migration }) => migration.outcome).sort()).toEqual([
    "installed",
    ...Array(5).fill("unchanged"),
  ]);
  expect(changes.filter((list) => list.length > 0)).toHaveLength(1);
});

test("an upgrade replaces the functions, drops those that are gone, and keeps the messages", async () => {
  const worker = service(unique("worker"), { contracts: [Steps] });
  await lab.admin.deploy([worker]);
  await lab.admin.post(worker, Step, { n: 1 });
  const functions =
    "select array_agg(oid::regprocedure::text order by oid) from pg_proc where pronamespace = 'soda'::regnamespace";
  const expected = await lab.value(functions);
  await lab.rows(
    "create function soda.send(old int) returns int return 1; update soda.broker set digest = 'old', version = '0.0.1'",
  );

  const broker = await lab.connect();
  expect(broker.migration.outcome).toBe("upgraded");
  expect(await lab.value(functions)).toEqual(expected);
  expect(await broker.receive(worker)).toMatchObject([{ body: { n: 1 } }]);
});

test("an older package leaves newer functions alone, and refuses newer tables", async () => {
  await lab.rows("update soda.broker set digest = 'new', version = '10.0.0'");
  expect((await lab.connect()).migration).toEqual({ outcome: "unchanged", version: "10.0.0" });
  await lab.rows("update soda.broker set migrations = migrations + 1");
  await expect(lab.connect()).rejects.toMatchObject({ code: "schema_mismatch" });
});

test("an unreachable database or a bad URL gets a typed error that shows no password", async () => {
  // A port that was free a moment ago.
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  for (const [url, code] of [
    [`postgres://app:hunter2@127.0.0.1:${port}/db`, "database_unreachable"],
    ["postgres://app:hunter2@127.0.0.1:port/db", "invalid_argument"],
    ["app:hunter2@127.0.0.1/db", "invalid_argument"],
    ["", "invalid_argument"],
  ]) {
    const error = await connect({ url }).catch((thrown) => thrown);
    expect(error).toMatchObject({ name: "SodaError", code, hint: expect.any(String) });
    expect(inspect(error)).not.toContain("hunter2");
  }
});
