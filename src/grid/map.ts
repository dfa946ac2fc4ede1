import type { Duration } from "../definitions/duration.js";
import { PROCESS, type Processing } from "../definitions/entry-processor.js";
import type {
  EntryProcessor,
  KeyPrefix,
  MapChange,
  MapOptions,
  Observation,
  ObserveOptions,
  WriteBehindOptions,
} from "../definitions/maps.js";
import type { MessageType } from "../definitions/message-type.js";
import type { Addressee } from "../definitions/messaging.js";
import { nameOf } from "../definitions/name-of.js";
import { checkCall } from "../definitions/options.js";
import { SodaError } from "../errors.js";
import { Entries, prefixOf, type Router } from "./entries.js";
import type { Grid } from "./grid.js";
import type { Local } from "./local.js";
import { MapObserver } from "./observer.js";
import type { Job, Report } from "./processors/job.js";
import { checkTtl, Values } from "./values.js";

/** What a map's store adds to it. */
export interface Backing {
  readonly local: Local;
  readonly transactional: boolean;
  readonly inRedis: boolean;
  readonly route: Router;
  /** For calls that are no part of the transaction they are made in. */
  readonly routeOutside: Router;
  sinksChanged?(): Promise<void>;
  dropped?(): Promise<void>;
}

/** A map, as `GridMap` in the definitions types it. */
export class MapHandle extends Entries {
  readonly transactional: boolean;
  readonly #grid: Grid;
  readonly #backing: Backing;
  readonly #options: MapOptions;

  constructor(grid: Grid, name: string, backing: Backing, options: MapOptions) {
    super(name, backing.local, new Values(`map "${name}"`, options.schema, backing.inRedis), backing.route, {
      ttlMs: checkTtl(options.ttl),
      caches: options.nearCacheMegabytes !== 0,
    });
    this.transactional = backing.transactional;
    this.#grid = grid;
    this.#backing = backing;
    this.#options = options;
  }

  get outsideTransaction(): MapHandle {
    const backing = { ...this.#backing, transactional: false, route: this.#backing.routeOutside };
    return new MapHandle(this.#grid, this.name, backing, this.#options);
  }

  async observe(
    callback: (change: MapChange) => unknown,
    options: ObserveOptions = {},
  ): Promise<Observation> {
    if (typeof callback !== "function")
      throw new SodaError("invalid_argument", "observe() takes a function first", {
        hint: "Call observe(callback), observe(callback, { key }) or observe(callback, { prefix }).",
      });
    checkCall("observe()", options, { key: true, prefix: true, onGap: true });
    const observer = new MapObserver(this.name, this.values, callback, options, this.#grid.database.log);
    // Refuses a role that may not read the map, which would otherwise just hear nothing.
    await this.#backing.routeOutside(undefined, false).store.read([]);
    return { close: await this.local.observe(observer) };
  }

  async sync(): Promise<void> {
    this.#backing.routeOutside(undefined, false);
    await this.local.sync();
  }

  async deliverTo(to: Addressee | string, type: MessageType, options?: KeyPrefix): Promise<void> {
    checkCall("deliverTo()", options, { prefix: true });
    await this.#addSink("select soda.create_map_delivery($1, $2, $3, $4)", [
      nameOf(to),
      nameOf(type),
      prefixOf(options),
    ]);
  }

  async writeBehind(options: WriteBehindOptions): Promise<void> {
    checkCall("writeBehind()", options, {
      table: true,
      key: true,
      columns: true,
      prefix: true,
      deleteExpired: true,
    });
    const { table, key, columns, deleteExpired } = options;
    const paths = Array.isArray(columns)
      ? Object.fromEntries(columns.map((field) => [field, `$.${JSON.stringify(field)}`]))
      : columns;
    const values = [table, key, JSON.stringify(paths), prefixOf(options), deleteExpired];
    await this.#addSink("select soda.create_write_behind($1, $2, $3, $4, $5, $6)", values);
  }

  async invoke(processor: EntryProcessor, key: string, argument?: unknown, options?: { timeout?: Duration }) {
    checkCall("invoke()", options, { timeout: true });
    return (await this.#invocation(processor, argument, options)).on(key);
  }

  async invokeAll(
    processor: EntryProcessor,
    argument?: unknown,
    options?: KeyPrefix & { timeout?: Duration },
  ) {
    checkCall("invokeAll()", options, { prefix: true, timeout: true });
    return (await this.#invocation(processor, argument, options)).onAll(prefixOf(options));
  }

  /** A host's side of `invoke`, called on the map that the processor's handler has from its `ctx`. */
  async [PROCESS](definition: Processing, job: Job, signal: AbortSignal): Promise<Report> {
    const { Run } = await import("./processors/processing.js");
    const { store } = job.inRedis
      ? (await this.#grid.inRedis(this.name, { redis: true })).routeOutside(undefined, false)
      : this.route(undefined, false);
    return new Run(definition, job, store, signal).report();
  }

  async drop(): Promise<void> {
    await this.#grid.administer("select soda.drop_map($1)", [this.name]);
    this.local.cache.clear();
    await this.#backing.dropped?.();
  }

  async #addSink(sql: string, values: unknown[]): Promise<void> {
    await this.#grid.administer(sql, [this.name, ...values]);
    await this.#backing.sinksChanged?.();
    this.#grid.keepSinks();
  }

  async #invocation(
    processor: EntryProcessor,
    argument: unknown,
    options: { timeout?: Duration } | undefined,
  ) {
    const { Invocation } = await import("./processors/invocation.js");
    return new Invocation(this.#grid, this.name, this.#backing, processor, argument, options);
  }
}
