import { TsqlError } from "../errors.js";
import type { Of } from "../syntax/statement-tree.js";
import { requireFetchable } from "../translate/control.js";
import { plan } from "../translate/plan.js";
import type { Column } from "../translate/scope.js";
import type { Row, Step } from "./connection.js";
import type { Frame } from "./frame.js";
import { type Machine, prepare } from "./machine.js";
import { resultSet } from "./output.js";

/** Its variables are read when it is declared, and all its rows when it is opened. */
export interface Cursor {
  readonly steps: readonly Step[];
  readonly columns: readonly Column[];
  rows?: Row[] | undefined;
  /** From 1. It rests at 0 before the first row, and one past the last after it. */
  place: number;
}

export async function declareCursor(node: Of<"cursor">, machine: Machine, frame: Frame): Promise<void> {
  const home = node.local ? frame.cursors : machine.cursors;
  if (home.has(node.name) && !node.name.startsWith("@"))
    throw new TsqlError(16915, `A cursor with the name '${node.name}' already exists.`);
  const { columns, prepared } = await machine.catalog.translate(node, () => {
    const {
      sql = "",
      before,
      columns,
    } = plan({ kind: "query", with: node.with, query: node.query }, machine.scope(frame.declarations));
    return { columns, prepared: prepare(sql, before) };
  });
  // A table variable is a table, and is read at OPEN like any other.
  const declared = machine.steps(prepared, frame);
  const current = (step: Step): Step => ({
    text: step.text,
    values:
      step.values?.map((value, i) =>
        frame.declarations.tables.has(prepared.inputs[i] ?? "")
          ? machine.read(prepared.inputs[i] ?? "", frame)
          : value,
      ) ?? [],
  });
  home.set(node.name, {
    columns,
    place: 0,
    get steps() {
      return declared.map(current);
    },
  });
}

function find(name: string, machine: Machine, frame: Frame, mustBeOpen: boolean): Cursor {
  const cursor = frame.cursors.get(name) ?? machine.cursors.get(name);
  if (!cursor) throw new TsqlError(16916, `A cursor with the name '${name}' does not exist.`);
  if (mustBeOpen && !cursor.rows) throw new TsqlError(16917, "Cursor is not open.");
  return cursor;
}

export async function actOnCursor(
  { action, name }: Of<"cursorAction">,
  machine: Machine,
  frame: Frame,
): Promise<void> {
  const cursor = find(name, machine, frame, action === "CLOSE");
  if (action === "OPEN" && cursor.rows) throw new TsqlError(16905, "The cursor is already open.");
  if (action === "DEALLOCATE" && !frame.cursors.delete(name)) machine.cursors.delete(name);
  cursor.rows = action === "OPEN" ? (await machine.connection.run(cursor.steps)).rows : undefined;
  cursor.place = 0;
}

/** Returns how many rows it fetched. */
export async function fetch(node: Of<"fetch">, machine: Machine, frame: Frame): Promise<number> {
  const offset = node.offset ? Number((await machine.operands(node, frame))[0]) : 0;
  machine.fetchStatus = -1;
  const cursor = find(node.name, machine, frame, true);
  const { rows = [], columns, place } = cursor;
  requireFetchable(node, columns.length);
  const absolute = offset < 0 ? rows.length + 1 + offset : offset;
  const wanted =
    { PRIOR: place - 1, FIRST: 1, LAST: rows.length, ABSOLUTE: absolute, RELATIVE: place + offset }[
      node.direction
    ] ?? place + 1;
  cursor.place = Math.max(0, Math.min(wanted, rows.length + 1));
  const row = rows[cursor.place - 1];
  if (node.into.length === 0) machine.surroundings.output.rows?.(resultSet(columns, row ? [row] : []));
  if (!row) return 0;
  for (const [i, name] of node.into.entries())
    await machine.assign(name, row[i] ?? null, (columns[i] as Column).type, frame);
  machine.fetchStatus = 0;
  return 1;
}
