import { rm } from "node:fs/promises";
import { join } from "node:path";
import type pg from "pg";
import { expect, test } from "vitest";
import { column, connect, open, useTemplate } from "./support.js";

const copyTemplate = useTemplate();
const MEGABYTE = 1024 * 1024;

async function number(client: pg.Client, sql: string): Promise<number> {
  return Number((await column(client, sql))[0]);
}

test("disk use stays flat while rows come and go, whatever role the client has taken", async () => {
  const client = await connect(await open(await copyTemplate()));
  await client.query(`
    create table queue (id bigserial primary key, body text);
    create table blob (body text);
    alter table blob alter body set storage external;
    create role clerk;
    grant pg_read_all_data, pg_write_all_data, pg_monitor to clerk;
    set role clerk`);
  for (let round = 0; round < 250; round++) {
    await client.query("insert into queue (body) select repeat('x', 500) from generate_series(1, 500)");
    await client.query("insert into blob values (repeat('x', 400000))");
    await client.query("delete from queue; delete from blob");
  }
  expect(await number(client, "select pg_current_wal_lsn() - '0/0'")).toBeGreaterThan(200 * MEGABYTE);
  expect(await number(client, "select sum(size) from pg_ls_waldir()")).toBeLessThanOrEqual(128 * MEGABYTE);
  expect(await number(client, "select pg_total_relation_size('queue')")).toBeLessThan(4 * MEGABYTE);
  expect(await number(client, "select pg_total_relation_size('blob')")).toBeLessThan(4 * MEGABYTE);
  expect(await number(client, "select pg_stat_get_analyze_count('queue'::regclass)")).toBeGreaterThan(0);
  expect(await column(client, "select current_user")).toEqual(["clerk"]);
});

test("draining a backlog reads the table a few times over, not once per batch", async () => {
  const client = await connect(await open(await copyTemplate()));
  await client.query(`
    create table backlog (id int primary key, body text);
    insert into backlog select n, repeat('x', 100) from generate_series(1, 200000) n`);
  for (let done = 0; done < 200_000; done += 200) {
    await client.query("delete from backlog where id between $1 and $2", [done + 1, done + 200]);
  }
  const vacuums = await number(client, "select pg_stat_get_vacuum_count('backlog'::regclass)");
  expect(vacuums).toBeGreaterThan(2);
  expect(vacuums).toBeLessThan(20);
});

test("dead rows whose count was lost in a crash are still vacuumed", async () => {
  const dataDir = await copyTemplate();
  const first = await open(dataDir);
  await (await connect(first)).query(`
    alter table item set (autovacuum_enabled = off);
    insert into item select generate_series(1, 50000);
    delete from item`);
  await first.close();
  // Crash recovery discards this file.
  await rm(join(dataDir, "pgdata/pg_stat/pgstat.stat"));

  const client = await connect(await open(dataDir));
  expect(await number(client, "select pg_relation_size('item')")).toBeGreaterThan(MEGABYTE);
  await client.query("alter table item reset (autovacuum_enabled)");
  await client.query("insert into item values ('one'); delete from item");
  await client.query("select pg_logical_emit_message(true, 'filler', repeat('x', 3000000))");
  expect(await number(client, "select pg_stat_get_vacuum_count('item'::regclass)")).toBe(1);
  expect(await number(client, "select pg_stat_get_dead_tuples('item'::regclass)")).toBe(0);
});

test("no other database holds back the oldest transaction id", async () => {
  const client = await connect(await open(await copyTemplate()));
  expect(await column(client, "select datname from pg_database")).toEqual(["postgres"]);
});
