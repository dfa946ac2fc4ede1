import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { service } from "../../dist/index.js";
import { ownBroker } from "../faults/support/rig.js";
import { execute, findPostgres, startCluster } from "../support/cluster.js";
import { unique, useLab } from "../support/lab.js";
import { cached, outdateKernel, products, recording } from "./support.js";

const lab = useLab();

test("COPY is seen by key, and sets off an asynchronous trigger for each row", async () => {
  const [broker, table] = [await lab.connect(), await products(lab)];
  await broker.deploy([service("copied")]);
  await lab.rows("select soda.create_async_trigger('Copied', $1, 'copied')", table);
  const sql = `select id from ${table} where category = $1`;
  const [a, b] = [await cached(broker, sql, ["a"]), await cached(broker, sql, ["b"])];
  const copy = `copy ${table} (id, category) from stdin`;
  execFileSync(join(findPostgres(), "psql"), ["-Xc", copy, lab.database.options.url], {
    input: "4\tb\n5\tc\n",
  });
  expect([await a(), await b()]).toEqual([false, true]);
  expect((await lab.admin.peek("copied")).map(({ key }) => key)).toEqual(["4", "5"]);
});

test("an UPDATE that names a partitioned table goes by key, unless it may hide a MERGE", async () => {
  const [broker, table] = [await lab.connect(), unique("parted")];
  const merge = `merge into ${table} t using (values (1, 12), (2, 3)) v (id, next) on t.id = v.id when matched then update set id = v.next`;
  await lab.rows(`
    create table ${table} (id int, kind text) partition by range (id);
    create table ${table}_low partition of ${table} for values from (0) to (10);
    create table ${table}_high partition of ${table} default;
    insert into ${table} values (1, 'a'), (2, 'b'), (4, 'c');
    create function ${table}_move() returns void language sql as '${merge}'`);
  const sql = `select id from ${table} where kind = $1`;
  const [a, c] = [await cached(broker, sql, ["a"]), await cached(broker, sql, ["c"])];
  await lab.rows(`update ${table} set id = 11 where id = 4`);
  expect([await a(), await c()]).toEqual([false, true]);
  await lab.rows(`select ${table}_move()`);
  expect(await a()).toBe(true);
});

test("where there is a foreign server, a watched table can be written as soon as it has a foreign partition", async () => {
  const [broker, table] = [await lab.connect(), unique("parted")];
  const asSuperuser = (sql: string) => execute(lab.database.superuserUrl, sql);
  await asSuperuser("create extension postgres_fdw; create server far foreign data wrapper postgres_fdw");
  onTestFinished(() => asSuperuser("drop extension postgres_fdw cascade"));
  await lab.rows(`create table ${table} (id int, kind text) partition by range (id)`);
  await cached(broker, `select id from ${table} where kind = $1`, ["a"]);
  const { hostname, port, pathname, password } = new URL(lab.database.superuserUrl);
  await asSuperuser(`
    alter server far options (host '${hostname}', port '${port}', dbname '${pathname.slice(1)}');
    create user mapping for postgres server far options (password '${password}');
    create table ${table}_there (id int, kind text); grant select on ${table}_there to public`);
  await asSuperuser(`
    create foreign table ${table}_far partition of ${table} default server far options (table_name '${table}_there');
    insert into ${table} values (1, 'a'); update ${table} set kind = 'b'`);
  expect(await lab.rows(`table ${table}_there`)).toEqual([{ id: 1, kind: "b" }]);
});

test("the triggers find nothing on the writer's search path", async () => {
  const [broker, table] = [await lab.connect(), await products(lab)];
  const outdated = await cached(broker, `select stock from ${table} where category = $1`, ["a"]);
  await lab.admin.deploy([service(table)]);
  await lab.rows("select soda.create_async_trigger($1, $2, $1)", table, table);
  const decoys = [
    "current_setting(text, boolean)",
    "set_config(text, text, boolean)",
    "length(text)",
    "rtrim(text, text)",
    "concat(text, text)",
    '"left"(text, int)',
    "cardinality(text[])",
    "pg_current_xact_id()",
    "same(text, text)",
  ];
  await execute(
    lab.database.options.url,
    `create schema decoy; create table decoy.calls (); set search_path = decoy, pg_catalog, public;
    ${decoys.map((name) => `create function ${name} returns boolean language sql as 'insert into decoy.calls default values returning true';`).join("")}
    create operator = (function = same, leftarg = text, rightarg = text); create type text as ();
    create operator <> (function = same, leftarg = pg_catalog.text, rightarg = pg_catalog.text);
    update ${table} set stock = 1 where id = 3; insert into ${table} select generate_series(10, 40); delete from ${table} where id > 9`,
  );
  expect([await lab.value("select count(*)::int from decoy.calls"), await outdated()]).toEqual([0, false]);
  expect(await lab.admin.peek(table, { limit: 100 })).toHaveLength(63);
});

test("changes that arrive by logical replication are seen", async () => {
  const cluster = await startCluster({ settings: { wal_level: "logical" } });
  onTestFinished(cluster.stop);
  const [source, broker] = [cluster.superuserUrl, await ownBroker(cluster.url)];
  const create = "create table price (id int primary key, cents int)";
  await broker.query(create);
  await execute(source, `${create}; create publication prices for table price`);
  // Within one server, a subscription cannot make its own slot.
  await execute(source, "select pg_create_logical_replication_slot('prices', 'pgoutput')");
  await execute(
    new URL("tester", source).href,
    `create subscription prices connection '${source}' publication prices with (create_slot = false, copy_data = false)`,
  );
  const sql = "select cents from price where id = $1";
  const [{ latest }, other] = [await recording(broker, sql, [1]), await cached(broker, sql, [2])];
  for (const [write, rows] of [
    ["insert into price values (1, 5)", [{ cents: 5 }]],
    ["update price set cents = 6", [{ cents: 6 }]],
    ["delete from price", []],
  ] as const) {
    await execute(source, write);
    await latest().toEqual(rows);
  }
  expect(await other()).toBe(false);
});

test("a watch goes on through a new install of the kernel", async () => {
  const [broker, table] = [await lab.connect(), await products(lab)];
  const { latest, errors } = await recording(broker, `select stock from ${table} where id = $1`, [1]);
  const write = (stock: number) => lab.rows(`update ${table} set stock = ${stock}`);
  await write(1);
  await lab.rows("update soda.broker set digest = 'old'");
  const [{ migration }] = await Promise.all([lab.connect(), write(2)]);
  expect(migration.outcome).toBe("upgraded");
  await write(3);
  await latest().toEqual([{ stock: 3 }]);
  await outdateKernel(lab);
  await lab.connect();
  await write(4);
  await latest().toEqual([{ stock: 4 }]);
  expect([errors, broker.logged]).toEqual([[], []]);
});
