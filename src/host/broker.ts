import { Client } from "../broker/client.js";
import { Scope } from "../broker/scope.js";
import type { Database } from "../database/database.js";
import type { Migration } from "../database/migrate.js";
import { closed } from "../database/pool.js";
import { checkCount } from "../definitions/count.js";
import { type Duration, toMs } from "../definitions/duration.js";
import type { Service } from "../definitions/service.js";
import { SodaError } from "../errors.js";
import type { ListenOptions } from "../net/server.js";
import type { TlsOptions } from "../net/tls.js";
import { Host } from "../runtime/host.js";
import { type Flushed, type FlushOptions, flush } from "../transport/flush.js";
import { Transport } from "../transport/transport.js";

export interface StartOptions {
  /**
   * The most readers each queue gets in this process. A queue's `maxReaders` caps all processes together,
   * and is the default. With neither, a queue gets 8 (3 for `onBatch`), and more while those are all stuck.
   */
  readers?: number | undefined;
}

/** What `connect` returns: a client that can also run services, and talk to other databases. */
export class Broker extends Client {
  protected readonly host: Host;
  readonly #transport: Transport;
  #closed: Promise<void> | undefined;

  constructor(
    database: Database,
    /** What `connect` did to the schema. */
    readonly migration: Migration,
    tls?: TlsOptions,
  ) {
    super(database);
    this.host = new Host(database, this.listener);
    this.#transport = new Transport(database, this.listener, tls);
  }

  /**
   * Deploys the services and activates their handlers in this process. From then on it is a host: it
   * also fires timers, checks bodies, runs activated procedures and dials routes, even with no services.
   */
  async start(services: readonly Service[] = [], { readers }: StartOptions = {}): Promise<void> {
    checkCount(readers, "readers");
    await this.deploy(services);
    if (this.#closed) throw closed();
    await this.host.start(services, readers);
    if (!this.#closed) await this.#transport.dial();
  }

  /** Answers peers until the broker closes. Returns the address for their routes. */
  listen(options: ListenOptions): Promise<string> {
    return this.#transport.listen(options);
  }

  /** Waits until other databases have all that was committed for them before the call. It dials them if no host does. */
  async flush(options: FlushOptions = {}): Promise<Flushed> {
    if (Scope.isInside(this.database)) {
      throw new SodaError("inside_transaction", "flush() cannot be used inside a transaction", {
        hint: "Its messages leave only at commit. Call it afterwards.",
      });
    }
    await this.stored();
    const hangUp = await this.#transport.dial();
    try {
      return await flush(this.database.clients, options);
    } finally {
      await hangUp();
    }
  }

  /** Lets handlers finish for up to `timeout`, rolls back the rest, and closes every connection. */
  async close({ timeout = "10s" }: { timeout?: Duration | undefined } = {}): Promise<void> {
    const graceMs = Math.min(toMs(timeout, "timeout"), 2 ** 30);
    const deadline = performance.now() + graceMs;
    this.#closed ??= this.host
      .stop(graceMs)
      // After the handlers, which may be waiting for an answer from another database.
      .then(() => this.#transport.close())
      .then(() => this.disconnect(Math.max(deadline - performance.now(), 500)));
    return this.#closed;
  }

  protected override whileWaiting<T>(wait: () => Promise<T>): Promise<T> {
    return this.host.during(wait);
  }
}
