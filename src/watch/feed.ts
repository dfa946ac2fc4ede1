import { setTimeout as sleep } from "node:timers/promises";
import type { Doorbell } from "../broker/doorbell.js";
import type { Listener } from "../broker/listener.js";
import { waitFor } from "../broker/wait-for.js";
import type { Pool } from "../database/pool.js";
import type { Cause } from "./shape.js";

export interface Change {
  readonly table: string;
  readonly operation: Cause;
  readonly keys: string[] | null;
}

/** The queue id that soda.log_change rings. */
const DOORBELL = 2 ** 31 - 1;
/** Under steady writes, a pause lets many share one read and one run of each query. */
const STEADY_MS = 5;
const PAUSE_MS = 10;
/** Several polls have gone missing. */
const OUT_OF_TOUCH_MS = 1_000;

/** Reads the change log for one process. */
export class Feed {
  readonly #doorbell: Doorbell;
  #place: string | null = null;
  #trustedUntil = 0;
  #last: Promise<unknown> = Promise.resolve();
  #next: Promise<boolean> | undefined;
  #wanted = false;
  #running: Promise<void> | undefined;

  /** `hear` gets null when anything may have changed. */
  constructor(
    private readonly pool: Pool,
    listener: Listener,
    private readonly hear: (changes: Change[] | null) => void,
  ) {
    this.#doorbell = listener.doorbell(DOORBELL);
  }

  get isInTouch(): boolean {
    return performance.now() < this.#trustedUntil;
  }

  /** Resolves once the feed has a place, so that whatever commits from then on is heard. */
  async start(): Promise<void> {
    this.#wanted = true;
    if (this.#place === null) await this.read();
    this.#running ??= this.#run();
  }

  async stop(): Promise<void> {
    this.#wanted = false;
    this.#doorbell.ring();
    await this.#running;
  }

  /** Hears all that had committed by the call. Says whether there was anything. */
  read(): Promise<boolean> {
    this.#next ??= this.#last.then(() => {
      this.#next = undefined;
      return this.#readNow();
    });
    this.#last = this.#next.catch(() => {});
    return this.#next;
  }

  async #readNow(): Promise<boolean> {
    const started = performance.now();
    try {
      const sql = "select place::text, changes, blind from soda.read_changes($1)";
      const [{ place, changes, blind }] = (await this.pool.query(sql, [this.#place])).rows;
      this.#place = place;
      this.hear(changes);
      this.#trustedUntil = blind ? 0 : started + OUT_OF_TOUCH_MS;
      return changes?.length > 0;
    } catch (error) {
      this.#trustedUntil = 0;
      throw error;
    }
  }

  async #run(): Promise<void> {
    const look = async () => !this.#wanted || (await this.read()) || undefined;
    for (let lastFind = 0; this.#wanted; ) {
      // The observer's heartbeat reports an outage.
      await waitFor(this.#doorbell, () => Infinity, look).catch(() => sleep(100));
      if (performance.now() - lastFind < STEADY_MS) await sleep(PAUSE_MS);
      lastFind = performance.now();
    }
    this.#running = undefined;
  }
}
