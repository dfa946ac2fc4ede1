import { POLL_MS, Pump } from "../pump.js";
import type { Change } from "../store.js";
import type { Home, Partition } from "./partition.js";
import type { Server } from "./server.js";

type Level = "k" | "v" | "d";

/** What the script READ_LOG returns. An item is "level", its level, and then four fields for each change. */
export type LogPage = [
  mark: string,
  gap: number,
  more: number,
  items: string[][],
  entries?: string[],
  moreEntries?: number,
];

export function changesOf(item: readonly string[]): Change[] {
  const changes: Change[] = [];
  for (let i = 2; i < item.length; i += 4)
    changes.push({
      key: item[i] as string,
      cause: item[i + 1] as Change["cause"],
      old: item[i + 2] || null,
      new: item[i + 3] || null,
    });
  return changes;
}

/** Keeps reading a map's logs: those of the partitions that ring, and every so often all. */
export abstract class LogReader {
  readonly #pump = new Pump(() => this.#readNow());
  readonly #rung = new Set<number>();
  #hearing: { server: Server; stop(): void } | undefined;
  #readAllAt = -Infinity;

  constructor(
    protected readonly home: Home,
    private readonly partitions: readonly Partition[],
  ) {}

  /** Reads every partition to its end. */
  read(): Promise<boolean> {
    this.#readAllAt = -Infinity;
    return this.#pump.read();
  }

  async close(): Promise<void> {
    this.#hearing?.stop();
    await this.#pump.stop();
  }

  /** Says whether it found changes, and whether there are more. */
  protected abstract readPage(partition: Partition): Promise<{ found: boolean; more: boolean }>;

  /** Every partition has been tried, since that `performance.now()`. */
  protected abstract triedAll(
    since: number,
    failure: PromiseRejectedResult | undefined,
  ): Promise<void> | void;

  protected argumentsFor(partition: Partition, mark: string, level: Level) {
    return [...partition.header(), mark, level, this.home.recorded.prefix];
  }

  async #readNow(): Promise<boolean> {
    this.#listen();
    const started = performance.now();
    // A little early, since a timer's sleep ends a little late.
    const all = started - this.#readAllAt >= POLL_MS - 10;
    if (all) this.#readAllAt = started;
    const due = this.partitions.filter(({ number }) => this.#rung.delete(number) || all);
    let any = false;
    const outcomes = await Promise.allSettled(
      due.map(async (partition) => {
        for (let page = { found: false, more: true }; page.more; any ||= page.found)
          page = await this.readPage(partition);
      }),
    );
    const failure = outcomes.find((outcome) => outcome.status === "rejected");
    if (all) await this.triedAll(started, failure);
    if (failure) throw failure.reason;
    return any;
  }

  #listen(): void {
    const { server, recorded } = this.home;
    if (this.#hearing?.server === server) return;
    this.#hearing?.stop();
    const stop = server.listen(recorded.prefix, (partition) => {
      this.#rung.add(Number(partition));
      this.#pump.ring();
    });
    this.#hearing = { server, stop };
  }
}
