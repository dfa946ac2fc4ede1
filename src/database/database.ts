import type { Log } from "../log.js";
import { within } from "../within.js";
import type { Engine } from "./engine.js";
import { type OnTrouble, Pool } from "./pool.js";
import { Session } from "./session.js";

/** The connections of one broker. */
export class Database {
  /** For the application's own calls. */
  readonly clients: Pool;
  /** For calls made inside the clients' transactions, which could otherwise all wait for one another. */
  readonly nested: Pool;
  /** Apart from the clients, so that a handler that waits for a client connection always gets one. */
  readonly readers: Pool;
  /** Apart from both, so that timers fire however busy they are. */
  readonly upkeep: Pool;
  /** For links, whose busy spells must not keep timers waiting. */
  readonly transport: Pool;
  /** For the change log, and the watched queries that it sets off. */
  readonly watching: Pool;
  /** For calls of procedures and web methods, a crowd of which must not hold up the application's own. */
  readonly calls: Pool;
  /** For finding out who calls and what, which must not wait behind slow calls. */
  readonly lookups: Pool;
  /** For the console, whose searches must hold up nothing else. */
  readonly console: Pool;
  readonly singleSession: boolean;
  /** When a connection last failed, by `performance.now()`. What came before the first is unknown. */
  troubledAt = performance.now();
  /** Called when a session's connection fails. */
  onLoss: ((session: Session, error: unknown) => void) | undefined;
  readonly #pools: Pool[] = [];
  #severing: NodeJS.Timeout | undefined;

  constructor(
    readonly engine: Engine,
    readonly log: Log,
    limits: { connections: number; readerConnections: number },
  ) {
    this.singleSession = engine.kind === "embedded";
    const onTrouble: OnTrouble = (error, session) => {
      this.troubledAt = performance.now();
      if (session) this.onLoss?.(session, error);
    };
    // With one session, they are all one pool of one.
    const pool = (max: number) => {
      if (this.singleSession && this.#pools[0]) return this.#pools[0];
      const made = new Pool(engine, this.singleSession ? 1 : max, onTrouble);
      this.#pools.push(made);
      return made;
    };
    this.clients = pool(limits.connections);
    this.nested = pool(limits.connections);
    this.readers = pool(limits.readerConnections);
    this.upkeep = pool(1);
    this.transport = pool(4);
    this.calls = pool(limits.connections);
    this.lookups = pool(2);
    this.watching = pool(6);
    this.console = pool(3);
  }

  /** A session outside the pools. The caller ends its client. */
  openSession(): Promise<Session> {
    return this.engine.reach(async () => {
      const session = new Session(new this.engine.Client());
      try {
        await session.client.connect();
        await session.identify();
        return session;
      } catch (error) {
        await session.client.end();
        throw error;
      }
    });
  }

  /** Bounds a shutdown, every step of which may be waiting for a server that no longer answers. */
  severAfter(ms: number): void {
    this.#severing = setTimeout(() => this.#sever(), ms);
  }

  /** Lets work in progress finish, for up to `graceMs`. */
  async close(graceMs: number): Promise<void> {
    await within(graceMs, Promise.all(this.#pools.map((pool) => pool.close())));
    clearTimeout(this.#severing);
    this.#sever();
    await this.engine.close();
  }

  #sever(): void {
    for (const pool of this.#pools) pool.sever();
    this.engine.sever();
  }
}
