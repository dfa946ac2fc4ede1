import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { contract, messageType, service } from "../../dist/index.js";
import { eventually, unique, useLab } from "../support/lab.js";
import { isKeptByHosts } from "./hosted-suite.js";
import { behavesLikeAMap } from "./suite.js";

const lab = useLab();
behavesLikeAMap(lab, () => ({}));
isKeptByHosts(lab, () => ({}));

test("options for Redis are refused without redis", async () => {
  await expect(lab.admin.map("placed", { placeBy: ":" })).rejects.toThrow("options for Redis");
  await expect(lab.admin.map("unset", { redis: undefined })).rejects.toThrow('of map "unset" is undefined');
});

test("a burst of large changes is read in bounded parts, and an observer hears each once, in order", async () => {
  const map = await (await lab.connect()).map(unique("burst"));
  const heard: unknown[] = [];
  await map.observe(({ key }) => void heard.push(key), { onGap: () => void heard.push("gap") });
  const read = "select key, new from soda.read_map_changes($1, $2, $2)";
  const [{ new: place }] = (await lab.rows(read, null, [map.name])).slice(-1);
  await lab.rows(
    "select soda.write_map($1, '{a,b,c,d}', array_fill(to_json(repeat('x', 6000000))::text, '{4}'))",
    map.name,
  );
  await map.put("e", 1);
  const keys = await lab.rows(`select key from (${read}) r where key is not null`, place, [map.name]);
  expect(keys.map(({ key }) => key)).toEqual(["a", "b", "c"]);
  await eventually(() => heard).toEqual(["a", "b", "c", "d", "e"]);
});

test("a handler's writes commit and roll back with it, through ctx.map or the broker's map", async () => {
  const broker = await lab.connect();
  const map = await broker.map(unique("counts"));
  const Count = messageType("Count");
  const counter = service(unique("counter"), {
    contracts: [contract("Counting", { initiator: [Count] })],
    retry: { delay: 1 },
    on: {
      async Count(_, ctx) {
        await ctx.map(map.name).update("ctx", (n = 0) => n + 1);
        await map.update("broker", (n = 0) => n + 1);
        if (ctx.attempt === 1) throw new Error("once");
      },
    },
  });
  await broker.start([counter]);
  await broker.post(counter, Count);
  await eventually(() => map.get("ctx")).toBe(1);
  expect(await map.get("broker")).toBe(1);
});

test("the near cache serves nothing that was rolled back, and what was committed at once", async () => {
  const broker = await lab.connect();
  const map = await broker.map(unique("m"));
  await map.put("k", "old");
  await map.get("k");
  const undone = broker.transaction(async (tx) => {
    await tx.map(map.name).put("k", "undone");
    expect(await map.get("k")).toBe("undone");
    throw new Error("no");
  });
  await expect(undone).rejects.toThrow("no");
  expect(await map.get("k")).toBe("old");
  for (let i = 0; i < 10; i++) {
    await broker.transaction((tx) => void map.put("k", i, { tx }));
    expect(await map.get("k")).toBe(i);
  }
});

test("a transaction never reads from the near cache", async () => {
  const broker = await lab.connect();
  const map = await broker.map(unique("m"));
  await map.get("k");
  const { hits } = map.stats;
  await broker.transaction(() => Promise.all([map.get("k"), map.getMany(["k"])]));
  expect(map.stats.hits).toBe(hits);
});

test("code that has outlived its transaction may write only outside it", async () => {
  const broker = await lab.connect();
  const map = await broker.map(unique("m"));
  const { late } = await broker.transaction(() => ({
    late: new Promise((resolve) => setTimeout(resolve, 50)).then(() =>
      Promise.allSettled([map.put("inside", 1), map.outsideTransaction.put("outside", 1)]),
    ),
  }));
  expect(await late).toMatchObject([{ reason: { code: "transaction_ended" } }, { status: "fulfilled" }]);
});

test("the command line lists, shows and removes maps", async () => {
  const map = await lab.admin.map(unique("m"));
  await map.putMany({ a1: 1, b1: { x: 2 }, b2: 3 });
  const { url, dataDir } = lab.database.options;
  const soda = async (...words) => {
    const location = url ? ["--url", url] : ["--data-dir", dataDir];
    return JSON.parse(
      (
        await promisify(execFile)(process.execPath, [
          "dist/cli/main.js",
          "map",
          ...words,
          "--json",
          ...location,
        ])
      ).stdout,
    );
  };
  expect(await soda("list")).toContainEqual({ name: map.name, store: "database", address: null, sinks: [] });
  expect(await soda("show", map.name, "--prefix", "b", "--limit", "1")).toEqual([
    { key: "b1", value: { x: 2 } },
  ]);
  await soda("remove", map.name);
  expect(await map.size()).toBe(0);
});

test("SQL reaches the same maps", async () => {
  const map = await (await lab.connect()).map(unique("m"));
  const sql = (call) => lab.value(`select soda.${call}`, map.name);
  await map.put("a", { x: 1, y: 2 });
  expect(await map.get("b")).toBeUndefined();
  expect(await sql("map_get($1, 'a')")).toEqual({ x: 1, y: 2 });
  await sql("map_put($1, 'b', '[1]')");
  await eventually(() => map.get("b")).toEqual([1]);
  expect(await sql("map_compare_and_set($1, 'a', null, '3')")).toBe(false);
  expect(await sql(`map_compare_and_set($1, 'a', '{"y": 2, "x": 1}', '3')`)).toBe(true);
  expect([await sql("map_delete($1, 'b')"), await sql("map_delete($1, 'b')")]).toEqual([true, false]);
  await sql("map_put($1, 'over', '1', '-1 ms')");
  expect(await lab.rows("select * from soda.map_entries($1)", map.name)).toEqual([{ key: "a", value: 3 }]);
  await expect(sql("map_put($1, 'a', null)")).rejects.toMatchObject({ code: "invalid_argument" });
  await sql("drop_map($1)");
  await eventually(() => map.get("a")).toBeUndefined();
});
