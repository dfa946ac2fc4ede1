import { AssertionError, deepStrictEqual } from "node:assert";
import { inspect, isDeepStrictEqual } from "node:util";
import type { Database } from "../database/database.js";
import type { Migration } from "../database/migrate.js";
import { type Duration, toMs } from "../definitions/duration.js";
import type { BodyOut, MessageType } from "../definitions/message-type.js";
import { Broker } from "../host/broker.js";
import type { LogEntry } from "../log.js";
import { CLEAR_SENT, type Sent, type SentFilter, sent } from "./sent.js";

/** A real broker, with a clock that tests can move and a record of what was sent. */
export class TestBroker extends Broker {
  constructor(
    database: Database,
    migration: Migration,
    private readonly clockAheadMs: Float64Array,
    /** Handlers' failures, and all else that a broker would have printed. */
    readonly logged: readonly LogEntry[],
  ) {
    super(database, migration);
  }

  /** The database's time. JavaScript's own clock does not move. */
  now(): Date {
    return new Date(Date.now() + (this.clockAheadMs[0] ?? 0));
  }

  /** Resolves once nothing more can happen without time passing. */
  async runUntilIdle(): Promise<void> {
    await this.host.settle();
  }

  /** Moves the database's clock on, stopping at each timer, back-off and schedule to run until idle. */
  async advance(duration: Duration): Promise<void> {
    for (let leftMs = toMs(duration, "duration"); ; ) {
      const dueMs = await this.host.settle();
      if (leftMs <= 0) return;
      const stepMs = Math.min(dueMs, leftMs);
      this.clockAheadMs[0] = (this.clockAheadMs[0] ?? 0) + stepMs;
      leftMs -= stepMs;
    }
  }

  /** The messages of a type that have been sent, in order. */
  sent<Type extends MessageType>(type: Type, filter: SentFilter = {}): Promise<Sent<Type>[]> {
    return sent(this.database.clients, type, filter);
  }

  async clearSent(): Promise<void> {
    await this.query(CLEAR_SENT);
  }

  /** Runs until idle, then asserts that a message with this body has been sent. */
  async expectSent<Type extends MessageType>(
    type: Type,
    body: BodyOut<Type>,
    filter?: SentFilter,
  ): Promise<void> {
    const bodies = await this.#bodies(type, filter);
    if (bodies.some((other) => isDeepStrictEqual(other, body))) return;
    const message = `no "${type.name}" was sent with the body ${inspect(body)}. Sent: ${inspect(bodies)}${this.#trouble()}`;
    throw new AssertionError({ message, actual: bodies, expected: [body] });
  }

  /** Runs until idle, then asserts that no message of the type has been sent. */
  async expectNotSent(type: MessageType, filter?: SentFilter): Promise<void> {
    const bodies = await this.#bodies(type, filter);
    deepStrictEqual(bodies, [], `"${type.name}" was sent: ${inspect(bodies)}`);
  }

  async #bodies(type: MessageType, filter: SentFilter | undefined): Promise<unknown[]> {
    await this.runUntilIdle();
    return (await this.sent(type, filter)).map(({ body }) => body);
  }

  /** A handler that failed is the usual reason for a message that never came. */
  #trouble(): string {
    const last = this.logged.at(-1);
    return last ? `. Last logged: ${last.message}` : "";
  }
}
