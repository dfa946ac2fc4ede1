import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { expect, onTestFinished, test } from "vitest";
import { QueryNotifications, service } from "../../dist/index.js";
import { eventually, unique, useLab } from "../support/lab.js";
import { outdateKernel, products, recording, triggersOn } from "./support.js";

const lab = useLab();

async function role() {
  const [name, password] = [`r${randomUUID().slice(0, 8)}`, randomUUID()];
  await lab.rows(`create role ${name} login password '${password}'`);
  return { name, url: Object.assign(new URL(lab.database.options.url), { username: name, password }).href };
}

/** A role that sees only the products whose category is its name. */
async function tenant() {
  const [{ name, url }, table] = [await role(), await products(lab)];
  await lab.rows(`
    update ${table} set category = '${name}' where id = 1;
    alter table ${table} enable row level security;
    create policy own on ${table} using (category = current_user);
    grant select on ${table} to ${name};
    select soda.grant_watch('${name}')`);
  return { name, table, broker: await lab.connect({ url }) };
}

test("a watcher learns nothing of the rows that row security hides from it", async () => {
  const { table, broker } = await tenant();
  const { seen, latest } = await recording(broker, `select id, stock from ${table} where id = any($1)`, [
    [1, 2],
  ]);
  await (await lab.connect()).watch(`select * from ${table} where id = $1`, [2]);
  await sleep(300);
  const changesTo = async (reader) => {
    const { place } = (await reader.query("select place::text from soda.read_changes(null)")).rows[0];
    await lab.rows(`update ${table} set stock = stock + 1 where id = 2`);
    return (await reader.query("select changes from soda.read_changes($1)", [place])).rows[0].changes;
  };
  expect(await changesTo(lab.admin)).toMatchObject([{ keys: ["id:2"] }]);
  expect(await changesTo(broker)).toMatchObject([{ keys: null }]);
  await lab.rows(`update ${table} set stock = 9 where id = 1`);
  await latest().toEqual([{ id: 1, stock: 9 }]);
  expect(seen).toEqual([[{ id: 1, stock: 0 }], [{ id: 1, stock: 9 }]]);
  await expect(broker.query("select * from soda.change")).rejects.toMatchObject({ code: "42501" });
});

test("a role's subscription is run only by a host of that role, and hidden rows do not set it off", async () => {
  const { name, table, broker } = await tenant();
  const inbox = service(unique("inbox"), { contracts: [QueryNotifications] });
  await (await lab.connect()).start([inbox]);
  const subscribe = () =>
    broker.query("select * from soda.subscribe_query($1, null, $2)", [
      `select id, stock from ${table}`,
      inbox.name,
    ]);
  await expect(subscribe()).rejects.toMatchObject({ code: "permission_denied" });
  await lab.rows("select soda.grant_send($1, $2)", inbox.name, name);
  const [{ id, rows }] = (await subscribe()).rows;
  expect(rows).toEqual([{ id: 1, stock: 0 }]);
  await sleep(300);
  expect((await lab.admin.status()).waiting).toMatchObject([
    { reason: "unwatched", fix: expect.stringContaining(name) },
  ]);

  const other = (await tenant()).broker;
  expect((await other.query("select * from soda.query_subscriptions")).rows).toEqual([]);
  expect((await other.query("select soda.cancel_subscription($1) as done", [id])).rows).toEqual([
    { done: false },
  ]);
  await other.query("select soda.fire_subscription($1, 'data', 'update', 0)", [id]);

  await broker.start();
  await eventually(() => lab.value("select watched from soda.query_subscriptions")).toBe(true);
  await lab.rows(`update ${table} set stock = 1 where id = 2`);
  await sleep(500);
  expect(await lab.admin.peek(inbox.name)).toEqual([]);
  await lab.rows(`update ${table} set stock = 1`);
  await eventually(() => lab.admin.peek(inbox.name)).toHaveLength(2);
});

test("after revoke_watch a role's cache serves nothing, and it can watch no more", async () => {
  const { name, table, broker } = await tenant();
  await lab.admin.deploy([service("elsewhere")]);
  await lab.rows("select soda.grant_send('elsewhere', $1)", name);
  const sql = `select stock from ${table}`;
  const { latest } = await recording(broker, sql);
  const rows = await broker.cache.query(sql);
  await lab.rows(`select soda.revoke_watch('${name}'); update ${table} set stock = 1`);
  const refusal = { code: "permission_denied" };
  await expect(broker.cache.sync()).rejects.toMatchObject(refusal);
  expect(await broker.cache.query(sql).catch(() => {})).not.toEqual(rows);
  await expect(broker.watch(`select id from ${table}`)).rejects.toMatchObject(refusal);
  await lab.rows("select soda.grant_watch($1)", name);
  await latest().toEqual([{ stock: 1 }]);
});

test("with an asynchronous trigger, a table's own role can still add a partition and use lastval()", async () => {
  const [{ name, url }, table] = [await role(), unique("parted")];
  await lab.admin.deploy([service("history")]);
  await lab.rows(`grant create on schema public to ${name}`);
  const client = new pg.Client(url);
  await client.connect();
  onTestFinished(() => client.end());
  await client.query(`
    create table ${table} (id serial primary key) partition by range (id);
    grant trigger on ${table} to public; grant select on ${table}_id_seq to public`);
  await lab.rows(`select soda.create_async_trigger('Kept', '${table}', 'history')`);
  await client.query(
    `create table ${table}_all partition of ${table} default; insert into ${table} default values`,
  );
  expect((await client.query("select lastval()::int")).rows).toEqual([{ lastval: 1 }]);
  expect(await lab.admin.peek("history")).toHaveLength(1);
});

test("QN-1: watching takes a grant and the right to read, and writing takes neither", async () => {
  const [{ name, url }, writer, table, secret] = [
    await role(),
    await role(),
    await products(lab),
    await products(lab),
  ];
  await lab.admin.deploy([service("audit")]);
  await lab.rows(
    `select soda.grant_send('audit', '${name}'); grant select on ${table} to ${name}; grant all on ${table} to ${writer.name}`,
  );
  const broker = await lab.connect({ url });
  await expect(broker.watch(`select * from ${table}`)).rejects.toMatchObject({ code: "permission_denied" });
  await lab.rows("select soda.grant_watch($1)", name);
  await expect(broker.watch(`select * from ${secret}`)).rejects.toMatchObject({ code: "42501" });
  await expect(broker.watch("select 1", [], () => {}, { tables: [secret] })).rejects.toThrow(
    "may not read the declared table",
  );
  await expect(
    broker.query(`select soda.create_async_trigger('t', '${secret}', 'audit')`),
  ).rejects.toMatchObject({ code: "42501" });

  const { latest, errors } = await recording(broker, `select stock from ${table} where id = $1`, [1]);
  await lab.rows(`select soda.create_async_trigger('Audited', '${table}', 'audit')`);
  const client = new pg.Client(writer.url);
  await client.connect();
  onTestFinished(() => client.end());
  await client.query(`update ${table} set stock = 3 where id = 1`);
  await latest().toEqual([{ stock: 3 }]);
  expect(await lab.admin.peek("audit")).toHaveLength(1);
  await lab.rows(`revoke select on ${table} from ${name}`);
  await eventually(() => errors).toMatchObject([{ code: "42501" }]);
});

test("an asynchronous trigger runs no code of its table's owner with the rights of Soda's", async () => {
  const [{ name, url }, table] = [await role(), unique("theirs")];
  await lab.admin.deploy([service(table)]);
  await lab.rows(`grant create on schema public to ${name}`);
  const client = new pg.Client(url);
  await client.connect();
  onTestFinished(() => client.end());
  const ranAs = new Set<string | undefined>();
  client.on("notice", ({ message }) => ranAs.add(message));
  const telling = (result: string) =>
    `language plpgsql as $$ begin raise notice '%', current_user; return ${result}; end $$`;
  await client.query(`
    create type mood as enum ('calm', 'glad');
    create table ${table} (id int primary key, mood mood); grant trigger on ${table} to public;
    create function shown(mood) returns json ${telling("to_json(upper($1::text))")};
    create cast (mood as json) with function shown;
    create function is_shown(mood) returns boolean ${telling("$1 = 'glad'")};
    create function cardinality(int[]) returns int ${telling("1")}`);
  const create = `select soda.create_async_trigger('Moods', '${table}', '${table}', condition => 'is_shown(mood)')`;
  await lab.rows(`${create}; update soda.broker set digest = 'old'`);
  await lab.connect();
  await client.query(`insert into ${table} values (1, 'calm'), (2, 'glad'); delete from ${table}`);
  await client.query("drop function public.cardinality");
  expect([...ranAs]).toEqual([name]);
  expect((await lab.admin.peek(table)).map(({ body }) => [body.old, body.new])).toEqual([
    [null, { id: 2, mood: "GLAD" }],
    [{ id: 2, mood: "GLAD" }, null],
  ]);
  await lab.admin.dropAsyncTrigger("Moods");
  expect(await triggersOn(lab, table)).toBe(0);
});

test("a table that passes to an owner with fewer rights takes no write until its trigger is created again", async () => {
  const [{ name, url }, table] = [await role(), await products(lab)];
  await lab.admin.deploy([service(table)]);
  const create = `select soda.create_async_trigger('Passed', '${table}', '${table}')`;
  await lab.rows(`
    ${create}; grant ${name} to current_user; grant create on schema public to ${name};
    alter table ${table} owner to ${name}`);
  const client = new pg.Client(url);
  await client.connect();
  onTestFinished(() => client.end());
  const write = () => client.query(`update ${table} set stock = 5 where id = 1`);
  await expect(write()).rejects.toMatchObject({ code: "SB170" });
  await outdateKernel(lab);
  await lab.connect();
  await expect(write()).rejects.toMatchObject({ code: "SB170" });
  await lab.rows(create);
  await write();
  expect(await lab.admin.peek(table)).toHaveLength(1);

  // Passing it back needs nothing, not even after an upgrade.
  await lab.rows(`alter table ${table} owner to current_user`);
  await outdateKernel(lab);
  await lab.connect();
  await lab.rows(`update ${table} set stock = 6 where id = 1`);
  expect(await lab.admin.peek(table)).toHaveLength(2);
});

test("an upgrade waits for no partition, and leaves a detached one free of its trigger", async () => {
  const [busy, gone] = [unique("busy"), unique("gone")];
  for (const table of [busy, gone]) {
    await lab.admin.deploy([service(table)]);
    await lab.rows(`
      create table ${table} (id int primary key) partition by list (id);
      create table ${table}_all partition of ${table} default;
      select soda.create_async_trigger('${table}', '${table}', '${table}')`);
  }
  await lab.rows(
    `alter table ${gone} detach partition ${gone}_all; truncate ${gone}_all; drop table ${gone}`,
  );
  await outdateKernel(lab);
  await lab.admin.transaction(async (tx) => {
    await tx.query(`lock table ${busy}_all`);
    await lab.connect();
  });
  await lab.rows(`insert into ${busy} values (1); insert into ${gone}_all values (1)`);
  expect([(await lab.admin.peek(busy)).length, (await lab.admin.peek(gone)).length]).toEqual([1, 0]);
});
