import { isOutage, isPassing, type Trouble } from "./trouble.js";

/** One query to run again. It is never run twice at once. */
export interface Rerun {
  /** Those of one group can run as a batch. */
  readonly group: object;
  /** Called on one of the batch, for them all. If it rejects, it is called again for fewer. */
  runAll(batch: this[]): Promise<void>;
  /** Told the error that it meets even alone, unless that should pass. If this rejects, it runs again later. */
  fail(error: unknown): void | Promise<void>;
}

const AT_ONCE = 4;
const RETRY_MS = 250;
/** A batch's results all come at its end, so it is sized to take no longer. */
const BATCH_MS = 10;
/** Behind a backlog that wait is nothing, and short batches would spend their time on round trips and commits. */
const BACKLOG = { batches: 10, longestMs: 100 };
const LARGEST_BATCH = 250;
/** While changes keep coming, a group's batches begin this many times their length apart, to leave the writers room. */
const PACE = 3;
const STEADY_MS = 100;

interface Group {
  readonly due: Set<Rerun>;
  msEach: number;
  isResting: boolean;
}

/** Runs queries again, a few batches at a time. However often one is asked for meanwhile, it runs once more. */
export class Reruns {
  readonly #groups = new WeakMap<object, Group>();
  readonly #ready = new Set<Group>();
  readonly #running = new Set<Rerun>();
  readonly #again = new Set<Rerun>();
  /** The largest batch for each one whose last met a lock or a timeout, which may have been due to one member. */
  readonly #limits = new WeakMap<Rerun, number>();
  #batches = 0;
  #isGathering = false;
  /** The last two times that requests came. */
  #askedAt: [earlier: number, later: number] = [-Infinity, -Infinity];
  #closed = false;

  constructor(private readonly trouble: Trouble) {}

  request(rerun: Rerun): void {
    if (this.#running.has(rerun)) this.#again.add(rerun);
    else this.#enqueue(rerun);
    if (this.#isGathering) return;
    // So that all which one read of the log concerns go together.
    this.#isGathering = true;
    queueMicrotask(() => {
      this.#isGathering = false;
      this.#askedAt = [this.#askedAt[1], performance.now()];
      this.#fill();
    });
  }

  retry(reruns: readonly Rerun[]): void {
    setTimeout(() => {
      for (const rerun of reruns) this.request(rerun);
    }, RETRY_MS).unref();
  }

  close(): void {
    this.#closed = true;
  }

  #enqueue(rerun: Rerun): void {
    const group = this.#groups.get(rerun.group) ?? { due: new Set(), msEach: BATCH_MS, isResting: false };
    this.#groups.set(rerun.group, group);
    group.due.add(rerun);
    if (!group.isResting) this.#ready.add(group);
  }

  #fill(): void {
    for (const group of this.#ready) {
      if (this.#batches >= AT_ONCE || this.#closed) return;
      this.#ready.delete(group);
      const shareMs = (group.due.size * group.msEach) / BACKLOG.batches;
      const batchMs = Math.max(BATCH_MS, Math.min(shareMs, BACKLOG.longestMs));
      let size = Math.min(Math.ceil(batchMs / group.msEach), LARGEST_BATCH);
      const batch: Rerun[] = [];
      for (const rerun of group.due) {
        size = Math.min(size, this.#limits.get(rerun) ?? size);
        if (batch.length >= size) break;
        this.#limits.delete(rerun);
        group.due.delete(rerun);
        this.#running.add(rerun);
        batch.push(rerun);
      }
      this.#rest(group, Math.min(batch.length * group.msEach, batchMs));
      void this.#run(group, batch);
    }
  }

  #rest(group: Group, workMs: number): void {
    const resume = () => {
      group.isResting = false;
      if (group.due.size > 0) this.#ready.add(group);
    };
    if (workMs < 1 || performance.now() - this.#askedAt[0] > STEADY_MS) {
      resume();
      return;
    }
    group.isResting = true;
    setTimeout(() => {
      resume();
      this.#fill();
    }, PACE * workMs);
  }

  async #run(group: Group, batch: Rerun[]): Promise<void> {
    const started = performance.now();
    this.#batches++;
    await this.#attempt(batch);
    this.#batches--;
    group.msEach = (performance.now() - started) / batch.length;
    for (const rerun of batch) {
      this.#running.delete(rerun);
      if (this.#again.delete(rerun)) this.#enqueue(rerun);
    }
    this.#fill();
  }

  /** Halves a batch that fails, until the one that is to blame stands alone. */
  async #attempt(batch: Rerun[]): Promise<void> {
    const [first] = batch as [Rerun];
    try {
      await first.runAll(batch).catch(async (error) => {
        if (isPassing(error)) throw error;
        if (batch.length === 1) return first.fail(error);
        const half = batch.length >> 1;
        await this.#attempt(batch.slice(0, half));
        await this.#attempt(batch.slice(half));
      });
    } catch (error) {
      this.trouble.note(error);
      // Not halved now: if a whole table is locked, every half would wait in turn.
      if (!isOutage(error)) for (const rerun of batch) this.#limits.set(rerun, Math.ceil(batch.length / 2));
      this.retry(batch);
    }
  }
}
