import { createHash } from "node:crypto";

/** A repeatable stream of choices. Each purpose has its own, so that timing cannot shuffle them. */
export class Random {
  #drawn = 0;

  constructor(
    private readonly seed: number,
    private readonly purpose: string,
  ) {}

  /** From 0 to `bound` - 1. */
  below(bound: number): number {
    const digest = createHash("sha256")
      .update(`${this.seed} ${this.purpose} ${this.#drawn++}`)
      .digest();
    return digest.readUInt32BE() % bound;
  }

  shuffled<T>(items: readonly T[]): T[] {
    const rest = [...items];
    return items.flatMap(() => rest.splice(this.below(rest.length), 1));
  }

  /** Like cards, so that every item comes once before any comes again. */
  dealt<T>(items: readonly T[], count: number): T[] {
    const hand: T[] = [];
    while (hand.length < count) hand.push(...this.shuffled(items));
    return hand.slice(0, count);
  }
}
