import { Scope } from "../../broker/scope.js";
import type { Database } from "../../database/database.js";
import type { TransactionOption } from "../../definitions/messaging.js";
import { SodaError } from "../../errors.js";
import type { Path } from "../entries.js";
import { Local } from "../local.js";
import type { Backing } from "../map.js";
import { RedisFeed } from "./feed.js";
import type { Home, Recorded } from "./partition.js";
import { Relay } from "./relay.js";
import type { Server } from "./server.js";
import { RedisStore } from "./store.js";

const RELOAD_MS = 1_000;
export const TIMEOUT_MS = 30_000;

/** A map in Redis, as one process has it. */
export class RedisBacking implements Backing, Home {
  readonly transactional = false;
  readonly inRedis = true;
  readonly local: Local;
  timeoutMs = TIMEOUT_MS;
  readonly #store: RedisStore;
  readonly #feed: RedisFeed;
  readonly #path: Path;
  #recorded: Recorded;
  #reloadedAt = 0;

  /** `reload` brings `server` and `recorded` up to date. */
  constructor(
    private readonly map: string,
    private readonly database: Database,
    public server: Server,
    recorded: Recorded,
    megabytes: number | undefined,
    private readonly reload: () => Promise<unknown>,
  ) {
    this.#recorded = recorded;
    this.#store = new RedisStore(this);
    this.#feed = new RedisFeed(this, this.#store.all);
    this.local = new Local(map, this.#feed, megabytes);
    this.#path = { store: this.#store, turns: this.local.turns, mayCache: true };
  }

  /** Private, so that logging a map does not show the password in it. */
  get recorded(): Recorded {
    return this.#recorded;
  }

  set recorded(recorded: Recorded) {
    if (recorded.revision >= this.#recorded.revision) this.#recorded = recorded;
  }

  readonly route = (options: TransactionOption | undefined, writing: boolean): Path => {
    if (writing && Scope.isInside(this.database)) throw this.#notTransactional();
    return this.routeOutside(options, writing);
  };

  readonly routeOutside = (options: TransactionOption | undefined, writing: boolean): Path => {
    if (options?.tx !== undefined) throw this.#notTransactional();
    if (writing) this.checkMayWrite();
    return Scope.isInside(this.database) ? { ...this.#path, mayCache: false } : this.#path;
  };

  checkMayWrite(): void {
    if (!this.recorded.mayWrite)
      throw new SodaError("permission_denied", `this role may not change map "${this.map}"`, {
        hint: "Have Soda's owner run soda.grant_map, and open the map again.",
      });
  }

  /** Someone may have answered the trouble with soda.alter_map. */
  struggling(): void {
    if (performance.now() - this.#reloadedAt < RELOAD_MS) return;
    this.#reloadedAt = performance.now();
    Scope.outside(() => this.reload()).catch(() => {});
  }

  /** Any write tells a partition what its writer knows of the sinks, and so has all others log accordingly. */
  async sinksChanged(): Promise<void> {
    await this.reload();
    await Promise.all(this.#store.all.map((partition) => partition.write([])));
  }

  async dropped(): Promise<void> {
    await Promise.all([this.#store.drop(), this.close()]);
  }

  newRelay(): Relay {
    return new Relay(this.map, this.database.transport, this, this.#store.all);
  }

  async close(): Promise<void> {
    await this.#feed.close();
    this.local.close();
  }

  #notTransactional(): SodaError {
    return new SodaError(
      "inside_transaction",
      `map "${this.map}" is in Redis, and cannot be part of a transaction`,
      {
        hint: "Write through map.outsideTransaction. Such a write stays if the transaction rolls back, and a retry repeats it.",
      },
    );
  }
}
