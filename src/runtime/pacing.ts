/** Each handled message is a subtransaction, and past 64 of them every other session slows down. */
const MAX_PER_GROUP = 60;
const MAX_PER_BATCH = 1_000;
const FIRST_GROUP = "00000000-0000-0000-0000-000000000000";

/** The arguments of one claim. With neither `after`, it starts at the oldest message. */
export interface Plan {
  readonly top: number;
  readonly many: boolean;
  readonly afterGroup: string | undefined;
  readonly afterId: string | undefined;
}

type Claim = readonly { readonly id: string; readonly group: string }[];

/** Decides how much the readers of a queue claim next, and from where. */
export class Pacing {
  #limit = Infinity;
  #lastId: string | undefined;
  readonly #hadMore = new Set<string>();
  #lastGroup = FIRST_GROUP;
  #walkUntil = 0;
  #walkOnce = false;

  plan(many: boolean): Plan {
    const now = performance.now();
    const top = Math.min(this.#limit, many ? MAX_PER_BATCH : MAX_PER_GROUP);
    if (this.#walkOnce || now < this.#walkUntil) {
      this.#walkOnce = false;
      return { top, many, afterGroup: this.#lastGroup, afterId: undefined };
    }
    const afterId = this.#lastId;
    // Batches that set out together would otherwise all try the same messages.
    if (many && afterId !== undefined) this.#lastId = String(BigInt(afterId) + BigInt(top));
    return { top, many, afterGroup: undefined, afterId };
  }

  /** The next claim goes by group, a search that passes over what is not ready. */
  walkOnce(): void {
    this.#walkOnce = true;
  }

  /** The next claim starts where this one left off, past what is being handled or has been deleted. */
  claimed({ many, top, afterGroup }: Plan, messages: Claim): void {
    const [first] = messages;
    if (afterGroup === undefined) {
      const id = (many ? messages.at(-1) : first)?.id;
      // Other batches may have set out from further on meanwhile.
      const isBehind = many && messages.length > top / 2 && Number(id) < Number(this.#lastId);
      if (!isBehind) this.#lastId = id;
      return;
    }
    this.#lastGroup = first?.group ?? FIRST_GROUP;
    for (const { group } of messages) if (group > this.#lastGroup) this.#lastGroup = group;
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
  share({ top, afterGroup }: Plan, messages: Claim, tookMs: number): void {
    const first = messages[0]?.group;
    if (afterGroup !== undefined || first === undefined) return;
    if (messages.length < top) this.#hadMore.delete(first);
    else if (this.#hadMore.has(first)) this.#walkUntil = performance.now() + Math.max(tookMs, 1);
    else {
      if (this.#hadMore.size >= 1_000) this.#hadMore.clear();
      this.#hadMore.add(first);
    }
  }
}
