import { LRUCache } from "lru-cache";

/** Nothing announces DDL, and a pooler passes on no announcement at all. */
const LIFETIME_MS = 1_000;

interface Entry<T> {
  value?: T | undefined;
  /** When the look that gave the value began. */
  at: number;
  looking?: Promise<T | undefined> | undefined;
}

/** Remembers what the database said, for a second at most. What is in use is renewed before then, so no call waits. */
export class Lookups<T> {
  readonly #entries: LRUCache<string, Entry<T>>;

  /** `look` is given the last value, to return if nothing has changed. That there is none is not remembered. */
  constructor(
    private readonly look: (key: string, last: T | undefined) => Promise<T | undefined>,
    max = 10_000,
  ) {
    this.#entries = new LRUCache({ max });
  }

  get(key: string): T | Promise<T | undefined> {
    let entry = this.#entries.get(key);
    if (!entry) {
      entry = { at: -Infinity };
      this.#entries.set(key, entry);
    }
    const ageMs = performance.now() - entry.at;
    if (ageMs > LIFETIME_MS) return entry.looking ?? this.#renew(key, entry);
    if (ageMs > LIFETIME_MS / 2 && !entry.looking) this.#renew(key, entry).catch(() => {});
    return entry.value as T;
  }

  /** One key, or all. Also sets aside the looks under way, which may have begun before the change. */
  outdate(key?: string): void {
    for (const entry of key === undefined ? this.#entries.values() : [this.#entries.peek(key)])
      if (entry) Object.assign(entry, { at: -Infinity, looking: undefined });
  }

  #renew(key: string, entry: Entry<T>): Promise<T | undefined> {
    const at = performance.now();
    const settle = (outcome: Partial<Entry<T>>) => {
      if (entry.looking !== looking) return;
      Object.assign(entry, outcome, { looking: undefined });
      if (entry.value === undefined) this.#entries.delete(key);
    };
    const looking = this.look(key, entry.value).then(
      (value) => {
        settle({ value, at });
        return value;
      },
      (error) => {
        settle({});
        throw error;
      },
    );
    entry.looking = looking;
    return looking;
  }
}
