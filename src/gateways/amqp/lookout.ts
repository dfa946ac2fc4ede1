import type { Doorbell } from "../../broker/doorbell.js";
import { POLL_MS } from "../../broker/wait-for.js";

/** Looks for messages, and says whether it will. */
type Seeker = () => boolean;

const lookouts = new WeakMap<Doorbell, Lookout>();

/** The links that wait for one queue. They look in turn, so a thousand idle ones cost what one does. */
export class Lookout {
  /** If it has changed during a look, that look may have missed something. */
  rings = 0;
  readonly #waiting = new Set<Seeker>();
  #members = 0;
  #stop: (() => void) | undefined;

  static of(doorbell: Doorbell): Lookout {
    if (!lookouts.has(doorbell)) lookouts.set(doorbell, new Lookout(doorbell));
    return lookouts.get(doorbell) as Lookout;
  }

  private constructor(private readonly doorbell: Doorbell) {}

  /** There may be more, for the next in line. */
  found(seeker: Seeker): void {
    this.#waiting.delete(seeker);
    this.doorbell.found();
    this.#wakeNext();
  }

  missed(seeker: Seeker): void {
    this.#waiting.add(seeker);
    if (!this.#stop) {
      const ring = () => {
        this.rings++;
        this.#wakeNext();
      };
      const [unsubscribe, timer] = [this.doorbell.subscribe(ring), setInterval(ring, POLL_MS)];
      this.#stop = () => {
        unsubscribe();
        clearInterval(timer);
      };
    }
    this.doorbell.missed();
  }

  join(): void {
    this.#members++;
  }

  leave(seeker: Seeker): void {
    this.#waiting.delete(seeker);
    if (--this.#members > 0) return;
    this.#stop?.();
    this.#stop = undefined;
  }

  #wakeNext(): void {
    for (const seeker of this.#waiting) {
      this.#waiting.delete(seeker);
      if (seeker()) return;
    }
  }
}
