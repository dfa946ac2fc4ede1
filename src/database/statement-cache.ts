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

/** The statements prepared on one connection. */
export class StatementCache {
  /** Names to close on the server with the next flight. */
  readonly retired: string[] = [];
  // Connections to the embedded engine share one namespace.
  readonly #prefix = `soda_${randomBytes(4).toString("hex")}_`;
  readonly #byText = new LRUCache<string, Prepared>({
    max: 256,
    dispose: ({ name }) => this.retired.push(name),
  });
  #count = 0;

  get(text: string): Prepared | undefined {
    return this.#byText.get(text);
  }

  add(text: string): Prepared {
    const prepared = { name: this.#prefix + this.#count++, hasRun: false };
    this.#byText.set(text, prepared);
    return prepared;
  }

  forget(text: string): void {
    this.#byText.delete(text);
  }
}
