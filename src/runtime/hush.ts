import { setTimeout as sleep } from "node:timers/promises";

/** The most that one suspect may cost the rest of the process: first the wait, then in all. */
const DRAIN_MS = 1_000;
const HUSH_MS = 10_000;

/** Keeps the process's other handlers still during a run whose crash would park its message. */
export class Hush {
  #admitted = 0;
  #over: Promise<void> | undefined;

  get active(): boolean {
    return this.#over !== undefined;
  }

  /** Runs a stretch of a reader's work, once there is no hush. */
  async admit<T>(work: () => Promise<T>): Promise<T> {
    while (this.#over) await this.#over;
    this.#admitted++;
    try {
      return await work();
    } finally {
      this.#admitted--;
    }
  }

  /** For an admitted reader: waits for the others to finish. Returns the function that ends the hush. */
  async begin(): Promise<() => void> {
    let end = () => {};
    const over = new Promise<void>((resolve) => {
      end = () => {
        clearTimeout(timer);
        if (this.#over === over) this.#over = undefined;
        resolve();
      };
    });
    const timer = setTimeout(end, HUSH_MS);
    this.#over = over;
    const deadline = performance.now() + DRAIN_MS;
    while (this.#admitted > 1 && performance.now() < deadline) await sleep(5);
    return end;
  }
}
