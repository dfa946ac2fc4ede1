import { primaryKeyOf, type TableDefinition } from "../syntax/tree.js";
import { comparable } from "../translate/operators.js";
import type { Sink } from "../translate/plan.js";
import { type Relation, readColumn, requireColumn } from "../translate/scope.js";
import { raise } from "../translate/sql.js";

/** A table variable in PL/pgSQL: an array of rows, each in the JSON form that the interpreter passes. */
export interface HeldTable {
  readonly relation: Relation;
  readonly definition: TableDefinition;
  /** The names of the array, and of the count of identities issued. */
  readonly rows: string;
  readonly issued: string;
}

type Change = Sink & { kind: "append" | "rewrite" };

/** What to do with each `row` that the statement gives. */
export function applyRow({ definition, rows, issued }: HeldTable, sink: Change, row: string): string {
  if (sink.kind === "append") {
    const cells = definition.columns.map(({ identity }, i) =>
      identity ? `(${identity[0]} + ${identity[1]} * ${issued})::text` : `${row}.c${i + 1}::text`,
    );
    return `${rows} := array_append(${rows}, to_jsonb(array[${cells.join(", ")}])); ${issued} := ${issued} + 1;`;
  }
  const slot = `${rows}[${row}.c1 + 1]`;
  if (!sink.columns) return `${slot} := null;`;
  const cell = (i: number) => `coalesce(to_jsonb(${row}.c${i + 2}::text), 'null')`;
  return sink.columns.map((place, i) => `${slot} := jsonb_set(${slot}, '{${place}}', ${cell(i)});`).join(" ");
}

/** Closes the gaps that a DELETE has left, and checks the constraints. */
export function settleRows({ relation, definition, rows }: HeldTable): string {
  const read = (name: string) => readColumn("held", requireColumn(relation, name));
  const keys = definition.constraints.flatMap((key) =>
    key.kind === "primary" || key.kind === "unique" ? [key] : [],
  );
  const required = [
    ...definition.columns.filter(({ nullable }) => !nullable).map(({ name }) => name),
    ...primaryKeyOf(definition),
  ];
  const refuse = (number: number, message: string, tail: string) =>
    `perform ${raise(number, message)} from ${relation.sql} held ${tail};`;
  return [
    `${rows} := array_remove(${rows}, null);`,
    ...required.map((name) =>
      refuse(515, `Cannot insert the value NULL into column '${name}'.`, `where ${read(name).sql} is null`),
    ),
    ...keys.map(({ columns }) =>
      refuse(
        2627,
        "Cannot insert duplicate key in a table variable.",
        `group by ${columns.map((name) => comparable(read(name))).join(", ")} having count(*) > 1`,
      ),
    ),
  ].join("\n");
}
