import { setTimeout as sleep } from "node:timers/promises";
import type { NotedWrite, Page, Slice, Store, Stored, Write } from "../store.js";
import { tooMuchToRead } from "../values.js";
import { addWrite, type Home, MAX_WRITES, Partition, runsOf } from "./partition.js";
import { boundsOf, pairs } from "./ranges.js";
import { DROP, READ, SCAN, SPLIT, WEIGH, WRITE_ONCE } from "./scripts.js";

/** Long enough for a host that was thought dead to learn that it has been replaced. */
const NOTES_LINGER_MS = 60_000;

export class RedisStore implements Store {
  readonly all: readonly Partition[];
  /** Only a script can read the server's clock with an entry, and a plain command is quicker. */
  #metExpiry = false;

  constructor(private readonly home: Home) {
    this.all = Partition.allOf(home);
  }

  get partitions(): number {
    return this.all.length;
  }

  /** FNV-1a of the key, or of its hint. It is part of the stored format. */
  partitionOf(key: string): number {
    if (this.all.length === 1) return 0;
    const { placeBy } = this.home.recorded;
    const hintEnd = placeBy === null ? -1 : key.indexOf(placeBy);
    let hash = 0x811c9dc5;
    for (let i = 0, end = hintEnd < 0 ? key.length : hintEnd; i < end; i++)
      hash = Math.imul(hash ^ key.charCodeAt(i), 0x01000193);
    return ((hash ^ (hash >>> 16)) >>> 0) % this.all.length;
  }

  read(keys: readonly string[]): Promise<(Stored | undefined)[]> {
    const [key] = keys;
    if (key === undefined || keys.length > 1 || this.#metExpiry) return this.#readPatiently(keys);
    // The common case, with nothing between the reply and the caller.
    const patiently = () => this.#readPatiently(keys);
    const found = (text: string | null) => (text?.[0] === "@" ? patiently() : [lasting(text)]);
    return this.home.server.field(this.#at(this.partitionOf(key)).keys[0] as string, key, found, patiently);
  }

  async readWithin(keys: readonly string[], maxBytes: number): Promise<(Stored | undefined)[]> {
    let bytes = 0;
    await this.#spread(keys, keys, async ({ keys: [entries = ""] }, some) => {
      const weight = await this.#patiently(() => this.home.server.look(WEIGH, [1, entries, ...some]));
      bytes += weight as number;
      return [];
    });
    if (bytes > maxBytes) throw tooMuchToRead(maxBytes);
    return this.#readPatiently(keys);
  }

  #readPatiently(keys: readonly string[]): Promise<(Stored | undefined)[]> {
    return this.#spread(keys, keys, (partition, some) => this.#patiently(() => this.#read(partition, some)));
  }

  write(writes: readonly Write[]): Promise<string> {
    const [first] = writes;
    if (first && writes.length === 1) return this.#at(this.partitionOf(first.key)).write(writes);
    const keys = writes.map(({ key }) => key);
    return this.#spread(keys, writes, async (partition, some) => {
      let outcomes = "";
      for (const run of runsOf(some)) outcomes += await partition.write(run);
      return outcomes;
    }).then((letters) => letters.join(""));
  }

  async writeOnce(id: string, number: number, writes: readonly NotedWrite[]): Promise<Map<string, string>> {
    // Only now is it known whether the processor changes anything.
    if (writes.length > 0) this.home.checkMayWrite();
    const partition = this.#at(number);
    let notes: string[] = [];
    for (const run of runsOf(writes)) {
      const args = partition.header(partition.key(`notes:${id}`));
      for (const write of run) {
        addWrite(args, write);
        args.push(write.note);
      }
      notes = (await partition.confirm(WRITE_ONCE, args)) as string[];
    }
    return new Map(pairs(notes));
  }

  release(id: string, partition: number): void {
    this.home.server.client.pexpire(this.#at(partition).key(`notes:${id}`), NOTES_LINGER_MS).catch(() => {});
  }

  async scan(slice: Slice, limit: number): Promise<Page> {
    const { keys } = this.#at(slice.partition);
    const args = [keys.length, ...keys, ...boundsOf(slice), limit];
    const [found, more] = (await this.#patiently(() => this.home.server.look(SCAN, args))) as [
      string[],
      number,
    ];
    return { entries: pairs(found), more: more > 0 };
  }

  async split(partition: number, prefix: string, every: number) {
    const { keys } = this.#at(partition);
    const args = [keys.length, ...keys, ...boundsOf({ prefix, after: null, until: null }), every, prefix];
    const [size, bounds] = (await this.#patiently(() => this.home.server.look(SPLIT, args))) as [
      number,
      string[],
    ];
    return { size, bounds };
  }

  /** Rivals that all tried again at once would mostly lose again. */
  async contend<T>(losses: number, work: (store: Store) => Promise<T>): Promise<T> {
    if (losses > 2) await sleep(Math.random() * Math.min(losses, 8));
    return work(this);
  }

  async drop(): Promise<void> {
    await Promise.all(
      this.all.map((partition) => partition.confirm(DROP, [partition.keys.length, ...partition.keys])),
    );
  }

  async #read({ keys: [entries = ""] }: Partition, keys: readonly string[]): Promise<(Stored | undefined)[]> {
    const { server } = this.home;
    if (!this.#metExpiry) {
      const texts = await server.client.hmget(entries, ...keys);
      if (!texts.some((text) => text?.[0] === "@")) return texts.map(lasting);
      this.#metExpiry = true;
    }
    const [now, texts] = (await server.look(READ, [1, entries, ...keys])) as [number, (string | null)[]];
    return texts.map((text) => {
      if (text?.[0] !== "@") return lasting(text);
      const space = text.indexOf(" ");
      const ttlMs = Number(text.slice(1, space)) - now;
      return ttlMs > 0 ? { text: text.slice(space + 1), ttlMs } : undefined;
    });
  }

  /** Gives each partition its items, a bounded number at a time, and puts the results back in order. */
  #spread<Item, Result>(
    keys: readonly string[],
    items: readonly Item[],
    work: (partition: Partition, items: readonly Item[]) => Promise<ArrayLike<Result>>,
  ): Promise<Result[]> {
    if (keys.length === 1)
      return work(this.#at(this.partitionOf(keys[0] as string)), items) as Promise<Result[]>;
    const places: number[][] = this.all.map(() => []);
    for (const [i, key] of keys.entries()) places[this.partitionOf(key)]?.push(i);
    const results = new Array<Result>(items.length);
    const shares = places.map(async (indexes, partition) => {
      for (let start = 0; start < indexes.length; start += MAX_WRITES) {
        const some = indexes.slice(start, start + MAX_WRITES);
        const found = await work(
          this.#at(partition),
          some.map((i) => items[i] as Item),
        );
        for (const [n, i] of some.entries()) results[i] = found[n] as Result;
      }
    });
    // A failure is told only once all have ended, since the near cache is cleared of the keys then.
    return Promise.allSettled(shares).then(() => Promise.all(shares).then(() => results));
  }

  #patiently<T>(attempt: () => Promise<T>): Promise<T> {
    return this.home.server.persist(performance.now() + this.home.timeoutMs, attempt);
  }

  #at(partition: number): Partition {
    return this.all[partition] as Partition;
  }
}

function lasting(text: string | null): Stored | undefined {
  return text === null ? undefined : { text, ttlMs: null };
}
