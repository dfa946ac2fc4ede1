import type { Log } from "../log.js";
import type { Engine } from "./engine.js";
import { Pool } from "./pool.js";
import { Session } from "./session.js";

/** The connections of one broker. */
export class Database {
  /** For the application's own calls. */
  readonly clients: Pool;
  /** Apart from the clients, so that a handler that waits for a client connection always gets one. */
  readonly readers: Pool;
  /** Apart from both, so that timers fire however busy they are. */
  readonly upkeep: Pool;
  readonly singleSession: boolean;

  constructor(
    readonly engine: Engine,
    readonly log: Log,
    limits: { connections: number; readerConnections: number },
  ) {
    this.singleSession = engine.kind === "embedded";
    this.clients = new Pool(engine, this.singleSession ? 1 : limits.connections);
    this.readers = this.singleSession ? this.clients : new Pool(engine, limits.readerConnections);
    this.upkeep = this.singleSession ? this.clients : new Pool(engine, 1);
  }

  /** A session outside the pools. The caller ends its client. */
  async openSession(): Promise<Session> {
    const session = new Session(new this.engine.Client());
    try {
      await session.client.connect();
      await session.identify();
      return session;
    } catch (error) {
      await session.client.end();
      throw this.engine.unreachable(error);
    }
  }

  /** Lets work in progress finish, for up to `graceMs`. */
  async close(graceMs: number): Promise<void> {
    const pools = [...new Set([this.clients, this.readers, this.upkeep])];
    let timer: NodeJS.Timeout | undefined;
    await Promise.race([
      Promise.all(pools.map((pool) => pool.close())),
      new Promise((resolve) => {
        timer = setTimeout(resolve, graceMs);
      }),
    ]);
    clearTimeout(timer);
    for (const pool of pools) pool.sever();
    await this.engine.close();
  }
}
