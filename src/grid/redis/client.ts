import { Cluster, Redis, type RedisOptions } from "ioredis";
import { SodaError } from "../../errors.js";
import type { Address } from "./address.js";
import { unreachable } from "./faults.js";

/** A node that is silent for this long is asked no further, and its successor is looked for. */
export const SILENCE_MS = 5_000;

export function optionsOf({ options }: Address) {
  return {
    ...options,
    protocol: 2,
    commandTimeout: SILENCE_MS,
    connectTimeout: SILENCE_MS,
    disconnectTimeout: 100,
  } satisfies RedisOptions;
}

/** A client that finds the nodes, and connects again by itself. */
export function newClient(address: Address, isCluster: boolean): Redis | Cluster {
  const { nodes } = address;
  const options = optionsOf(address);
  const client = isCluster
    ? new Cluster([...nodes], {
        redisOptions: options,
        maxRedirections: 4,
        retryDelayOnTryAgain: 10,
        commandTimeoutIncludesOfflineQueue: true,
        // A certificate names a host, and not its address.
        ...(options.tls && { dnsLookup: (host, done) => done(null, host) }),
      })
    : new Redis({ ...options, ...nodes[0], maxRetriesPerRequest: 0, retryStrategy: () => 100 });
  // The library drops the promise of its own ASKING, whose rejection would end the process.
  client.on("+node", (node: Redis) => {
    const asking = node.asking.bind(node);
    node.asking = () => asking().catch(() => "OK");
  });
  // The calls that fail report it.
  return client.on("error", () => {});
}

/** For a client that has been waited for in vain. A Redis without TLS takes a handshake for the start of a command, and waits too. */
export function silence(client: Redis | Cluster, ms: number): Error {
  const inHandshake =
    client instanceof Redis &&
    client.options.tls &&
    client.status === "connecting" &&
    client.stream?.readyState === "open";
  const late = `within ${Math.round(ms)} ms`;
  return new Error(
    inHandshake
      ? `it did not answer the TLS handshake ${late}. If it has no TLS, use redis://`
      : `it did not answer ${late}`,
  );
}

/** Finds out what is at an address, and refuses a server that could lose entries. */
export async function probe(address: Address, timeoutMs: number): Promise<{ isCluster: boolean }> {
  const info = await firstInfo(address, Math.min(timeoutMs / address.nodes.length, SILENCE_MS));
  if (/^maxmemory:[1-9]/m.test(info) && /^maxmemory_policy:(?!noeviction)/m.test(info))
    throw new SodaError("store_unavailable", `Redis at ${address.shown} evicts keys when it is full`, {
      hint: "That would lose acknowledged writes. Set its maxmemory-policy to noeviction.",
    });
  return { isCluster: /^cluster_enabled:1/m.test(info) };
}

/** The INFO of the first node that answers within `ms`. */
async function firstInfo(address: Address, ms: number): Promise<string> {
  let problem: unknown;
  for (const node of address.nodes) {
    const limits = { commandTimeout: ms, connectTimeout: 0, retryStrategy: null };
    const redis = new Redis({ ...optionsOf(address), ...node, ...limits });
    let reported: unknown;
    redis.on("error", (error) => {
      reported ??= error;
    });
    try {
      const info = await redis.info();
      // The client goes on in database 0 if it cannot select another.
      if (reported) throw reported;
      return info;
    } catch (error) {
      problem = reported ?? (/timed out/.test((error as Error).message) ? silence(redis, ms) : error);
    } finally {
      redis.disconnect();
    }
  }
  throw unreachable(address.shown, problem);
}
