import type { Database } from "../database/database.js";
import type { Session } from "../database/session.js";
import { Doorbell } from "./doorbell.js";

const PING_MS = 5_000;
// A stopped process would keep its doorbells armed, and the server its notifications, for ever.
const LISTEN = `listen soda; set idle_session_timeout = ${6 * PING_MS}; set tcp_user_timeout = ${6 * PING_MS}`;

/** The one connection on which a process hears that there may be work. It is only ever a hint. */
export class Listener {
  readonly #hearers: ((signal: string) => void)[] = [];
  readonly #doorbells = new Map<string, Doorbell>();
  #session: Promise<Session> | undefined;
  #closed = false;

  constructor(private readonly database: Database) {}

  /** For notifications that are not about one queue. */
  onSignal(hear: (signal: string) => void): void {
    this.#hearers.push(hear);
  }

  doorbell(queueId: number): Doorbell {
    const doorbell = this.#doorbells.get(String(queueId)) ?? new Doorbell(queueId, this);
    this.#doorbells.set(String(queueId), doorbell);
    return doorbell;
  }

  /** Connects on first use, and again after a loss. */
  session(): Promise<Session> {
    if (this.#closed) return Promise.reject(new Error("the listener is closed"));
    this.#session ??= this.#connect().catch((error) => {
      this.#session = undefined;
      throw error;
    });
    return this.#session;
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const doorbell of this.#doorbells.values()) doorbell.close();
    const session = await this.#session?.catch(() => undefined);
    session?.keepProcessAlive(true);
    await session?.client.end();
  }

  async #connect(): Promise<Session> {
    const session = await this.database.openSession();
    const { client } = session;
    client.on("notification", ({ channel, payload = "" }) => {
      if (channel !== "soda") return;
      if (/^\d/.test(payload)) this.#doorbells.get(payload)?.notified();
      else for (const hear of this.#hearers) hear(payload);
    });
    const ping = this.database.singleSession ? undefined : keepChecking(session);
    client.once("end", () => {
      clearInterval(ping);
      this.#session = undefined;
      for (const doorbell of this.#doorbells.values()) doorbell.reset();
    });
    // Through a pooler, LISTEN would stay behind on a session that is someone else's next.
    try {
      if (!session.pooled) await session.script(this.database.singleSession ? "listen soda" : LISTEN);
    } catch (error) {
      await client.end();
      throw error;
    }
    // Whoever waits on a doorbell has a timer of its own to keep the process alive.
    session.keepProcessAlive(false);
    return session;
  }
}

/** A connection that a firewall has dropped stays silent, just as an idle one does. */
function keepChecking(session: Session): NodeJS.Timeout {
  let answered = true;
  return setInterval(() => {
    if (!answered) session.client.connection.stream.destroy();
    answered = false;
    session.query("select").then(
      () => (answered = true),
      () => {},
    );
  }, PING_MS).unref();
}
