import { setTimeout as sleep } from "node:timers/promises";
import { describeError } from "../errors.js";
import type { Log } from "../log.js";
import type { Shift } from "./direct.js";
import { type Hop, HopError } from "./hop.js";
import type { Links } from "./links.js";
import { Malformed } from "./wire.js";

const FIRST_RETRY_MS = 50;
const LAST_RETRY_MS = 60_000;
const REPORT_MS = 5_000;

/** Keeps one link going until it is stopped. It records each failure as the link's reason to wait. */
export class Job {
  readonly #stop = new AbortController();
  readonly #done: Promise<void>;
  #pause = new AbortController();
  #failingSince: number | undefined;
  #problem: string | undefined;
  #reportedAt = -Infinity;

  constructor(
    private readonly links: Links,
    private readonly log: Log,
    readonly linkId: number,
    hop: Hop,
    work: (shift: Shift) => Promise<void>,
  ) {
    this.#done = this.#run(() =>
      work({ links, hop, signal: this.#stop.signal, succeeded: () => this.#succeeded() }),
    );
  }

  get isFailing(): boolean {
    return this.#failingSince !== undefined;
  }

  /** Cuts a back-off short, and starts the next from its beginning. */
  hurry(): void {
    this.#failingSince &&= performance.now();
    this.#pause.abort();
  }

  stop(): Promise<void> {
    this.#stop.abort();
    this.#pause.abort();
    return this.#done;
  }

  async #run(work: () => Promise<void>): Promise<void> {
    while (!this.#stop.signal.aborted) {
      const error = await work().catch((error: unknown) => error);
      if (this.#stop.signal.aborted) return;
      this.#pause = new AbortController();
      this.#failingSince ??= performance.now();
      await this.#failed(error);
      // A quarter of the outage so far: exponential, and never long beside the outage itself.
      const delayMs = Math.min(FIRST_RETRY_MS + (performance.now() - this.#failingSince) / 4, LAST_RETRY_MS);
      await sleep(delayMs * (1 - Math.random() / 4), undefined, { signal: this.#pause.signal }).catch(
        () => {},
      );
    }
  }

  async #succeeded(): Promise<void> {
    this.#failingSince = undefined;
    if (this.#problem === undefined && performance.now() - this.#reportedAt < REPORT_MS) return;
    this.#problem = undefined;
    await this.#report(null, null);
  }

  async #failed(error: unknown): Promise<void> {
    const isTheirs = error instanceof HopError || error instanceof Malformed;
    const problem = isTheirs ? error.message : `The host failed: ${describeError(error)}`;
    if (this.#problem === undefined)
      this.log({ level: "warn", message: `link ${this.linkId} waits, and will be tried again. ${problem}` });
    this.#problem = problem;
    const reason = error instanceof HopError ? error.reason : isTheirs ? "peer_refused" : "host_failed";
    // With the database away too, there is nowhere to say so.
    await this.#report(reason, problem).catch(() => {});
  }

  async #report(reason: string | null, problem: string | null): Promise<void> {
    this.#reportedAt = performance.now();
    await this.links.pool.query("select soda.report_link($1, $2, $3)", [this.linkId, reason, problem]);
  }
}
