import { expect, test } from "vitest";
import { range } from "../support/definitions.js";
import { eventually, useLab } from "../support/lab.js";
import { products, triggersOn } from "./support.js";

const lab = useLab();

test("the cache merges misses, serves hits, and drops in every process only what a change concerns", async () => {
  const [first, second, table] = [await lab.connect(), await lab.connect(), await products(lab)];
  const stock = (broker, id: number) => broker.cache.query(`select stock from ${table} where id = $1`, [id]);
  const all = await Promise.all(range(50).map(() => stock(first, 1)));
  expect(all.every((rows) => rows === all[0])).toBe(true);
  expect(first.cache.stats).toEqual({ hits: 49, misses: 1 });
  expect(() => all[0][0].stock++).toThrow(TypeError);
  await stock(second, 1);
  const untouched = await stock(first, 2);

  await lab.rows(`update ${table} set stock = 5 where id = 1`);
  for (const broker of [first, second]) await eventually(() => stock(broker, 1)).toEqual([{ stock: 5 }]);
  expect(await stock(first, 2)).toBe(untouched);
  await Promise.all([first.close(), second.close()]);
  expect(await triggersOn(lab, table)).toBe(0);
});

test("a broker reads its own writes, and after sync() anyone's", async () => {
  const [broker, table] = [await lab.connect(), await products(lab)];
  const read = async () => (await broker.cache.query(`select stock from ${table} where id = 1`))[0].stock;
  const write = `update ${table} set stock = $1`;
  for (const n of range(30)) {
    if (n % 3 === 0) await broker.query(write, [n]);
    else if (n % 3 === 1) await broker.transaction((tx) => tx.query(write, [n]));
    else await lab.rows(write, n).then(() => broker.cache.sync());
    expect(await read()).toBe(n);
  }
});

test("different parameters never share an entry", async () => {
  const broker = await lab.connect();
  const lists = [
    ["a 1:b", "c"],
    ["a", "b 1:c"],
    [null, "x"],
    ["#-", "x"],
    ["", "x"],
    [["a"], "x"],
    [Buffer.from("ab"), "x"],
    ["6162", "x"],
  ];
  const results = await Promise.all(
    lists.map((values) => broker.cache.query("select $1::text as a, $2::text as b", values)),
  );
  expect(new Set(results.map((rows) => JSON.stringify(rows))).size).toBe(lists.length);
});

test("the cache keeps within its size, keeps no failure, and honours a ttl", async () => {
  const [broker, table] = [await lab.connect({ cacheMegabytes: 1 }), await products(lab)];
  const sized = (bytes: number, id = 0) =>
    broker.cache.query(`select repeat('x', $1), $2::int from ${table} limit 1`, [bytes, id]);
  const oldest = await sized(250_000);
  for (const id of range(4)) await sized(250_000, id + 1);
  expect(await sized(250_000, 4)).toBe(await sized(250_000, 4));
  expect(await sized(250_000)).not.toBe(oldest);
  expect(await sized(1_100_000)).not.toBe(await sized(1_100_000));

  const share = () => broker.cache.query(`select 6 / stock as share from ${table} where id = 1`);
  await expect(share()).rejects.toMatchObject({ code: "22012" });
  await lab.rows(`update ${table} set stock = 2`);
  expect(await share()).toEqual([{ share: 3 }]);

  await expect(broker.cache.query("select now()")).rejects.toMatchObject({ code: "unwatchable_query" });
  const time = (ttl: string) => broker.cache.query("select now()", [], { tables: [table], ttl });
  const then = await time("1h");
  expect(await time("1h")).toBe(then);
  await eventually(async () => (await time("10ms")) === then).toBe(false);
});
