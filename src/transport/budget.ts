import { MAX_BUDGET } from "./wire.js";

const LEAST = 64 * 1024;
const TARGET_MS = 1_000;

/**
 * How much one envelope may carry. It follows the line, so that an exchange takes about a second: long
 * enough to hide the round trip, and short enough for a poor connection and for small messages behind it.
 */
export class Budget {
  bytes = 512 * 1024;

  /** `moved` is how many bytes the exchange carried. */
  note(moved: number, tookMs: number): void {
    if (moved < this.bytes / 8) return;
    const scale = Math.min(TARGET_MS / tookMs, 4);
    this.bytes = Math.round(Math.min(Math.max(this.bytes * scale, LEAST), MAX_BUDGET));
  }

  failed(): void {
    this.bytes = Math.max(this.bytes >> 1, LEAST);
  }
}
