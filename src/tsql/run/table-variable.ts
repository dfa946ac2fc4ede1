import { TsqlError } from "../errors.js";
import type { TableDefinition } from "../syntax/tree.js";
import { sameName } from "../translate/scope.js";
import { isBinary, isString, type Type } from "../types.js";
import type { Row } from "./connection.js";

const MAX_ROWS = 1_000_000;

function keyPart(value: Row[number] | undefined, type: Type | undefined) {
  if (type && isString(type)) return value?.replace(/(?<! ) +$/, "").toLowerCase();
  return type && isBinary(type) ? value?.replace(/(00)+$/, "") : value;
}

/** The rows of a table variable. They are kept here, because no rollback may touch them. */
export class TableVariable {
  #rows: Row[] = [];
  #json: string | undefined;
  #issued = 0;
  readonly #keys: number[][];
  readonly #required: boolean[];
  #seen: Set<string>;

  constructor(private readonly definition: TableDefinition) {
    const { columns, constraints } = definition;
    const places = (kind: string) =>
      constraints.flatMap((key) =>
        key.kind === kind && "columns" in key
          ? [key.columns.map((part) => columns.findIndex(({ name }) => sameName(name, part)))]
          : [],
      );
    this.#keys = [...places("primary"), ...places("unique")];
    this.#required = columns.map(({ nullable }, i) => !nullable || places("primary").flat().includes(i));
    this.#seen = new Set();
  }

  get json(): string {
    this.#json ??= JSON.stringify(this.#rows);
    return this.#json;
  }

  /** Returns the last identity, if it has such a column. */
  append(rows: readonly Row[]): string | undefined {
    if (this.#rows.length + rows.length > MAX_ROWS)
      throw new TsqlError(1105, `A table variable holds at most ${MAX_ROWS} rows. Use a #temporary table.`);
    let last: string | undefined;
    const added = rows.map((row) =>
      this.definition.columns.map(({ identity }, i) => {
        if (identity) last = String(identity[0] + identity[1] * this.#issued++);
        return identity ? (last as string) : (row[i] ?? null);
      }),
    );
    for (const key of this.#check(added, this.#seen)) this.#seen.add(key);
    for (const row of added) this.#rows.push(row);
    this.#json = undefined;
    return last;
  }

  /** Each change is a row's place, and then its new values for `columns`. With none, the row goes. Returns how many changed. */
  rewrite(changes: readonly Row[], columns: readonly number[] | undefined): number {
    const byPlace = new Map(changes.map(([place, ...values]) => [Number(place), values]));
    const rows = this.#rows.flatMap((row, place) => {
      const values = byPlace.get(place);
      if (!values) return [row];
      return columns
        ? [row.map((old, i) => (columns.includes(i) ? (values[columns.indexOf(i)] ?? null) : old))]
        : [];
    });
    this.#seen = this.#check(rows, new Set());
    this.#rows = rows;
    this.#json = undefined;
    return byPlace.size;
  }

  /** Returns the rows' keys. */
  #check(rows: readonly Row[], taken: ReadonlySet<string>): Set<string> {
    const { columns } = this.definition;
    const keys = new Set<string>();
    for (const row of rows) {
      const missing = columns.find((_, i) => this.#required[i] && row[i] === null);
      if (missing)
        throw new TsqlError(
          515,
          `Cannot insert the value NULL into column '${missing.name}'; column does not allow nulls.`,
        );
      for (const [index, places] of this.#keys.entries()) {
        const parts = places.map((i) => keyPart(row[i], columns[i]?.type));
        const key = JSON.stringify([index, ...parts]);
        if (taken.has(key) || keys.has(key))
          throw new TsqlError(
            2627,
            `Cannot insert duplicate key in a table variable. The duplicate key value is (${parts.join(", ")}).`,
          );
        keys.add(key);
      }
    }
    return keys;
  }
}
