import type { Pool } from "../database/pool.js";
import { hasCode } from "../database/translate-error.js";
import { issuePosts, MAX_BYTES, type Posts } from "./post.js";

interface Waiting extends Posts {
  resolve(stored: number): void;
  reject(error: unknown): void;
}

/** Single posts that arrive while a commit is under way share the next one, in call order. */
export class PostMerger {
  readonly #waiting: Waiting[] = [];
  #flushing: Promise<void> | undefined;

  constructor(private readonly pool: Pool) {}

  add(posts: Posts): Promise<number> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ ...posts, resolve, reject });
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

  #takeBatch(): Waiting[] {
    let bytes = 0;
    const end = this.#waiting.findIndex(({ wires }) => {
      const full = bytes > MAX_BYTES;
      bytes += 200 + (wires[0]?.length ?? 0);
      return full;
    });
    return this.#waiting.splice(0, end < 0 ? Infinity : end);
  }

  /** The batch is taken once there is a connection, so that it holds all who came meanwhile. */
  async #commit(take: () => Waiting[]): Promise<void> {
    let batch: Waiting[] | undefined;
    try {
      await this.pool.use((session) => {
        batch = take();
        // One flight is one implicit transaction.
        return Promise.all(merge(batch).map((posts) => issuePosts(session, posts)));
      });
      for (const posts of batch ?? []) posts.resolve(1);
    } catch (error) {
      if (!batch || batch.length === 1 || hasCode(error, "connection_lost")) {
        for (const posts of batch ?? take()) posts.reject(error);
        return;
      }
      // The server refused one of them and stored none. Halving finds it, and lets the rest through.
      const second = batch.splice(batch.length / 2);
      for (const half of [batch, second]) await this.#commit(() => half);
    }
  }
}

function merge(batch: readonly Posts[]): Posts[] {
  const runs: Posts[] = [];
  for (const { service, type, keys, wires } of batch) {
    const last = runs.at(-1);
    if (last?.service === service && last.type === type) {
      last.keys.push(...keys);
      last.wires.push(...wires);
    } else runs.push({ service, type, keys: [...keys], wires: [...wires] });
  }
  return runs;
}
