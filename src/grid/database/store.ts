import { textArray } from "../../database/binary-array.js";
import type { AnyRow, Queryable } from "../../definitions/query.js";
import type { NotedWrite, Page, Slice, Store, Stored, Write } from "../store.js";
import { tooMuchToRead } from "../values.js";

const PAGE_BYTES = 4_000_000;

const READ = "select key, value, ttl_ms from soda.read_map($1, $2::text[], $3)";
const READ_WITHIN = `
  select key, case when sum(octet_length(value)) over (rows unbounded preceding) <= $3 then value end as value, ttl_ms
  from soda.read_map($1, $2::text[])`;
const WRITE =
  "select outcomes, xid from soda.write_map($1, $2::text[], $3::text[], $4::text[], $5::float8[])";
const SCAN = "select key, value from soda.scan_map($1, $2, $3, $4, $5, $6)";
const SPLIT = "select size::text, bounds::text from soda.split_map($1, $2, $3)";

/** How a map's statements reach the database. */
interface Access extends Queryable {
  /** For a statement that changes nothing. */
  look: Queryable["query"];
  /** Told of the keys that a transaction has written, and may yet commit. */
  wrote?(keys: readonly string[], xid: bigint): void;
  /** Runs work in a transaction, unless this is one. */
  transact?<T>(work: (store: Store) => Promise<T>): Promise<T>;
}

export class DatabaseStore implements Store {
  readonly partitions = 1;

  constructor(
    private readonly map: string,
    private readonly access: Access,
  ) {}

  partitionOf(): number {
    return 0;
  }

  async read(keys: readonly string[], locking = false): Promise<(Stored | undefined)[]> {
    const { rows } = await this.access.look(READ, [
      this.map,
      textArray(keys),
      locking && !this.access.transact,
    ]);
    return inOrderOf(keys, rows);
  }

  async readWithin(keys: readonly string[], maxBytes: number): Promise<(Stored | undefined)[]> {
    const { rows } = await this.access.look(READ_WITHIN, [this.map, textArray(keys), maxBytes]);
    if (rows.some(({ value }) => value === null)) throw tooMuchToRead(maxBytes);
    return inOrderOf(keys, rows);
  }

  async write(writes: readonly Write[]): Promise<string> {
    const keys = writes.map(({ key }) => key);
    const { rows } = await this.access.query(WRITE, [
      this.map,
      textArray(keys),
      textArray(writes.map(({ text }) => text)),
      textArray(writes.map(({ expected }) => expected)),
      `{${writes.map(({ ttlMs }) => ttlMs ?? "null")}}`,
    ]);
    const [{ outcomes, xid }] = rows;
    if (xid !== null) this.access.wrote?.(keys, BigInt(xid));
    return outcomes;
  }

  /** The handler's transaction sees to it that they are made once. */
  async writeOnce(
    _id: string,
    _partition: number,
    writes: readonly NotedWrite[],
  ): Promise<Map<string, string>> {
    const outcomes = writes.length > 0 ? await this.write(writes) : "";
    return new Map(writes.filter((_, i) => outcomes[i] !== "f").map(({ key, note }) => [key, note]));
  }

  async scan({ prefix, after, until }: Slice, limit: number): Promise<Page> {
    const { rows } = await this.access.look(SCAN, [this.map, prefix, after, until, limit, PAGE_BYTES]);
    return {
      entries: rows.map(({ key, value }) => [key, value]),
      more:
        rows.length === limit ||
        rows.reduce((sum, { value }) => sum + Buffer.byteLength(value), 0) >= PAGE_BYTES,
    };
  }

  async split(_partition: number, prefix: string, every: number) {
    const [{ size, bounds }] = (await this.access.look(SPLIT, [this.map, prefix, every])).rows;
    return { size: Number(size), bounds: JSON.parse(bounds) };
  }

  /** Handlers that take turns at an entry's lock would beat a writer without one every time. */
  contend<T>(_losses: number, work: (store: Store) => Promise<T>): Promise<T> {
    return this.access.transact ? this.access.transact(work) : work(this);
  }
}

function inOrderOf(keys: readonly string[], rows: AnyRow[]): (Stored | undefined)[] {
  const found = new Map(rows.map(({ key, value, ttl_ms }) => [key, { text: value, ttlMs: ttl_ms }]));
  return keys.map((key) => found.get(key));
}
