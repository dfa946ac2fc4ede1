import { LRUCache } from "lru-cache";
import type { Pool } from "../database/pool.js";
import { toParameter } from "../database/session.js";
import { type Duration, toMs } from "../definitions/duration.js";
import { checkCall } from "../definitions/options.js";
import type { AnyRow } from "../definitions/query.js";
import type { Observer } from "./observer.js";
import { bind } from "./parameters.js";
import { Result } from "./result.js";
import type { Shape } from "./shape.js";

export interface CacheOptions {
  /** Vouches that the result changes only with these tables and those that the query names. */
  tables?: readonly string[] | undefined;
  /** The longest that a result is kept, for one that also changes with time. */
  ttl?: Duration | undefined;
}

const OPTIONS = { tables: true, ttl: true } as const;

type Rows = readonly Readonly<AnyRow>[];

interface Entry {
  readonly rows: Promise<Rows>;
  readonly startedAt: number;
  shape?: Shape;
  leave?: () => void;
  dropped?: true;
}

/** An entry's own bookkeeping. */
const OVERHEAD_BYTES = 800;
/** A query whose results have all been invalidated will soon be asked again, so its triggers stay. */
const LINGER_MS = 5 * 60_000;

/** Results of queries, each kept until a change in the database concerns it. */
export class Cache {
  readonly stats = { hits: 0, misses: 0 };
  readonly #entries: LRUCache<string, { entry: Entry }>;
  readonly #queryIds = new LRUCache<string, number>({ max: 10_000 });
  #lastQueryId = 0;
  #writes = 0;
  #heardWrites = 0;

  /** `poolFor` gives the calling code a pool, or throws if it may not have one. */
  constructor(
    private readonly observer: Observer,
    private readonly poolFor: () => Pool,
    maxBytes: number,
  ) {
    this.#entries = new LRUCache({
      maxSize: maxBytes,
      dispose({ entry }) {
        entry.dropped = true;
        entry.leave?.();
      },
    });
  }

  /** The rows, which callers share and so are frozen. Concurrent misses share one run of the query. */
  query<Row = AnyRow>(
    sql: string,
    values: readonly unknown[] = [],
    options?: CacheOptions,
  ): Promise<readonly Readonly<Row>[]> {
    try {
      checkCall("cache.query()", options, OPTIONS);
      if (this.#heardWrites !== this.#writes && this.#entries.size > 0)
        return this.#afterSync(sql, values, options);
      return this.#lookUp(sql, values, options);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  /** Resolves once nothing is cached that a commit before the call has outdated. */
  async sync(): Promise<void> {
    const writes = this.#writes;
    if (this.#entries.size > 0) {
      this.poolFor();
      await this.observer.feed.read();
    }
    this.#heardWrites = Math.max(this.#heardWrites, writes);
  }

  clear(): void {
    this.#entries.clear();
  }

  /** For the broker, which has committed something that the next lookup must see. */
  noteWrite(): void {
    this.#writes++;
  }

  async #afterSync(
    sql: string,
    values: readonly unknown[],
    options: CacheOptions | undefined,
  ): Promise<Rows> {
    await this.sync();
    return this.#lookUp(sql, values, options);
  }

  #lookUp(sql: string, values: readonly unknown[], options: CacheOptions | undefined): Promise<Rows> {
    const key = this.#keyOf(options?.tables ? JSON.stringify([sql, options.tables]) : sql, values);
    const entry = this.#entries.get(key)?.entry;
    const ttlMs = options?.ttl === undefined ? Infinity : toMs(options.ttl, "ttl");
    // One with no shape has yet to run its query.
    if (
      entry &&
      (!entry.shape || this.observer.covers(entry.shape)) &&
      (ttlMs === Infinity || performance.now() - entry.startedAt < ttlMs)
    ) {
      this.stats.hits++;
      return entry.rows;
    }
    this.stats.misses++;
    return this.#load(key, sql, values, options?.tables);
  }

  #keyOf(query: string, values: readonly unknown[]): string {
    let id = this.#queryIds.get(query);
    if (id === undefined) {
      id = ++this.#lastQueryId;
      this.#queryIds.set(query, id);
    }
    let key = `${id}`;
    for (const value of Array.isArray(values) ? values : bind(values).values) {
      const sent = typeof value === "number" ? `${value}` : toParameter(value);
      key += typeof sent === "string" ? ` ${sent.length}:${sent}` : ` #${sent?.toString("hex") ?? "-"}`;
    }
    return key;
  }

  #load(key: string, sql: string, values: readonly unknown[], tables: CacheOptions["tables"]): Promise<Rows> {
    const pool = this.poolFor();
    const parameters = bind(values);
    const drop = () => {
      if (!entry.dropped) this.#entries.delete(key);
    };
    const load = async () => {
      const { shape, leave } = await this.observer.follow(
        { sql, tables },
        { parameters, stale: drop },
        LINGER_MS,
        pool,
      );
      Object.assign(entry, { shape, leave });
      if (entry.dropped) leave();
      const result = await Result.read(pool, shape.statement, parameters);
      const size = OVERHEAD_BYTES + key.length + result.bytes;
      if (size > this.#entries.maxSize) drop();
      // The size of an entry is only read when its value changes.
      else if (!entry.dropped) this.#entries.set(key, { entry }, { size, noDisposeOnSet: true });
      return frozen(result.rows());
    };
    const entry: Entry = { rows: load(), startedAt: performance.now() };
    entry.rows.catch(drop);
    this.#entries.set(key, { entry }, { size: Math.min(OVERHEAD_BYTES, this.#entries.maxSize) });
    return entry.rows;
  }
}

function frozen<T>(value: T): T {
  if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) return value;
  for (const part of Object.values(value)) frozen(part);
  return Object.freeze(value);
}
