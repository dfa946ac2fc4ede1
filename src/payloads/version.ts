import { CHUNK_BYTES } from "../database/chunks.js";
import { type Extent, slice, splice } from "./extents.js";
import { MAX_PART_BYTES, tooLarge } from "./faults.js";
import { positionsOf } from "./filter.js";
import { type Filters, type Format, Indexer } from "./indexer.js";
import { type Branch, isBranch, type Outline, type Part, RUN_BYTES, type Run } from "./outline.js";

/** Where a payload's bytes and filters are. */
export interface Store {
  read(extents: readonly Extent[]): Promise<Buffer>;
  /** The ids of the filters that lack any of these bits. */
  filtersWithout(positions: number[]): Promise<number[]>;
  /** Is offered what had to be worked out: the filters as they come, and the outline last. */
  index(filters: Filters, outline?: Outline): Promise<unknown>;
}

interface State {
  readonly format: Format | null;
  readonly size: number;
  readonly extents: readonly Extent[];
  readonly outline: Outline | null;
  /** The size of all that is stored, if this is to be patched. */
  readonly stored?: number;
}

/** A part, where it begins, and the branches that it lies in. The outline itself lies in none. */
export interface Place<P extends Part = Part> {
  readonly part: P;
  readonly at: number;
  readonly within: readonly Branch[];
}

export function* placesIn({ part, at, within }: Place<Branch>): Generator<Place> {
  const inside = [...within, part];
  let next = at + part.head;
  for (const child of part.parts) {
    yield { part: child, at: next, within: inside };
    next += child.size;
  }
}

export function atBranch<P extends Place>(place: P): place is P & Place<Branch> {
  return isBranch(place.part);
}

/** One version of a payload, which later patches leave as it is. Edits stay here until their patch is stored. */
export class Version {
  readonly format: Format | null;
  size: number;
  extents: readonly Extent[];
  /** What edits have added, and the filters that they have made and outdated. */
  added = Buffer.alloc(0);
  readonly newFilters: Filters[] = [];
  readonly oldFilters: number[] = [];
  readonly #stored: number;
  readonly #lacking = new Map<string, Promise<Set<number>>>();
  #outline: Outline | null;
  #last: { at: number; bytes: Buffer } | undefined;

  constructor(
    private readonly store: Store,
    state: State,
    private readonly runBytes = RUN_BYTES,
  ) {
    this.format = state.format;
    this.size = state.size;
    this.extents = state.extents;
    this.#outline = state.outline;
    this.#stored = state.stored ?? Infinity;
  }

  async *stream(): AsyncGenerator<Buffer> {
    for (let at = 0; at < this.size; at += CHUNK_BYTES) yield await this.#fetch(at, CHUNK_BYTES);
  }

  /** The caller must not change the bytes. */
  async read(at: number, length: number, what = "the path"): Promise<Buffer> {
    if (length > MAX_PART_BYTES) throw tooLarge(what, length);
    const last = this.#last;
    if (last && at >= last.at && at + length <= last.at + last.bytes.length)
      return last.bytes.subarray(at - last.at, at - last.at + length);
    const bytes = await this.#fetch(at, length);
    this.#last = { at, bytes };
    return bytes;
  }

  async top(): Promise<Place<Outline>> {
    this.#outline ??= await this.#index(0, (filters, outline) => this.store.index(filters, outline));
    return { part: this.#outline, at: 0, within: [] };
  }

  /** False only if the run lacks one of these names and values. */
  async mayHold({ filter }: Run, words: readonly string[]): Promise<boolean> {
    if (filter === undefined || words.length === 0) return true;
    const key = JSON.stringify(words);
    const lacking =
      this.#lacking.get(key) ?? this.store.filtersWithout(positionsOf(words)).then((ids) => new Set(ids));
    this.#lacking.set(key, lacking);
    return !(await lacking).has(filter);
  }

  /** Replaces bytes, within a part, in a way that leaves its structure and its words as they are. */
  overwrite({ part, within }: Place, from: number, to: number, text: string): number {
    const bytes = Buffer.from(text);
    const growth = bytes.length - (to - from);
    this.extents = splice(this.extents, from, to, [this.#stored + this.added.length, bytes.length]);
    this.added = Buffer.concat([this.added, bytes]);
    this.#last = undefined;
    this.size += growth;
    for (const around of [...within, part]) around.size += growth;
    return growth;
  }

  /** Replaces bytes within a part, and divides that part anew. `wrap` makes a document of it, and keeps its size. */
  async edit(
    place: Place,
    from: number,
    to: number,
    text: string,
    wrap: (part: Buffer) => Buffer[],
  ): Promise<void> {
    const outline = (await this.top()).part;
    const { part, at, within } = place;
    const end = at + part.size;
    this.overwrite(place, from, to, text);
    const parent = within.at(-1);
    if (!parent || parent === outline) {
      this.#outdate(outline);
      this.#outline = await this.#index(outline.filters, (filters) => this.newFilters.push(filters));
      return;
    }
    // A text node of XML must not come to lie across two runs.
    const joins = (touches: boolean, other: Part | undefined) =>
      this.format === "xml" && touches && other && !isBranch(other) ? [other] : [];
    const index = parent.parts.indexOf(part);
    const before = joins(from === at, parent.parts[index - 1]);
    const old = [...before, part, ...joins(to === end, parent.parts[index + 1])];
    const size = old.reduce((sum, each) => sum + each.size, 0);
    for (const each of old) this.#outdate(each);

    let parts: Part[] = [{ size }];
    if (size <= 3 * MAX_PART_BYTES) {
      const around = { blind: outline.blind, depth: within.length - 2 };
      const indexer = new Indexer(this.format as Format, this.runBytes, outline.filters, around);
      const bytes = await this.#fetch(at - (before[0]?.size ?? 0), size);
      this.newFilters.push(indexer.write(Buffer.concat(wrap(bytes))));
      const divided = indexer.end().outline;
      outline.filters = divided.filters;
      parts = (divided.parts[0] as Branch).parts;
    }
    parent.parts.splice(index - before.length, old.length, ...parts);
  }

  /** The run at the end of a branch's contents, which is made if there is none of a modest size. */
  lastRun(branch: Place<Branch>): Place {
    const last = branch.part.parts.at(-1);
    if (!last || isBranch(last) || last.size > 4 * this.runBytes) branch.part.parts.push({ size: 0 });
    return [...placesIn(branch)].at(-1) as Place;
  }

  async #index(
    firstFilter: number,
    keep: (filters: Filters, outline?: Outline) => unknown,
  ): Promise<Outline> {
    const indexer = new Indexer(this.format as Format, this.runBytes, firstFilter);
    for await (const chunk of this.stream()) await keep(indexer.write(chunk));
    const { outline, filters } = indexer.end();
    await keep(filters, outline);
    return outline;
  }

  #outdate(part: Part): void {
    if (isBranch(part)) for (const child of part.parts) this.#outdate(child);
    else if (part.filter !== undefined) this.oldFilters.push(part.filter);
  }

  async #fetch(at: number, length: number): Promise<Buffer> {
    const stored = this.#stored;
    const wanted = slice(this.extents, at, at + length);
    const old = wanted.flatMap(([start, size]) =>
      start < stored ? [[start, Math.min(size, stored - start)] as const] : [],
    );
    const bytes = old.length > 0 ? await this.store.read(old) : Buffer.alloc(0);
    if (this.added.length === 0) return bytes;
    let used = 0;
    return Buffer.concat(
      wanted.flatMap(([start, size]) => {
        const oldSize = Math.max(Math.min(size, stored - start), 0);
        const from = Math.max(start - stored, 0);
        used += oldSize;
        return [bytes.subarray(used - oldSize, used), this.added.subarray(from, from + size - oldSize)];
      }),
    );
  }
}

/** A body that came in its message, to be read as a stored one is. */
export function inMemory(bytes: Buffer, format: Format): Version {
  const store: Store = {
    read: async (extents) =>
      Buffer.concat(extents.map(([start, length]) => bytes.subarray(start, start + length))),
    filtersWithout: async () => [],
    index: async () => {},
  };
  return new Version(store, { format, size: bytes.length, extents: [[0, bytes.length]], outline: null });
}
