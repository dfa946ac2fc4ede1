import { setTimeout as sleep } from "node:timers/promises";
import type { Doorbell } from "../broker/doorbell.js";
import type { Listener } from "../broker/listener.js";
import { waitFor } from "../broker/wait-for.js";
import type { Pool } from "../database/pool.js";

/** A link's id, or for the envelopes kept for a peer, that peer's. */
type Subject = number | string;

/** The queue id that soda.add_outgoing and soda.leave_envelope ring. */
const DOORBELL = 0;

/** Watches every idle link of a process with one doorbell and one statement. */
export class Lookout {
  readonly #waiting = new Set<{ subject: Subject; settle(hasWork: boolean): void }>();
  readonly #woken = new Set<Subject>();
  readonly #doorbell: Doorbell;
  #watching = false;

  constructor(
    private readonly pool: Pool,
    listener: Listener,
  ) {
    this.#doorbell = listener.doorbell(DOORBELL);
  }

  /** Calls `look` whenever the subject seems to have work, until the result is `due` or the time is up. */
  async await<T>(
    subject: Subject,
    waitMs: number,
    signal: AbortSignal,
    look: () => Promise<T>,
    due: (found: T) => boolean,
  ): Promise<T> {
    const deadline = performance.now() + waitMs;
    for (let hadWork = false; ; ) {
      signal.throwIfAborted();
      const found = await look();
      const leftMs = deadline - performance.now();
      if (due(found) || leftMs <= 0) return found;
      // Work that cannot go yet would otherwise be looked at without pause.
      if (hadWork) await sleep(Math.min(leftMs, 100), undefined, { signal });
      hadWork = !this.#woken.delete(subject) && (await this.#until(subject, leftMs, signal));
    }
  }

  /** Has whoever waits for the subject look again, now or when it next would wait. */
  wake(subject: Subject): void {
    this.#woken.add(subject);
    for (const waiter of this.#waiting) if (waiter.subject === subject) waiter.settle(false);
  }

  /** Wakes these links until they have nothing left, such as the end of a request, which would wait for the next poll. */
  async drain(linkIds: () => number[], signal: AbortSignal): Promise<void> {
    for (let ids = linkIds(); ids.length > 0 && !signal.aborted; ids = linkIds()) {
      const { rows } = await this.pool.query("select soda.with_work($1, '{}')::int as id", [ids]);
      if (rows.length === 0) return;
      for (const { id } of rows) this.wake(id);
      await sleep(10);
    }
  }

  #until(subject: Subject, ms: number, signal: AbortSignal): Promise<boolean> {
    return new Promise((resolve) => {
      const giveUp = () => waiter.settle(false);
      const timer = setTimeout(giveUp, signal.aborted ? 0 : ms);
      const waiter = {
        subject,
        settle: (hasWork: boolean) => {
          clearTimeout(timer);
          signal.removeEventListener("abort", giveUp);
          this.#waiting.delete(waiter);
          resolve(hasWork);
        },
      };
      signal.addEventListener("abort", giveUp);
      this.#waiting.add(waiter);
      if (this.#watching) this.#doorbell.ring();
      else void this.#watch();
    });
  }

  async #watch(): Promise<void> {
    this.#watching = true;
    const leftMs = () => (this.#waiting.size > 0 ? Infinity : 0);
    while (this.#waiting.size > 0) {
      // The waiters' own statements report an outage.
      await waitFor(this.#doorbell, leftMs, () => this.#look()).catch(() =>
        sleep(250, undefined, { ref: false }),
      );
    }
    this.#watching = false;
  }

  async #look(): Promise<true | undefined> {
    const waiters = [...this.#waiting];
    if (waiters.length === 0) return true;
    const subjects = (type: string) =>
      waiters.map(({ subject }) => subject).filter((subject) => typeof subject === type);
    const { rows } = await this.pool.query("select soda.with_work($1, $2) as subject", [
      subjects("number"),
      subjects("string"),
    ]);
    const found = new Set(rows.map(({ subject }) => subject));
    for (const waiter of waiters) if (found.has(String(waiter.subject))) waiter.settle(true);
    return found.size > 0 || undefined;
  }
}
