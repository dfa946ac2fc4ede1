import { randomBytes } from "node:crypto";
import { LRUCache } from "lru-cache";
import type pg from "pg";

export interface Column {
  readonly name: string;
  readonly parse: (text: string) => unknown;
}

export interface Prepared {
  /** Empty for the unnamed statement. */
  readonly name: string;
  /** Known once the statement has run. */
  columns?: readonly Column[];
  fields?: pg.FieldDef[];
  hasRun: boolean;
}

interface Cached extends Prepared {
  runs: number;
  readonly lifetime: number;
}

/**
 * The server keeps a plan until the next ANALYZE. One made for a table of a single page scans it, however
 * many row versions a burst of updates adds. So a statement is planned again after this many runs, doubling.
 */
const FIRST_LIFETIME = 200;
const LONGEST_LIFETIME = 20_000;

/** The statements prepared on one connection. */
export class StatementCache {
  /** Names to close on the server with the next flight. */
  readonly retired: string[] = [];
  // Connections to the embedded engine share one namespace.
  readonly #prefix = `soda_${randomBytes(4).toString("hex")}_`;
  readonly #byText = new LRUCache<string, Cached>({
    max: 256,
    dispose: ({ name }) => this.retired.push(name),
  });
  #count = 0;

  /** For a statement that is about to run this many times. */
  get(text: string, runs: number): Prepared | undefined {
    const prepared = this.#byText.get(text);
    if (!prepared || prepared.runs >= prepared.lifetime) return undefined;
    prepared.runs += runs;
    return prepared;
  }

  add(text: string, runs: number): Prepared {
    const lifetime = Math.min(2 * (this.#byText.get(text)?.lifetime ?? FIRST_LIFETIME / 2), LONGEST_LIFETIME);
    const prepared = { name: this.#prefix + this.#count++, hasRun: false, runs, lifetime };
    this.#byText.set(text, prepared);
    return prepared;
  }

  forget(text: string): void {
    this.#byText.delete(text);
  }
}
