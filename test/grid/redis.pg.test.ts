import { inspect } from "node:util";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { parseAddress } from "../../dist/grid/redis/address.js";
import { Server } from "../../dist/grid/redis/server.js";
import { contract, entryProcessor, messageType, service } from "../../dist/index.js";
import { eventually, unique, useLab } from "../support/lab.js";
import { isKeptByHosts } from "./hosted-suite.js";
import { holdsAcrossProcesses } from "./processes.js";
import { type Node, redisServers } from "./redis.js";
import { behavesLikeAMap } from "./suite.js";

const servers = redisServers();
let redis: Node;
beforeAll(async () => {
  redis = await servers.start();
});
afterAll(() => servers.stop());
const lab = useLab();

const store = () => ({ redis: redis.url });
behavesLikeAMap(lab, store);
isKeptByHosts(lab, store);
holdsAcrossProcesses(lab, store);

test("a name has one store, by whatever address that is reached", async () => {
  const broker = await lab.connect();
  const [inRedis, inDatabase] = [await lab.admin.map(unique("m"), store()), await lab.admin.map(unique("m"))];
  await inRedis.put("k", 1);
  const refused = [
    () => broker.map(inRedis.name),
    () => broker.map(inDatabase.name, store()),
    () => broker.map(inRedis.name, { redis: `${redis.url}/1` }),
    () => broker.map(inRedis.name, { redis: true, placeBy: ":" }),
    () => broker.transaction((tx) => tx.map(inRedis.name).get("k")),
    () => lab.rows("select soda.map_put($1, 'k', '2')", inRedis.name),
  ];
  for (const attempt of refused) await expect(attempt()).rejects.toMatchObject({ code: "store_mismatch" });
  for (const address of [true, redis.url.replace("127.0.0.1", "localhost")])
    expect(await (await broker.map(inRedis.name, { redis: address })).get("k")).toBe(1);
});

test("the password is shown nowhere", async () => {
  const map = await lab.admin.map(unique("m"), store());
  const attempts = [
    lab.admin.map(map.name),
    lab.admin.map(unique("m"), { redis: redis.url.replace("@", "wrong@") }),
    lab.admin.map(unique("m"), { redis: redis.url.replace("redis:", "http:") }),
    lab.admin.map(map.name, { redis: `${redis.url}/99` }),
  ];
  const failures = await Promise.all(attempts.map((attempt) => attempt.catch((error) => error)));
  expect(failures.map(({ code }) => code)).toEqual([
    "store_mismatch",
    "store_unavailable",
    "invalid_argument",
    "store_unavailable",
  ]);
  expect(failures[1].message).toContain("WRONGPASS");
  const shown = [map, failures, await lab.rows("select * from soda.maps"), await lab.admin.status()];
  expect(inspect(shown, { depth: 12 })).not.toContain("s3cret");
});

test("TLS to a Redis without it fails at the timeout, and says why", async () => {
  const secure = redis.url.replace("redis:", "rediss:");
  await expect(lab.admin.map(unique("m"), { redis: [secure, secure], timeout: "1s" })).rejects.toMatchObject({
    code: "store_unavailable",
    message: expect.stringMatching(/within 500 ms.* use redis:/),
  });

  // As when the server of an open map comes back without TLS. The attempt never ends, so only the deadline can.
  const server = new Server(parseAddress(secure), false, () => {});
  onTestFinished(() => server.close());
  await eventually(() => server.client.stream?.connecting).toBe(false);
  await expect(server.persist(performance.now() + 20, () => new Promise(() => {}))).rejects.toThrow(
    /use redis:/,
  );
});

test("a host that may only read a map changes it through no processor", async () => {
  const role = `${new URL(lab.database.options.url).pathname.slice(1)}_host`;
  const map = await lab.admin.map(unique("m"), store());
  const setter = entryProcessor(unique("setter"), { map: map.name, run: (entry) => entry.set(1) });
  await lab.admin.deploy([setter]);
  await lab.admin.query(`
    create role ${role}; grant ${role} to current_user;
    select soda.grant_map('${map.name}', '${role}', read_only => true), soda.grant_receive('${setter.name}', '${role}')`);
  const host = await lab.connect({ url: `${lab.database.options.url}?options=-c%20role%3D${role}` });
  await host.map(map.name, store());
  await host.start([setter]);
  map.invoke(setter, "k").catch(() => {});
  await eventually(() => inspect(host.logged)).toContain("may not change");
  expect(await map.get("k")).toBeUndefined();
  await lab.rows("select soda.drop_service($1)", setter.name);
});

test("a handler writes only through outsideTransaction, and that outlasts its rollback", async () => {
  const broker = await lab.connect();
  const map = await broker.map(unique("m"), store());
  await expect(broker.transaction(() => map.put("k", 1))).rejects.toMatchObject({
    code: "inside_transaction",
  });
  await expect(broker.transaction((tx) => map.get("k", { tx }))).rejects.toMatchObject({
    code: "inside_transaction",
  });
  const Count = messageType("Count");
  const counter = service(unique("counter"), {
    contracts: [contract("Counting", { initiator: [Count] })],
    retry: { delay: 1 },
    on: {
      async Count(_, ctx) {
        await (await ctx.map(map.name, { redis: true })).outsideTransaction.update("n", (n = 0) => n + 1);
        if (ctx.attempt === 1) throw new Error("once");
      },
    },
  });
  await broker.start([counter]);
  await broker.post(counter, Count);
  await eventually(() => map.get("n")).toBe(2);
});

test("updates whose connections are cut, and whose scripts are flushed, are each made once", async () => {
  const map = await (await lab.connect()).map(unique("m"), store());
  const keys = ["a", "b", "c", "d"];
  let cuts = 0;
  const counts = await Promise.all([
    ...keys.map(async (key) => {
      let made = 0;
      for (; cuts < 12; made++) await map.update(key, (n = 0) => n + 1);
      return made;
    }),
    (async () => {
      for (; cuts < 12; cuts++) {
        const before = await map.get("a", { fresh: true });
        await eventually(() => map.get("a", { fresh: true })).not.toBe(before);
        await (cuts % 4 ? redis.admin.client("KILL", "TYPE", "normal") : redis.admin.script("FLUSH"));
      }
    })(),
  ]);
  expect([...(await map.getMany(keys, { fresh: true })).values()]).toEqual(counts.slice(0, 4));
});

test("a plain put takes three commands, and when it is sent again does not undo a later write", async () => {
  const { url, admin } = await servers.start();
  const map = await (await lab.connect()).map(unique("m"), { redis: url, nearCacheMegabytes: 0 });
  await map.put("k", 1);
  const monitor = await admin.monitor();
  const seen = [];
  monitor.on("monitor", (_, args, source) => seen.push({ args, source }));
  await map.put("k", 2);
  const inScript = () => seen.filter(({ source }) => source === "lua").map(({ args }) => args[0]);
  await eventually(inScript).toEqual(["HMGET", "SET", "HSET"]);
  monitor.disconnect();

  const { args } = seen.find(({ args }) => args[0] === "evalsha");
  await (await lab.admin.map(map.name, { redis: true })).put("k", 3);
  expect([await admin.call(...args), await map.get("k")]).toEqual(["p", 3]);
  await map.put("k", 4);
  await expect(admin.call(...args)).rejects.toThrow("given up");
  await expect(admin.call(...args)).rejects.toThrow("given up");
  expect(await map.get("k")).toBe(4);
});

test("large values are written and listed in several scripts", async () => {
  const map = await lab.admin.map(unique("m"), store());
  const text = "x".repeat(7_000_000);
  await map.putMany([..."abcde"].map((key) => [key, text]));
  const prefix = await lab.value("select redis_prefix from soda.map where name = $1", map.name);
  const [receipt] = await redis.admin.keys(`${prefix}:*:writer:*`);
  expect(await redis.admin.get(receipt)).toBe("2");
  let listed = "";
  for await (const [key, value] of map.entries()) listed += value === text ? key : "?";
  expect(listed).toBe("abcde");
  await map.drop();
});

test("what a dropped sink left in the log does not reach the next", async () => {
  const [broker, table] = [await lab.connect(), unique("t")];
  await lab.rows(`create table ${table} (key text primary key, value int)`);
  const { name } = await lab.admin.map(unique("m"), store());
  const reopen = () => lab.admin.map(name, store());
  await lab.rows(`select soda.create_write_behind($1, $2, 'key', '{"value": "$"}')`, name, table);
  await (await reopen()).putMany({ deleted: 1, changed: 1 });
  await lab.rows("select soda.drop_write_behind($1, $2)", name, table);
  await (await reopen()).delete("deleted");
  await (await reopen()).put("changed", 2);
  await (await broker.map(name, store())).writeBehind({ table, key: "key", columns: { value: "$" } });
  await eventually(() => lab.rows(`select * from ${table}`)).toEqual([{ key: "changed", value: 2 }]);
  await lab.rows("select soda.drop_write_behind($1, $2)", name, table);
});

test("a write is not acknowledged without its backup, and is made once when that is back", async () => {
  const primary = await servers.start();
  const replica = await servers.startReplicaOf(primary);
  const broker = await lab.connect();
  const map = await broker.map(unique("m"), { redis: primary.url });
  await broker.map(map.name, { redis: true, timeout: 100 });
  replica.child.kill("SIGSTOP");
  await expect(map.put("k", 1)).rejects.toMatchObject({
    code: "write_unconfirmed",
    message: expect.stringMatching(/0 of 1 backups/),
  });

  await broker.map(map.name, { redis: true, timeout: "30s" });
  await primary.admin.config("RESETSTAT");
  const updated = map.update("k", (n) => n + 1);
  await eventually(() => primary.admin.info("commandstats")).toMatch(/cmdstat_wait:calls=[2-9]/);
  replica.child.kill("SIGCONT");
  expect([await updated, await map.get("k")]).toEqual([2, 2]);

  await replica.kill();
  const put = map.put("k", 3);
  await lab.rows("select soda.alter_map($1, backups => 0)", map.name);
  await put;

  // Out of touch, the near cache stops serving.
  await eventually(() => map.get("k").then(() => map.stats.hits)).toBeGreaterThan(0);
  await broker.map(map.name, { redis: true, timeout: 100 });
  await primary.kill();
  await eventually(() => map.get("k").catch(({ code }) => code)).toBe("store_unavailable");
});

test("when Redis loses its data, the near cache does too, and observers are told", async () => {
  const map = await (await lab.connect()).map(unique("m"), { redis: `${redis.url}/2` });
  let gaps = 0;
  await map.observe(() => {}, { onGap: () => gaps++ });
  await map.put("k", 1);
  await map.sync();
  await map.get("k");
  await redis.admin.multi().select(2).flushdb().select(0).exec();
  await eventually(() => map.get("k")).toBeUndefined();
  await eventually(() => gaps).toBe(1);
});

test("an empty server at the recorded address is announced, and the one that it replaced is refused", async () => {
  const { name } = await lab.admin.map(unique("m"), store());
  const marker = await lab.value("select redis_prefix || ':map' from soda.map where name = $1", name);
  const first = await redis.admin.getdel(marker);
  const broker = await lab.connect();
  await broker.map(name, store());
  expect(broker.logged).toMatchObject([{ level: "warn", message: expect.stringContaining("starts empty") }]);
  await redis.admin.set(marker, first);
  await expect((await lab.connect()).map(name, store())).rejects.toMatchObject({ code: "store_mismatch" });
});

test("a full server refuses writes whole, and its changes still reach their table", async () => {
  const [{ url, admin }, broker, table] = [await servers.start(), await lab.connect(), unique("t")];
  await lab.rows(`create table ${table} (key text primary key, value int)`);
  const map = await lab.admin.map(unique("m"), { redis: url });
  await (await broker.map(map.name, { redis: true })).writeBehind({
    table,
    key: "key",
    columns: { value: "$" },
  });
  await broker.close();
  await map.put("kept", 1);
  await admin.config("SET", "maxmemory", 1);
  await expect(map.putMany({ a: 1, b: 2 })).rejects.toMatchObject({
    code: "store_unavailable",
    message: expect.stringContaining("OOM"),
  });
  const host = await lab.connect();
  await host.start();
  await eventually(() => lab.rows(`select * from ${table}`)).toEqual([{ key: "kept", value: 1 }]);
  expect(await map.size()).toBe(1);

  await lab.rows("select soda.alter_map($1, redis => $2)", map.name, url.replace("@", "wrong@"));
  await host.close();
  await (await lab.connect()).start();
  await eventually(async () => (await lab.admin.status()).waiting).toContainEqual(
    expect.objectContaining({ reason: "unrelayed", summary: expect.stringContaining("WRONGPASS") }),
  );
  await lab.rows("select soda.drop_write_behind($1, $2)", map.name, table);
});

test("a dropped map refuses those who still have it open, and its name is free", async () => {
  const map = await lab.admin.map(unique("m"), store());
  const far = await (await lab.connect()).map(map.name, store());
  await map.put("k", 1);
  await map.drop();
  await expect(far.put("k", 2)).rejects.toMatchObject({ code: "unknown_object" });
  expect(await (await lab.admin.map(map.name)).get("k")).toBeUndefined();
});

test("a server that evicts keys is refused", async () => {
  const { url } = await servers.start("--maxmemory", "100mb", "--maxmemory-policy", "allkeys-lru");
  await expect(lab.admin.map(unique("m"), { redis: url })).rejects.toThrow("evicts keys");
});
