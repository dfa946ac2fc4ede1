import pg from "pg";
import { expect, test, vi } from "vitest";
import { service } from "../../dist/index.js";
import { useLab } from "../support/lab.js";
import { useEntries } from "./entries.js";
import { prismaOn } from "./prisma.js";

const lab = useLab();
const entries = useEntries(lab);

const withPool = (work: (pool: pg.Pool) => unknown) =>
  entries.handle({ db: (client) => client, on: { Step: (_, ctx) => work(ctx.db) } });

test("row modes, type parsers and field descriptions hold, also once a statement is prepared", async () => {
  const text = "select $1::int as n, null::text as nothing, true as n";
  const types = { getTypeParser: (oid: number) => (value: string) => `${oid}:${value}` };
  const errors = await withPool(async (pool) => {
    expect((await pool.query(text, [1])).rows).toEqual([{ n: true, nothing: null }]);
    expect((await pool.query({ text, values: [1], rowMode: "array" })).rows).toEqual([[1, null, true]]);
    expect(await pool.query({ text, rowMode: "array", types }, [2])).toMatchObject({
      command: "SELECT",
      rowCount: 1,
      rows: [["23:2", null, "16:t"]],
      fields: [
        { name: "n", dataTypeID: 23 },
        { name: "nothing", dataTypeID: 25 },
        { name: "n", dataTypeID: 16 },
      ],
    });
    expect(await pool.query("select id from entry")).toMatchObject({ rows: [], fields: [{ name: "id" }] });
    expect(await pool.query("insert into entry values ('a', '')")).toMatchObject({ rowCount: 1, fields: [] });
  });
  expect(errors).toEqual([]);
});

test("no statement ends the handler's transaction", async () => {
  const errors = await withPool(async (pool) => {
    await pool.query("insert into entry values ('a', '')");
    const client = await pool.connect();
    for (const sql of ["commit", "ROLLBACK", "end", "commit and chain", "prepare transaction 'x'"]) {
      await expect(pool.query(sql)).rejects.toMatchObject({ code: "invalid_argument" });
      await expect(client.query(sql)).rejects.toMatchObject({ code: "invalid_argument" });
    }
    await client.query("begin");
    await client.query("commit");
    await expect(client.query("commit")).rejects.toMatchObject({ code: "invalid_argument" });
    await client.query("select 1; commit");
  });
  expect(errors).toEqual([expect.stringContaining("multiple commands")]);
  expect(await entries.ids()).toEqual([]);
});

test("read only lasts as long as its savepoint, and releasing a client rolls its savepoint back", async () => {
  const errors = await withPool(async (pool) => {
    const client = await pool.connect();
    await client.query("begin read only");
    expect((await client.query("show transaction_read_only")).rows).toEqual([
      { transaction_read_only: "on" },
    ]);
    await client.query("commit");
    await client.query("begin");
    await client.query("insert into entry values ('x', '')");
    client.release();
    await pool.query("insert into entry values ('a', '')");
  });
  expect(errors).toEqual([]);
  expect(await entries.ids()).toEqual(["a"]);
});

test("a cursor, a callback and a pool copied from the client are refused", async () => {
  const errors = await withPool(async (pool) => {
    const client = await pool.connect();
    expect(() => client.query({ submit() {} })).toThrow("no cursor");
    expect(() => client.query("select 1", () => {})).toThrow("no cursor");
    expect(() => new pg.Pool(pool as never).connect()).toThrow("a connection of its own");
  });
  expect(errors).toEqual([]);
});

test("a Prisma client that Soda cannot keep handlers apart in is refused", async () => {
  const on = { Step: (_, ctx) => ctx.db };
  for (const db of [(client) => ({ prisma: prismaOn(client) }), async (client) => prismaOn(client)]) {
    expect(await entries.handle({ db, on })).toEqual([expect.stringContaining("Soda cannot reach")]);
  }
});

test("db must be a function, and is not called until a handler asks for it", async () => {
  expect(() => service("s", { db: {} as never })).toThrow("not a function");
  const db = vi.fn();
  expect(await entries.handle({ db, on: { Step() {} } })).toEqual([]);
  expect(db).not.toHaveBeenCalled();
});
