import type { Doorbell } from "../broker/doorbell.js";
import { hasCode } from "../database/translate-error.js";
import { describeError } from "../errors.js";
import type { Log } from "../log.js";

/** Readers that have all been in their handlers for this long are holding up the other groups. */
const STUCK_MS = 500;

/** How a reader tells its crew what it finds. */
export interface Progress {
  /** It is about to look for work. */
  searching(): void;
  /** Returns whether to look again at once, although it found nothing. */
  searched(found: boolean): boolean;
}

/** The readers of one queue in this process. They grow with the work, and each leaves when it finds none. */
export class Crew {
  max = 0;
  /** Whether it may exceed `max` while every reader is stuck. */
  elastic = false;
  /** How many searches have found work. */
  found = 0;
  readonly #readers = new Set<Promise<void>>();
  readonly #unsubscribe: () => void;
  #searching = 0;
  /** Rung since the last search began, which may have been too early to see the message. */
  #rung = false;
  /** A search of a backlog whose groups are all taken is costly, so the next waits in proportion. */
  #restUntil = 0;
  #lastFind = 0;
  #growth: NodeJS.Timeout | undefined;
  #stopped = false;
  #pausedUntil = 0;

  constructor(
    private readonly name: string,
    private readonly doorbell: Doorbell,
    private readonly log: Log,
    private readonly read: (progress: Progress) => Promise<void>,
  ) {
    this.#unsubscribe = doorbell.subscribe(() => this.wake());
  }

  wake(): void {
    this.#rung = true;
    const hasRoom = this.#searching === 0 && (this.#readers.size < this.max || this.#needsRelief());
    if (hasRoom && !this.#stopped && performance.now() >= this.#pausedUntil) this.#hire();
  }

  /** Sleeps with the doorbell armed, without having looked. */
  rest(survey: () => void): void {
    if (this.#readers.size === 0) this.doorbell.rest(survey);
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    this.#unsubscribe();
    clearTimeout(this.#growth);
    await this.idle();
  }

  async idle(): Promise<void> {
    while (this.#readers.size > 0) await Promise.all(this.#readers);
  }

  #needsRelief(): boolean {
    return this.elastic && this.max > 0 && performance.now() - this.#lastFind > STUCK_MS;
  }

  #hire(): void {
    let searching = false;
    let searchStart = 0;
    const setSearching = (value: boolean) => {
      this.#searching += Number(value) - Number(searching);
      searching = value;
    };
    const progress: Progress = {
      searching: () => {
        setSearching(true);
        searchStart = performance.now();
        this.#rung = false;
      },
      searched: (found) => {
        if (!found && this.#rung) return true;
        setSearching(false);
        const now = performance.now();
        if (found) this.#found();
        else this.#restUntil = now + Math.min(10 + 10 * (now - searchStart), 100);
        return false;
      },
    };
    setSearching(true);
    const reader = this.read(progress)
      .then(
        () => this.doorbell.missed(),
        (error) => this.#failed(error),
      )
      .finally(() => {
        setSearching(false);
        this.#readers.delete(reader);
        if (this.#rung) this.wake();
      });
    this.#readers.add(reader);
  }

  /** Adds a reader if the work outlasts a moment. One that has just found nothing waits longer. */
  #found(): void {
    this.found++;
    this.#lastFind = performance.now();
    this.doorbell.found();
    if (this.#growth || this.#readers.size >= this.max) return;
    this.#growth = setTimeout(
      () => {
        this.#growth = undefined;
        if (this.#readers.size > 0) this.wake();
      },
      Math.max(this.#restUntil - performance.now(), 3),
    );
  }

  /** The host's next survey wakes the crew again. */
  #failed(error: unknown): void {
    if (this.#stopped || performance.now() < this.#pausedUntil) return;
    this.#pausedUntil = performance.now() + 200;
    // The host reports an outage once, and a disabled queue is no fault.
    if (hasCode(error, "queue_disabled", "unknown_queue", "database_unreachable")) return;
    this.log({
      level: "warn",
      message: `a reader of queue "${this.name}" stopped: ${describeError(error)}`,
      error,
    });
  }
}
