/** Values cross this seam as JSON text. */
export interface Stored {
  readonly text: string;
  /** What is left of its time to live. */
  readonly ttlMs: number | null;
}

/** As a write's `expected`: there must be no entry. */
export const ABSENT = "";
/** As a write's `ttlMs`: the entry expires when it would have. */
export const KEEP_TTL = -1;

export interface Write {
  readonly key: string;
  /** Null deletes. */
  readonly text: string | null;
  readonly expected?: string | undefined;
  readonly ttlMs?: number | undefined;
}

/** A range of one partition's keys: those with the prefix, after one key and up to another. */
export interface Slice {
  readonly partition: number;
  readonly prefix: string;
  readonly after: string | null;
  readonly until: string | null;
}

export interface NotedWrite extends Write {
  readonly note: string;
}

export interface Page {
  readonly entries: [key: string, text: string][];
  /** There may be entries after these. */
  readonly more: boolean;
}

/** Where one map's entries are. */
export interface Store {
  readonly partitions: number;
  partitionOf(key: string): number;
  /** With `locking`, a store that is in a transaction keeps the entries as they are until that ends. */
  read(keys: readonly string[], locking?: boolean): Promise<(Stored | undefined)[]>;
  /** Refuses values that are larger together, before it has fetched more than that. */
  readWithin(keys: readonly string[], maxBytes: number): Promise<(Stored | undefined)[]>;
  /** A letter for each write: the entry was (a)bsent or (p)resent, or `expected` (f)ailed. A plain put may say either. */
  write(writes: readonly Write[]): Promise<string>;
  /** For a handler, which may be run again: makes no write that was made under this id. Gives the notes of all that now are. */
  writeOnce(id: string, partition: number, writes: readonly NotedWrite[]): Promise<Map<string, string>>;
  /** The id will not be used again. */
  release?(id: string, partition: number): void;
  /** In key order. It stops short of `limit` once it has a few megabytes. */
  scan(slice: Slice, limit: number): Promise<Page>;
  /** Counts a partition's keys, and gives every so-manyth. */
  split(partition: number, prefix: string, every: number): Promise<{ size: number; bounds: string[] }>;
  /** Runs work that has just lost a race, in whatever way gives it a better chance. */
  contend<T>(losses: number, work: (store: Store) => Promise<T>): Promise<T>;
}

export interface Change {
  readonly key: string;
  readonly cause: "put" | "delete" | "expire";
  readonly old: string | null;
  readonly new: string | null;
}

/** What a feed tells of one map. */
export interface Follower {
  readonly wantsValues: boolean;
  hear(change: Change): void;
  /** Changes may have been missed. */
  gap(): void;
  /** All that was acknowledged before this `performance.now()` has been heard. */
  caughtUp(at: number): void;
}

/** Where a store's changes come from. */
export interface Feed {
  follow(map: string, follower: Follower): void;
  /** Hears all that was acknowledged before the call. */
  sync(): Promise<unknown>;
  /** A follower's `wantsValues` has changed. Only observers keep the process alive. */
  review(): void;
}
