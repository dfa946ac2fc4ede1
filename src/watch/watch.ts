import type { Pool } from "../database/pool.js";
import { checkCall } from "../definitions/options.js";
import type { AnyRow } from "../definitions/query.js";
import { describeError, SodaError } from "../errors.js";
import type { Log } from "../log.js";
import type { Observer } from "./observer.js";
import { bind, type Parameters } from "./parameters.js";
import type { Rerun, Reruns } from "./reruns.js";
import { Result } from "./result.js";
import type { Shape } from "./shape.js";

export interface WatchOptions {
  /** Vouches that the result changes only with these tables and those that the query names. */
  tables?: readonly string[] | undefined;
  /** The query has begun to fail. The watch stays, and goes on when it works again. The default logs. */
  onError?: ((error: unknown) => void) | undefined;
}

/** A query that is being followed. Iterating gives the rows now, and then the latest after each change. */
export interface Watch<Row = AnyRow> extends AsyncIterable<Row[]> {
  readonly rows: Row[];
  close(): Promise<void>;
}

export interface Watching {
  readonly observer: Observer;
  readonly reruns: Reruns;
  readonly log: Log;
  readonly open: Set<Watch>;
  /** For the calling code, which may wait for a lock where the background must not. */
  readonly clients: Pool;
}

export class QueryWatch<Row> implements Watch<Row>, Rerun {
  rows: Row[] = [];
  readonly #parameters: Parameters;
  #shape: Shape | undefined;
  #leave = () => {};
  #digest: string | undefined;
  #failure: { error: unknown } | undefined;
  /** The first run, or the callback, is under way. A change meanwhile waits for it. */
  #busy = true;
  #missed = false;
  #closed = false;
  readonly #iterators = new Set<() => void>();

  constructor(
    private readonly watching: Watching,
    private readonly sql: string,
    values: readonly unknown[],
    private readonly callback: ((rows: Row[]) => unknown) | undefined,
    private readonly options: WatchOptions,
  ) {
    this.#parameters = bind(values);
    if (callback && typeof callback !== "function")
      throw new SodaError("invalid_argument", "watch() takes a callback before its options", {
        hint: "With no callback, pass undefined in its place.",
      });
    checkCall("watch()", options, { tables: true, onError: true });
  }

  async start(): Promise<this> {
    const { observer, reruns, open, clients } = this.watching;
    const stale = () => {
      if (this.#mayRun()) reruns.request(this);
    };
    const dependent = { parameters: this.#parameters, stale };
    ({ shape: this.#shape, leave: this.#leave } = await observer.follow(
      { sql: this.sql, tables: this.options.tables },
      dependent,
      0,
      clients,
    ));
    open.add(this);
    try {
      this.#deliver(await Result.read(clients, this.#shape.statement, this.#parameters));
    } catch (error) {
      await this.close();
      throw error;
    }
    return this;
  }

  /** Known by the time that it may run again. */
  get group(): Shape {
    return this.#shape as Shape;
  }

  async runAll(batch: this[]): Promise<void> {
    const watches = batch.filter((watch) => watch.#mayRun());
    if (watches.length === 0) return;
    const { error, statement } = this.group;
    if (error) throw error;
    const lists = watches.map((watch) => watch.#parameters);
    const results = await Result.readMany(this.watching.observer.pool, statement, lists, false);
    for (const [i, watch] of watches.entries()) watch.#deliver(results[i] as Result);
  }

  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    this.#leave();
    this.watching.open.delete(this);
    this.#wake();
  }

  /** Leaving the loop closes the watch. So does a query that fails, whose error the loop throws. */
  async *[Symbol.asyncIterator](): AsyncIterator<Row[]> {
    try {
      for (let seen: string | undefined; !this.#closed; ) {
        if (this.#failure) throw this.#failure.error;
        if (seen === this.#digest) await new Promise<void>((wake) => this.#iterators.add(wake));
        else {
          seen = this.#digest;
          yield this.rows;
        }
      }
    } finally {
      await this.close();
    }
  }

  #mayRun(): boolean {
    this.#missed ||= this.#busy;
    return !this.#busy && !this.#closed;
  }

  #deliver(result: Result): void {
    const digest = result.digest(this.#shape?.inputs.ordered ?? true);
    this.#failure = undefined;
    if (this.#closed || digest === this.#digest) return;
    this.rows = result.rows();
    this.#digest = digest;
    this.#wake();
    this.#busy = true;
    // Not awaited, so that a slow callback holds up only its own watch.
    void this.#guarded("callback", () => this.callback?.(this.rows)).then(() => {
      this.#busy = false;
      if (this.#missed) this.watching.reruns.request(this);
      this.#missed = false;
    });
  }

  fail(error: unknown): void {
    const isNew = !this.#failure || describeError(this.#failure.error) !== describeError(error);
    this.#failure = { error };
    if (!isNew || this.#closed) return;
    const { onError } = this.options;
    if (onError) void this.#guarded("onError", () => onError(error));
    else if (this.#iterators.size === 0)
      this.watching.log({
        level: "error",
        message: `a watched query fails, and its rows are out of date: ${describeError(error)}`,
        error,
      });
    this.#wake();
  }

  async #guarded(what: string, call: () => unknown): Promise<void> {
    try {
      await call();
    } catch (error) {
      this.watching.log({
        level: "error",
        message: `a watch's ${what} failed: ${describeError(error)}`,
        error,
      });
    }
  }

  #wake(): void {
    for (const wake of this.#iterators) wake();
    this.#iterators.clear();
  }
}
