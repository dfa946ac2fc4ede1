import assert from "node:assert/strict";
import { Cluster, Redis } from "ioredis";
import { connect } from "pg-soda";
import { tsImport } from "tsx/esm/api";
import { median } from "../support/statistics.mjs";
import { createPool, scaled, seconds, settle, slices, together } from "../support/tools.mjs";

const CALLERS = 32;
const HOT_KEYS = 1_000;

/** A map and a bare client on one store, measured in turns so that both meet the same conditions. */
export async function compare({ location, scale, store, size }) {
  const keys = Array.from({ length: scaled(10_000 * size, scale) }, (_, n) => `order:${n}`);
  const lines = Array.from({ length: 2 * size }, (_, n) => ({ sku: `item-${n}`, quantity: n, price: 4.5 }));
  const value = { id: 7, state: "open", lines };
  const broker = await connect(location);
  const bare = store === "database" ? await barePostgres(location) : await bareRedis(store);
  const map = await broker.map("bench", { ...bare.options, nearCacheMegabytes: 0 });
  for (const some of slices(keys, 1_000)) {
    await map.putMany(some.map((key) => [key, value]));
    await bare.fill(some, JSON.stringify(value));
  }
  await settle(broker);

  const rates = {};
  const measure = async (name, callers, call, among = keys.length) => {
    let [calls, next] = [0, 0];
    const [start, length] = [seconds(), Math.max(0.2 * Math.min(scale, 1), 0.02)];
    await together(callers, async () => {
      while (calls++ % 64 > 0 || seconds() < start + length) {
        next = (next + 7919) % among;
        await call(keys[next]);
        if (callers > 1 && seconds() >= start + length) break;
      }
    });
    rates[name] = [...(rates[name] ?? []), calls / (seconds() - start)];
  };
  for (let round = 0; round < 4; round++) {
    for (const [pace, callers] of Object.entries({ one: 1, many: CALLERS })) {
      await measure(`get ${pace}`, callers, (key) => map.get(key));
      await measure(`bare get ${pace}`, callers, (key) => bare.get(key).then(JSON.parse));
      await measure(`put ${pace}`, callers, (key) => map.put(key, value));
      await measure(`bare put ${pace}`, callers, (key) => bare.put(key, JSON.stringify(value)));
    }
  }
  assert.deepEqual(await map.get(keys[0]), value);

  const cached = await broker.map("bench", bare.options);
  const hot = Math.min(HOT_KEYS, keys.length);
  for (let round = 0; round < 4; round++) {
    await cached.sync();
    await cached.getMany(keys.slice(0, hot));
    const { misses } = cached.stats;
    await measure("hit", 1, (key) => cached.get(key), hot);
    assert.equal(cached.stats.misses, misses);
    await measure("bare hit", 1, bare.get, hot);
  }
  await broker.close();
  await bare.stop();
  // The first round warms up.
  return Object.fromEntries(Object.entries(rates).map(([name, [, ...kept]]) => [name, median(kept)]));
}

async function barePostgres({ url }) {
  const pool = createPool(url, 10);
  await pool.query("create table entry (key text primary key, value json not null)");
  const put = "insert into entry values ($1, $2) on conflict (key) do update set value = excluded.value";
  const get = "select value::text from entry where key = $1";
  return {
    fill: (keys, text) => pool.query("insert into entry select unnest($1::text[]), $2", [keys, text]),
    get: async (key) => (await pool.query({ name: "get", text: get, values: [key] })).rows[0].value,
    put: (key, text) => pool.query({ name: "put", text: put, values: [key, text] }),
    stop: () => pool.end(),
  };
}

/** Where there are replicas, each SET is followed by a WAIT on its connection, which is the same guarantee. */
async function bareRedis(store) {
  const { redisServers, PASSWORD: password } = await tsImport("../../test/grid/redis.ts", import.meta.url);
  const servers = redisServers();
  const [first] = store === "cluster" ? await servers.startCluster() : [await servers.start()];
  if (store === "replicated") await servers.startReplicaOf(first);
  const node = { host: "127.0.0.1", port: first.port };
  const client =
    store === "cluster"
      ? new Cluster([node], { redisOptions: { password } })
      : new Redis({ ...node, password });
  const setAndWait = async (key, text) => {
    assert.deepEqual(await client.pipeline().set(key, text).wait(1, 5_000).exec(), [
      [null, "OK"],
      [null, 1],
    ]);
  };
  return {
    options: { redis: first.url },
    fill: (keys, text) => Promise.all(keys.map((key) => client.set(key, text))),
    get: (key) => client.get(key),
    put: store === "single" ? (key, text) => client.set(key, text) : setAndWait,
    stop() {
      client.disconnect();
      return servers.stop();
    },
  };
}
