/** Each handled message is a subtransaction, and past 64 of them every other session slows down. */
const MAX_PER_GROUP = 60;
/** Each key of a batch takes a place in the server's lock table, which has about 6,400 by default. */
const MAX_PER_BATCH = 500;
const FIRST_GROUP = "00000000-0000-0000-0000-000000000000";

/** Decides how much the readers of a queue claim next, and from where. */
export class Pacing {
  #limit = Infinity;
  readonly #hadMore = new Set<string>();
  #cursor = FIRST_GROUP;
  #walkUntil = 0;

  top(many: boolean): number {
    return Math.min(this.#limit, many ? MAX_PER_BATCH : MAX_PER_GROUP);
  }

  /** Undefined for the oldest message's group. */
  afterGroup(): string | undefined {
    return performance.now() < this.#walkUntil ? this.#cursor : undefined;
  }

  /** Claims what the last turn could use, since what is left over has to be written back. */
  fit(claimed: number, handled: number, outOfTime: boolean): void {
    if (outOfTime) this.#limit = Math.max(handled, 1);
    else if (handled < claimed) this.#limit = Math.max(handled * 2, Math.ceil(claimed / 2));
    else if (claimed >= this.#limit) this.#limit *= 2;
  }

  /**
   * Oldest first would let a huge group hold up all that came after it. So once a group has filled
   * two claims, the groups in id order get as much time as it has just had.
   */
  share(groups: readonly { group: string }[], full: boolean, walked: boolean, tookMs: number): void {
    const first = groups[0]?.group ?? FIRST_GROUP;
    if (walked) {
      this.#cursor = first;
      for (const { group } of groups) if (group > this.#cursor) this.#cursor = group;
    } else if (!full) {
      this.#hadMore.delete(first);
    } else if (this.#hadMore.has(first)) {
      this.#walkUntil = performance.now() + Math.max(tookMs, 1);
    } else {
      if (this.#hadMore.size >= 1_000) this.#hadMore.clear();
      this.#hadMore.add(first);
    }
  }
}
