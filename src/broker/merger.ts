import type { Pool } from "../database/pool.js";
import { BEGIN, type Session } from "../database/session.js";
import { hasCode } from "../database/translate-error.js";
import { MAX_BYTES } from "./post.js";

interface Waiting<Item> {
  readonly item: Item;
  readonly bytes: number;
  resolve(): void;
  reject(error: unknown): void;
}

/** Single sends that arrive while a commit is under way share the next one, in call order. */
export class Merger<Item> {
  readonly #waiting: Waiting<Item>[] = [];
  #flushing: Promise<void> | undefined;

  /** `issue` must issue all its statements before it returns, since the commit follows at once. */
  constructor(
    private readonly pool: Pool,
    private readonly issue: (session: Session, items: Item[]) => Promise<unknown>,
  ) {}

  add(item: Item, bytes: number): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ item, bytes, resolve, reject });
      this.#flushing ??= this.#flush();
    });
  }

  async drained(): Promise<void> {
    await this.#flushing;
  }

  async #flush(): Promise<void> {
    do await this.#commit(() => this.#takeBatch());
    while (this.#waiting.length > 0);
    this.#flushing = undefined;
  }

  #takeBatch(): Waiting<Item>[] {
    let total = 0;
    const end = this.#waiting.findIndex(({ bytes }) => {
      const full = total > MAX_BYTES;
      total += 200 + bytes;
      return full;
    });
    return this.#waiting.splice(0, end < 0 ? Infinity : end);
  }

  /** The batch is taken once there is a connection, so that it holds all who came meanwhile. */
  async #commit(take: () => Waiting<Item>[]): Promise<void> {
    let batch: Waiting<Item>[] | undefined;
    try {
      await this.pool.use((session) => {
        batch = take();
        session.send(BEGIN);
        return Promise.all([
          this.issue(
            session,
            batch.map(({ item }) => item),
          ),
          session.query("commit"),
        ]);
      });
      for (const waiting of batch ?? []) waiting.resolve();
    } catch (error) {
      if (!batch || batch.length === 1 || hasCode(error, "connection_lost")) {
        for (const waiting of batch ?? take()) waiting.reject(error);
        return;
      }
      // The server refused one of them and stored none. Halving finds it, and lets the rest through.
      const second = batch.splice(batch.length / 2);
      for (const half of [batch, second]) await this.#commit(() => half);
    }
  }
}
