/** A job that repeats, never overlapping itself. It returns the milliseconds until its next run. */
export class Duty {
  #timer: NodeJS.Timeout | undefined;
  #running: Promise<void> | undefined;
  #again = false;
  #active = false;

  constructor(private readonly job: () => Promise<number>) {}

  start(delayMs = 0): void {
    this.#active = true;
    clearTimeout(this.#timer);
    if (delayMs === 0) this.runSoon();
    else this.#timer = setTimeout(() => this.runSoon(), delayMs);
  }

  /** Runs the job now, or straight after the run in progress. */
  runSoon(): void {
    this.#again = true;
    if (this.#active) this.#running ??= this.#run();
  }

  /** Resolves after a run that began after this call. */
  async runNow(): Promise<void> {
    await this.#running;
    this.runSoon();
    await this.#running;
  }

  async stop(): Promise<void> {
    this.#active = false;
    clearTimeout(this.#timer);
    await this.#running;
  }

  async #run(): Promise<void> {
    clearTimeout(this.#timer);
    this.#again = false;
    // The next run may be overdue, and Node warns of a negative delay.
    const delayMs = Math.max(await this.job(), 0);
    this.#running = undefined;
    // Even when asked again it yields, so that a stream of requests costs a bounded share.
    if (this.#active)
      this.#timer = setTimeout(() => this.runSoon(), this.#again ? Math.min(delayMs, 2) : delayMs);
  }
}
