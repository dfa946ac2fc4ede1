import { describeError } from "../errors.js";
import type { Log } from "../log.js";

const PATIENCE_MS = 5_000;
/** Retries come several times a second, so a pause this long means that it is over. */
const OVER_MS = 2_000;

/** Says once when errors that should pass have not, since results are then out of date with nobody told. */
export class Trouble {
  #since = 0;
  #last = -Infinity;
  #told = false;

  constructor(private readonly log: Log) {}

  note(error: unknown): void {
    const now = performance.now();
    if (now - this.#last > OVER_MS) [this.#since, this.#told] = [now, false];
    this.#last = now;
    if (this.#told || now - this.#since < PATIENCE_MS) return;
    this.#told = true;
    this.log({
      level: "warn",
      message: `watched queries may be out of date, and are being tried again: ${describeError(error)}`,
      error,
    });
  }
}
