import { Client } from "../broker/client.js";
import type { Database } from "../database/database.js";
import type { Migration } from "../database/migrate.js";
import { closed } from "../database/pool.js";
import { checkCount } from "../definitions/count.js";
import { type Duration, toMs } from "../definitions/duration.js";
import type { Service } from "../definitions/service.js";
import { Host } from "./host.js";

export interface StartOptions {
  /**
   * The most readers each queue gets in this process. A queue's `maxReaders` caps all processes together,
   * and is the default. With neither, a queue gets 8 (3 for `onBatch`), and more while those are all stuck.
   */
  readers?: number | undefined;
}

/** What `connect` returns: a client that can also run services. */
export class Broker extends Client {
  protected readonly host: Host;
  #closed: Promise<void> | undefined;

  constructor(
    database: Database,
    /** What `connect` did to the schema. */
    readonly migration: Migration,
  ) {
    super(database);
    this.host = new Host(database, this.listener);
  }

  /**
   * Deploys the services and activates their handlers in this process. From then on it is a host:
   * it also fires timers, checks bodies and runs activated procedures, even with no services.
   */
  async start(services: readonly Service[] = [], { readers }: StartOptions = {}): Promise<void> {
    checkCount(readers, "readers");
    await this.deploy(services);
    if (this.#closed) throw closed();
    await this.host.start(services, readers);
  }

  /** Lets handlers finish for up to `timeout`, rolls back the rest, and closes every connection. */
  async close({ timeout = "10s" }: { timeout?: Duration | undefined } = {}): Promise<void> {
    const graceMs = Math.min(toMs(timeout, "timeout"), 2 ** 30);
    const deadline = performance.now() + graceMs;
    this.#closed ??= this.host
      .stop(graceMs)
      .then(() => this.disconnect(Math.max(deadline - performance.now(), 500)));
    return this.#closed;
  }

  protected override whileWaiting<T>(wait: () => Promise<T>): Promise<T> {
    return this.host.during(wait);
  }
}
