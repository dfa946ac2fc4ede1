import { expect, test } from "vitest";
import { z } from "zod";
import { eventually, unique } from "../support/lab.js";

export async function listed(map, options?) {
  const entries = [];
  for await (const entry of map.entries(options)) entries.push(entry);
  return Object.fromEntries(entries);
}

/** What every store must do. `store` gives the options that choose it. */
export function behavesLikeAMap(lab, store) {
  const open = (options = {}) => lab.admin.map(unique("map"), { ...store(), ...options });
  /** The same map as another process has it. */
  const other = async (map, options = {}) => (await lab.connect()).map(map.name, { ...store(), ...options });

  test("get, put and delete, of any JSON under any text", async () => {
    const map = await open();
    const values = [null, 0, "", false, [], { b: 1, a: "\0é😀" }, JSON.parse('{"__proto__":{"x":1}}'), 1e21];
    const keys = ["", "{a}", "}{", "a b\n", "'; --", "*", "😀", "k".repeat(1024)];
    for (const [i, key] of keys.entries()) {
      expect(await map.get(key)).toBeUndefined();
      await map.put(key, values[i]);
      for (const _ of ["miss", "hit"])
        expect(JSON.stringify(await map.get(key))).toBe(JSON.stringify(values[i]));
    }
    expect(Object.keys(await listed(map)).sort()).toEqual([...keys].sort());
    expect([await map.delete("{a}"), await map.delete("{a}"), await map.get("{a}")]).toEqual([
      true,
      false,
      undefined,
    ]);
  });

  test("bad keys, values and options are refused, and store nothing", async () => {
    const map = await open({ schema: z.object({ n: z.number() }) });
    for (const key of [7, undefined, "a\0", "\ud800", "é".repeat(513)])
      await expect(map.put(key, { n: 1 })).rejects.toMatchObject({ code: "invalid_argument" });
    for (const value of [undefined, { n: "1" }, { n: Number.NaN }])
      await expect(map.putMany({ good: { n: 1 }, bad: value })).rejects.toThrow(
        `map "${map.name}", key "bad"`,
      );
    await expect(map.put("k", { n: 1, s: "x".repeat(2 ** 24) })).rejects.toMatchObject({
      code: "body_too_large",
    });
    await expect(map.put("k", { n: 1 }, { ttl: "soon" })).rejects.toMatchObject({ code: "invalid_argument" });
    await expect(map.getMany("key")).rejects.toMatchObject({ code: "invalid_argument" });
    await expect(open({ reddis: "" })).rejects.toThrow('no option "reddis"');
    await expect(map.put("k", { n: 1 }, { tll: "1s" })).rejects.toThrow('no option "tll"');
    expect(await map.size()).toBe(0);
  });

  test("bulk calls and listing, over several pages", async () => {
    const map = await open();
    const all = Object.fromEntries(
      Array.from({ length: 700 }, (_, i) => [`${i % 2 ? "odd" : "even"}:${i}`, i]),
    );
    await map.putMany(all);
    expect(await listed(map)).toEqual(all);
    expect([await map.size(), await map.size({ prefix: "odd:" })]).toEqual([700, 350]);
    expect([...(await map.getMany(["odd:3", "none", "even:2"]))]).toEqual([
      ["odd:3", 3],
      ["even:2", 2],
    ]);
    expect(await map.deleteMany(["odd:1", "none", "odd:1", "even:0"])).toBe(2);
    for (const slip of ["odd", { prefx: "odd" }])
      await expect(map.clear(slip)).rejects.toMatchObject({ code: "invalid_argument" });
    expect(await map.clear({ prefix: "odd" })).toBe(349);
    expect(await listed(map, { prefix: "even:69" })).toEqual({
      "even:690": 690,
      "even:692": 692,
      "even:694": 694,
      "even:696": 696,
      "even:698": 698,
    });
  });

  test("large values are listed a few at a time, and a bulk read has a limit in bytes", async () => {
    const map = await open();
    const all = { a: "é".repeat(2_100_000), b: 1, c: 2 };
    await map.putMany(all);
    const { store } = map.route(undefined, false);
    const slice = { partition: store.partitionOf("a"), prefix: "", after: null, until: null };
    expect(await store.scan(slice, 9)).toMatchObject({ entries: { length: 1 }, more: true });
    expect(Object.keys(await listed(map)).sort()).toEqual(["a", "b", "c"]);
    expect(await store.readWithin(["b", "none", "c"], 2)).toMatchObject([
      { text: "1" },
      undefined,
      { text: "2" },
    ]);
    await expect(store.readWithin(["b", "c"], 1)).rejects.toMatchObject({ code: "body_too_large" });
  });

  test("writes that are not awaited keep their order", async () => {
    const map = await open();
    await Promise.all([
      map.put("k", 1),
      map.update("k", (n) => n * 10),
      map.delete("k"),
      map.put("k", 2),
      map.update("k", (n) => n + 1),
    ]);
    expect(await map.get("k")).toBe(3);
  });

  test("compare-and-set has one winner, and takes fields in any order", async () => {
    const map = await open();
    const rivals = [map, await other(map)];
    const wins = await Promise.all(
      rivals.map((rival, i) => rival.compareAndSet("k", undefined, { a: i, b: 0 })),
    );
    expect(wins.filter(Boolean)).toHaveLength(1);
    expect(await map.compareAndSet("k", null, 1)).toBe(false);
    expect(await map.compareAndSet("k", { b: 0, a: wins.indexOf(true) }, undefined)).toBe(true);
    expect(await map.get("k")).toBeUndefined();
  });

  test("racing updates lose no count, and one that throws changes nothing", async () => {
    const map = await open();
    const rivals = [map, await other(map)];
    const counts = await Promise.all(
      Array.from({ length: 60 }, (_, i) => rivals[i % 2].update("n", async (n = 0) => n + 1)),
    );
    expect(new Set(counts).size).toBe(60);
    await expect(map.update("n", () => Promise.reject(new Error("no")))).rejects.toThrow("no");
    expect(await map.get("n", { fresh: true })).toBe(60);
  });

  test("an entry expires, in the near cache too; an update keeps its time and a put clears it", async () => {
    const map = await open();
    await map.putMany({ updated: 1, replaced: 1 }, { ttl: 700 });
    await Promise.all([map.update("updated", (n = 0) => n + 1, {}), map.put("replaced", 2)]);
    await eventually(() => map.get("updated")).toBeUndefined();
    await map.put("over", 1, { ttl: 0 });
    expect([await map.get("over"), await listed(map), await map.size()]).toEqual([
      undefined,
      { replaced: 2 },
      1,
    ]);
    expect(await map.compareAndSet("over", undefined, 5)).toBe(true);
  });

  test("the near cache hands out copies, reads its own writes and hears of others'", async () => {
    const map = await open();
    const far = await other(map);
    await map.put("k", { list: [1] });
    await eventually(async () => {
      (await map.get("k")).list.push("mine");
      return map.stats.hits;
    }).toBeGreaterThan(1);
    expect(await map.get("k")).toEqual({ list: [1] });
    for (let i = 0; i < 10; i++) {
      await Promise.all([map.get("k"), map.put("k", i), map.get("k")]);
      expect(await map.get("k")).toBe(i);
      await Promise.all([map.get("j"), far.put("j", i), map.get("j")]);
      await map.sync();
      expect(await map.get("j")).toBe(i);
    }
    await far.delete("k");
    await eventually(() => map.get("k")).toBeUndefined();
  });

  test("what a schema makes of a value is not shared either", async () => {
    const map = await open({ schema: z.iso.datetime().transform((text) => new Date(text)) });
    await map.put("k", "2030-01-01T00:00:00Z");
    for (let i = 0; i < 3; i++) (await map.get("k")).setTime(0);
    expect(await map.get("k")).toEqual(new Date("2030-01-01T00:00:00Z"));
  });

  test("the near cache is bounded", async () => {
    const map = await open({ nearCacheMegabytes: 0.01 });
    const keys = Array.from({ length: 100 }, (_, i) => `${i}`);
    await map.putMany(keys.map((key) => [key, "x".repeat(300)]));
    await map.getMany(keys);
    expect((await map.getMany(keys)).size).toBe(100);
    expect(map.stats.hits).toBeLessThan(11);
  });

  test("observers hear a key, a prefix or the map, with old and new values", async () => {
    const far = await open();
    const map = await other(far);
    await far.put("a:1", "before");
    const heard = { key: [], prefix: [], all: [] };
    const observation = await map.observe((change) => heard.all.push(change));
    await map.observe(({ cause }) => heard.key.push(cause), { key: "a:1" });
    await map.observe(({ key }) => heard.prefix.push(key), { prefix: "b:" });
    await far.put("a:1", null);
    await far.delete("a:1");
    await far.put("b:1", 1, { ttl: 50 });
    await eventually(() => heard.all.length).toBe(4);
    expect(heard.all.sort((a, b) => a.key.localeCompare(b.key))).toStrictEqual([
      { map: map.name, key: "a:1", cause: "put", old: "before", new: null },
      { map: map.name, key: "a:1", cause: "delete", old: null },
      { map: map.name, key: "b:1", cause: "put", new: 1 },
      { map: map.name, key: "b:1", cause: "expire", old: 1 },
    ]);
    observation.close();
    await far.put("b:2", 1);
    await eventually(() => heard.prefix).toEqual(["b:1", "b:1", "b:2"]);
    expect([heard.key, heard.all.length]).toEqual([["put", "delete"], 4]);
  });
}
