import type { Session } from "../database/session.js";
import type { Service } from "../definitions/service.js";
import { describeError } from "../errors.js";
import { attempt } from "./attempt.js";
import { type Claimed, putBack } from "./claim.js";
import { Effects } from "./effects.js";
import type { Failure } from "./failure.js";
import { afterFailure, type Hold, holdGroup, logFailure } from "./holds.js";
import type { Counts } from "./meter.js";
import { endHandlers } from "./session-state.js";
import type { Station } from "./station.js";

/**
 * How a transaction ends: what it claimed and did not handle goes back in its place, and failures
 * are recorded, all while the groups are still locked.
 */
export class Settlement {
  readonly effects = new Effects();
  /** They count once it has committed. */
  readonly counts: Counts = { handled: 0, failed: 0, ms: 0 };
  readonly #unhandled: Claimed[] = [];
  readonly #holds = new Map<string, [Claimed, Hold]>();

  constructor(
    private readonly station: Station,
    private readonly session: Session,
  ) {}

  putBack(message: Claimed): void {
    this.#unhandled.push(message);
  }

  isHeld(group: string): boolean {
    return this.#holds.has(group);
  }

  /** Holds the group of a message that has been put back. Its first hold stands. */
  async hold(service: Service | undefined, message: Claimed, hold: Hold): Promise<void> {
    if (this.isHeld(message.group)) return;
    this.#holds.set(message.group, [message, hold]);
    if (hold.reason !== "parked" || !service?.onParked) return;
    const failure = await attempt(this.station, this.session, this.effects, {
      service,
      messages: [message],
      checkConstraints: true,
      work: (dispatch) => dispatch.parked(message, hold),
    });
    if (!failure) return;
    const text = `onParked of service "${service.name}" failed: ${describeError(failure.error)}`;
    this.station.database.log({ level: "error", message: text, error: failure.error });
  }

  fail(service: Service, message: Claimed, failure: Failure): Promise<void> {
    this.putBack(message);
    return this.blame(service, message, failure);
  }

  /** Records the failure of a message that is back in its queue. */
  blame(service: Service, message: Claimed, { error, kind, delayMs }: Failure): Promise<void> {
    const { attempts } = message;
    if (kind === "failed" || kind === "permanent") {
      return this.hold(service, message, afterFailure(service.retry, attempts, error, kind === "permanent"));
    }
    return this.hold(service, message, {
      reason: "retrying",
      // A short, uneven pause keeps two deadlocked handlers from meeting again.
      delayMs: delayMs ?? Math.random() * 20,
      attempts,
      interruptions: 0,
      error,
    });
  }

  /** Issues the rest of the transaction without waiting. Resolves to the tokens of its holds. */
  async commit(): Promise<(string | null)[]> {
    const { session, station, effects } = this;
    session.takePrelude();
    const holds = [...this.#holds.values()];
    const held = endHandlers(session, () => {
      putBack(
        session,
        this.#unhandled.filter((message) => !effects.isVoid(message)),
      );
      return (
        holds.length > 0 &&
        Promise.all(holds.map(([message, hold]) => holdGroup(session, station.queue, message, hold)))
      );
    });
    const committed = session.query("commit");
    const [tokens, { command }] = held ? await Promise.all([held, committed]) : [[], await committed];
    if (command !== "COMMIT") throw new Error("a statement outside any handler aborted the transaction");

    for (const [{ id, type, service, group, attempts }, hold] of holds) {
      if (hold.attempts <= attempts) continue;
      this.counts.failed++;
      logFailure(station.database.log, { queue: station.queue, service, type, messageId: id, group }, hold);
    }
    station.meter.add(station.queue, this.counts);
    if (effects.setTimers || holds.some(([, hold]) => hold.reason !== "running")) station.expectTimers();
    return tokens;
  }
}
