import { randomUUID } from "node:crypto";
import type { Listener } from "../broker/listener.js";
import type { Database } from "../database/database.js";
import { closed, type Pool } from "../database/pool.js";
import { SodaError } from "../errors.js";
import { Duty } from "../runtime/duty.js";
import { Dependents } from "./dependents.js";
import { Feed } from "./feed.js";
import { isPassing } from "./reruns.js";
import { type Armed, type Dependent, type Query, Shape } from "./shape.js";

const TEND_MS = 1_000;
/** While a table has no triggers yet, its queries are polled. */
const POLL_MS = 250;
/** Well within the fifteen seconds that soda.tend_watches grants. */
const LEASE_MS = 5_000;
const MAX_SHAPES = 10_000;
const MAX_KEY_COLUMNS = 8;

const TEND = "select t.*, soda.signatures($4, $5) as signatures from soda.tend_watches($1, $2, $3) t";

/** Tells the watches, the cache and the subscriptions of a process when a result may have changed. */
export class Observer {
  readonly feed: Feed;
  readonly pool: Pool;
  /** Whether it runs subscriptions. */
  isHost = false;
  readonly #id = randomUUID();
  readonly #opening = new Map<string, Promise<Shape>>();
  readonly #shapes = new Map<string, Shape>();
  readonly #dependents = new Dependents();
  readonly #duty = new Duty(() => this.tend().catch(() => POLL_MS));
  #armed: Armed = {};
  #leasedUntil = 0;
  #last: Promise<unknown> = Promise.resolve();
  #next: Promise<number> | undefined;
  #active = false;
  #closed = false;

  constructor(database: Database, listener: Listener) {
    this.pool = database.watching;
    this.feed = new Feed(this.pool, listener, (changes) => {
      if (changes) this.#dependents.hear(changes);
      else for (const shape of this.#shapes.values()) this.#dependents.stale(shape);
    });
  }

  /** Whether a change to a result would be heard within moments. */
  covers(shape: Shape): boolean {
    return shape.stamp !== undefined && this.feed.isInTouch && performance.now() < this.#leasedUntil;
  }

  /** Adds a dependent, which must run its query only after this. Returns the function that removes it. */
  async follow(
    query: Query,
    dependent: Dependent,
    lingerMs: number,
  ): Promise<{ shape: Shape; leave(): void }> {
    const key = JSON.stringify([query.sql, query.tables, query.settings]);
    let shape: Shape;
    do {
      if (this.#closed) throw closed();
      shape = await (this.#opening.get(key) ?? this.#shapes.get(key) ?? this.#open(key, query));
      await this.feed.start();
    } while (this.#shapes.get(key) !== shape);
    if (shape.error) throw shape.error;
    this.#dependents.add(shape, dependent);
    const leave = () => {
      this.#dependents.remove(shape, dependent);
      shape.keepUntil = Math.max(shape.keepUntil, performance.now() + lingerMs);
      if (lingerMs === 0 && shape.dependents.size === 0) this.#duty.runSoon();
    };
    return { shape, leave };
  }

  /** Keeps the triggers and the definitions up to date. Returns the milliseconds until it is next needed. */
  tend(): Promise<number> {
    this.#next ??= this.#last.then(() => {
      this.#next = undefined;
      return this.#tendNow();
    });
    this.#last = this.#next.catch(() => {});
    return this.#next;
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.allSettled([...this.#opening.values(), this.#duty.stop()]);
    this.#shapes.clear();
    // What is left behind, a host or the next watcher removes.
    if (this.#active) await this.tend().catch(() => {});
    await this.feed.stop();
  }

  #open(key: string, query: Query): Promise<Shape> {
    const open = async () => {
      this.#makeRoom();
      const shape = new Shape(query);
      await shape.analyse(this.pool);
      this.#shapes.set(key, shape);
      this.#wanted();
      shape.stamp = shape.stampIn(this.#armed);
      if (shape.stamp === undefined || !this.#active) await this.tend();
      shape.keepUntil = performance.now() + 10;
      return shape;
    };
    const opening = open().finally(() => this.#opening.delete(key));
    this.#opening.set(key, opening);
    return opening;
  }

  #makeRoom(): void {
    if (this.#shapes.size >= MAX_SHAPES) this.#dropUnused(Infinity);
    if (this.#shapes.size < MAX_SHAPES) return;
    throw new SodaError("unwatchable_query", `this process already follows ${MAX_SHAPES} different queries`, {
      hint: "Pass what differs between them as parameters.",
    });
  }

  #dropUnused(now: number): void {
    for (const [key, shape] of this.#shapes)
      if (shape.dependents.size === 0 && shape.keepUntil <= now && !this.#opening.has(key))
        this.#shapes.delete(key);
  }

  /** Each table's key columns. Those that come after a table has its fill go by the whole table. */
  #wanted(): Record<string, string[]> {
    const wanted: Record<string, string[]> = {};
    for (const shape of this.#shapes.values()) {
      for (const { id } of shape.inputs.tables) {
        const columns = [...new Set([...(wanted[id] ?? []), ...shape.keyColumns(id)])];
        if (columns.length <= MAX_KEY_COLUMNS) wanted[id] = columns;
        else {
          wanted[id] ??= [];
          shape.dropKeys(id);
          this.#dependents.refile(shape);
        }
      }
    }
    return wanted;
  }

  async #tendNow(): Promise<number> {
    const started = performance.now();
    this.#dropUnused(started);
    const shapes = [...this.#shapes.values()];
    const all = (kind: "relations" | "functions") => [
      ...new Set(shapes.flatMap(({ inputs }) => inputs[kind])),
    ];
    const values = [
      this.#id,
      this.isHost,
      shapes.length > 0 ? this.#wanted() : null,
      all("relations"),
      all("functions"),
    ];
    if (!this.#active && !this.#closed) this.#duty.start(POLL_MS);
    this.#active = true;
    let row: { armed: Armed; lapsed: boolean; more: boolean; signatures: Record<string, string> };
    let lapsed = false;
    // One table at a time, so that no lock is held while another is awaited.
    for (let tries = 0; ; tries++) {
      [row] = (await this.pool.query(TEND, values)).rows;
      lapsed ||= row.lapsed;
      if (!row.more || tries === 100) break;
    }
    this.#armed = row.armed;

    const redefined = shapes.filter(
      ({ error, inputs }) =>
        error || Object.entries(inputs.signatures).some(([name, value]) => row.signatures[name] !== value),
    );
    for (const shape of this.#shapes.values()) {
      const before = shape.stamp;
      shape.stamp = shape.stampIn(row.armed);
      if (redefined.includes(shape)) shape.stamp = undefined;
      else if (lapsed || shape.stamp === undefined || shape.stamp !== before) this.#dependents.stale(shape);
    }
    this.#leasedUntil = started + LEASE_MS;
    for (const shape of redefined) await this.#analyseAgain(shape);

    if (this.#shapes.size + this.#opening.size > 0)
      return shapes.some(({ stamp, error }) => stamp === undefined && !error) ? POLL_MS : TEND_MS;
    return this.#rest();
  }

  async #analyseAgain(shape: Shape): Promise<void> {
    try {
      await shape.analyse(this.pool);
    } catch (error) {
      if (isPassing(error)) throw error;
      shape.error = error;
    }
    this.#dependents.refile(shape);
    this.#dependents.stale(shape, "alter");
  }

  /** With nothing to follow, it goes on only until the last triggers could be dropped. */
  async #rest(): Promise<number> {
    void this.feed.stop();
    const { rows } = await this.pool.query("select soda.has_stray_triggers() as any");
    if (rows[0].any || this.#shapes.size + this.#opening.size > 0) return TEND_MS;
    this.#active = false;
    void this.#duty.stop();
    return TEND_MS;
  }
}
