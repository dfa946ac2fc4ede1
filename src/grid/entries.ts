import { isDeepStrictEqual } from "node:util";
import type { Channel } from "../broker/channel.js";
import type { Turns } from "../broker/turns.js";
import type { Duration } from "../definitions/duration.js";
import type { KeyPrefix } from "../definitions/maps.js";
import type { TransactionOption } from "../definitions/messaging.js";
import { checkCall } from "../definitions/options.js";
import type { Local } from "./local.js";
import { type Cached, toCached } from "./near-cache.js";
import { ABSENT, KEEP_TTL, type Slice, type Store, type Write } from "./store.js";
import { checkEntries, checkKey, checkKeys, checkTtl, MAX_VALUE_BYTES, type Values } from "./values.js";

export const PAGE = 256;
const MAX_READ_BYTES = 256 * 2 ** 20;

type Reading = TransactionOption & { fresh?: boolean | undefined };
type Writing = TransactionOption & { ttl?: Duration | undefined };

const READ = { writes: false, takes: { fresh: true, tx: true } } as const;
const WRITE = { writes: true, takes: { ttl: true, tx: true } } as const;
const DELETE = { writes: true, takes: { tx: true } } as const;
const LIST = { writes: false, takes: { prefix: true, tx: true } } as const;
const CALLS = {
  "get()": READ,
  "getMany()": READ,
  "put()": WRITE,
  "putMany()": WRITE,
  "compareAndSet()": WRITE,
  "update()": WRITE,
  "delete()": DELETE,
  "deleteMany()": DELETE,
  "entries()": LIST,
  "size()": LIST,
  "clear()": { ...LIST, writes: true },
};
type Call = keyof typeof CALLS;

/** How one call reaches its store. */
export interface Path {
  readonly store: Store;
  readonly turns: Turns;
  /** The transaction that it joins. */
  readonly channel?: Channel | undefined;
  /** Only code outside every transaction is served from the near cache. */
  readonly mayCache: boolean;
}

/** Finds a call's path from its `tx` and from where it was made, or refuses it. */
export type Router = (options: TransactionOption | undefined, writing: boolean) => Path;

/** Reading and writing a map's entries, the same for both stores. */
export class Entries {
  constructor(
    readonly name: string,
    protected readonly local: Local,
    protected readonly values: Values,
    protected readonly route: Router,
    private readonly defaults: { readonly ttlMs: number | undefined; readonly caches: boolean },
  ) {}

  get stats(): Local["stats"] {
    return this.local.stats;
  }

  get(key: string, options?: Reading): Promise<unknown> {
    try {
      const path = this.#pathOf("get()", options);
      const caches = this.#caches(path, options);
      const cached = caches ? this.local.cache.get(key) : undefined;
      if (cached === undefined) return tracked(path, this.#get(path, checkKey(key), caches));
      this.local.stats.hits++;
      return Promise.resolve(this.values.fromCache(key, cached));
    } catch (error) {
      return Promise.reject(error);
    }
  }

  getMany(keys: Iterable<string>, options?: Reading): Promise<Map<string, unknown>> {
    return this.#run("getMany()", options, async (path) => {
      const caches = this.#caches(path, options);
      const found = new Map(
        checkKeys(keys).map((key) => [key, caches ? this.local.cache.get(key) : undefined]),
      );
      const missing = [...found.keys()].filter((key) => !found.get(key));
      this.local.stats.hits += found.size - missing.length;
      const loaded = missing.length > 0 ? await this.#load(path, missing, caches) : [];
      for (const [i, key] of missing.entries()) found.set(key, loaded[i]);
      const result = new Map<string, unknown>();
      for (const [key, cached] of found)
        if (cached?.text !== undefined) result.set(key, await this.values.fromCache(key, cached));
      return result;
    });
  }

  put(key: string, value: unknown, options?: Writing): Promise<void> {
    return this.#run("put()", options, (path) => this.#put(path, [[checkKey(key), value]], options));
  }

  putMany(entries: object, options?: Writing): Promise<void> {
    return this.#run("putMany()", options, (path) => this.#put(path, checkEntries(entries), options));
  }

  delete(key: string, options?: TransactionOption): Promise<boolean> {
    return this.#run("delete()", options, async (path) => (await this.#delete(path, [checkKey(key)])) > 0);
  }

  deleteMany(keys: Iterable<string>, options?: TransactionOption): Promise<number> {
    return this.#run("deleteMany()", options, (path) => this.#delete(path, checkKeys(keys)));
  }

  compareAndSet(key: string, expected: unknown, value: unknown, options?: Writing): Promise<boolean> {
    return this.#run("compareAndSet()", options, (path) => {
      const texts = Promise.all([expected, value].map((side) => this.#encodeOrAbsent(key, side)));
      texts.catch(() => {});
      return this.#change(path, key, options, async (was) => {
        const [wanted = null, text = null] = await texts;
        const matches =
          was === wanted || (!!was && !!wanted && isDeepStrictEqual(JSON.parse(was), JSON.parse(wanted)));
        return { text: matches ? text : undefined, result: matches };
      });
    });
  }

  update(key: string, change: (value: unknown) => unknown, options?: Writing): Promise<unknown> {
    return this.#run("update()", options, (path) =>
      this.#change(path, key, options, async (was) => {
        const result = await change(await this.values.decode(key, was));
        return { text: await this.#encodeOrAbsent(key, result), result };
      }),
    );
  }

  async *entries(options?: KeyPrefix & TransactionOption): AsyncGenerator<[string, unknown]> {
    for await (const page of pages(this.#pathOf("entries()", options).store, prefixOf(options)))
      for (const [key, text] of page) yield [key, await this.values.decode(key, text)];
  }

  size(options?: KeyPrefix & TransactionOption): Promise<number> {
    return this.#run("size()", options, async ({ store }) => {
      const counts = partitionsOf(store).map((partition) =>
        store.split(partition, prefixOf(options), 2 ** 31 - 1),
      );
      return (await Promise.all(counts)).reduce((sum, { size }) => sum + size, 0);
    });
  }

  clear(options?: KeyPrefix & TransactionOption): Promise<number> {
    return this.#run("clear()", options, async (path) => {
      let count = 0;
      for await (const page of pages(path.store, prefixOf(options)))
        count += await this.#delete(
          path,
          page.map(([key]) => key),
        );
      return count;
    });
  }

  #pathOf(call: Call, options: TransactionOption | undefined): Path {
    const { takes, writes } = CALLS[call];
    checkCall(call, options, takes);
    return this.route(options, writes);
  }

  #run<T>(call: Call, options: TransactionOption | undefined, work: (path: Path) => Promise<T>): Promise<T> {
    let path: Path | undefined;
    try {
      path = this.#pathOf(call, options);
      return tracked(path, work(path));
    } catch (error) {
      return tracked(path, Promise.reject(error));
    }
  }

  #caches(path: Path, options: Reading | undefined): boolean {
    return path.mayCache && this.defaults.caches && !options?.fresh;
  }

  #get(path: Path, key: string, caches: boolean): Promise<unknown> {
    if (caches)
      return this.#load(path, [key], true).then(([cached]) => this.values.fromCache(key, cached as Cached));
    return path.store.read([key]).then(([stored]) => this.values.decode(key, stored?.text));
  }

  async #load({ store }: Path, keys: string[], caches: boolean): Promise<Cached[]> {
    const read = () =>
      keys.length * MAX_VALUE_BYTES > MAX_READ_BYTES
        ? store.readWithin(keys, MAX_READ_BYTES)
        : store.read(keys);
    if (!caches) return (await read()).map((stored) => toCached(stored));
    this.local.stats.misses += keys.length;
    const following = this.local.follow();
    if (following) await following;
    return this.local.cache.fill(keys, read);
  }

  #put(path: Path, entries: [string, unknown][], options: Writing | undefined): Promise<void> {
    const ttlMs = checkTtl(options?.ttl) ?? this.defaults.ttlMs;
    // Now, since the caller may change a value while this waits for its turn.
    const texts = entries.map(([key, value]) => this.values.encode(key, value));
    const late = texts.some((text) => typeof text !== "string") ? Promise.all(texts) : undefined;
    late?.catch(() => {});
    const keys = entries.map(([key]) => key);
    return path.turns.take(keys, async () => {
      const ready = late ? await late : (texts as string[]);
      await this.#write(
        path.store,
        keys.map((key, i) => ({ key, text: ready[i] as string, ttlMs })),
      );
    });
  }

  #delete({ store, turns }: Path, keys: string[]): Promise<number> {
    const writes = keys.map((key) => ({ key, text: null }));
    return turns.take(keys, async () => (await this.#write(store, writes)).replaceAll("a", "").length);
  }

  /** Writes what `decide` makes of the entry, if the entry is still the same, and else decides again. */
  #change<T>(
    path: Path,
    key: string,
    options: Writing | undefined,
    decide: (was: string | null) => Promise<{ text: string | null | undefined; result: T }>,
  ): Promise<T> {
    const ttlMs = checkTtl(options?.ttl) ?? this.defaults.ttlMs ?? KEEP_TTL;
    const attempt = async (store: Store) => {
      const was = (await store.read([key], true))[0]?.text ?? null;
      const decision = await decide(was);
      const { text } = decision;
      if (text === undefined) return decision;
      return (await this.#write(store, [{ key, text, expected: was ?? ABSENT, ttlMs }])) === "f"
        ? undefined
        : decision;
    };
    return path.turns.take([checkKey(key)], async () => {
      let decision = await attempt(path.store);
      for (let losses = 1; !decision; losses++) decision = await path.store.contend(losses, attempt);
      // What was decided on is newer than the cache may know, even if nothing was written.
      this.local.cache.forget(key);
      return decision.result;
    });
  }

  async #write(store: Store, writes: Write[]): Promise<string> {
    try {
      return writes.length > 0 ? await store.write(writes) : "";
    } finally {
      // After a failure too, which leaves it open whether the write was made.
      for (const { key } of writes) this.local.cache.forget(key);
    }
  }

  #encodeOrAbsent(key: string, value: unknown): string | null | Promise<string> {
    return value === undefined ? null : this.values.encode(key, value);
  }
}

function tracked<T>(path: Path | undefined, call: Promise<T>): Promise<T> {
  return path?.channel ? path.channel.track(call) : call;
}

export function prefixOf(options: KeyPrefix | undefined): string {
  return checkKey(options?.prefix ?? "", "prefix");
}

export function partitionsOf(store: Store): number[] {
  return Array.from({ length: store.partitions }, (_, partition) => partition);
}

async function* pages(store: Store, prefix: string): AsyncGenerator<[string, string][]> {
  for (const partition of partitionsOf(store))
    yield* pagesOf(store, { partition, prefix, after: null, until: null });
}

export async function* pagesOf(store: Store, slice: Slice): AsyncGenerator<[string, string][]> {
  for (let { after } = slice; ; ) {
    const { entries, more } = await store.scan({ ...slice, after }, PAGE);
    yield entries;
    after = entries.at(-1)?.[0] ?? null;
    if (!more || after === slice.until) return;
  }
}
