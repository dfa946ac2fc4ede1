import pg from "pg";
import utils from "pg/lib/utils.js";
import type { AnyRow, Queryable } from "../../definitions/query.js";
import { elementsOf } from "../binary-array.js";
import { toRow } from "../flight.js";

/** A row of `wrap`. One-word names, which no plugin for camel or snake case alters. */
export interface TextRow {
  names: string;
  types: string;
  fields: string;
}

type RunText = (sql: string, values: (string | null)[]) => PromiseLike<readonly TextRow[]>;

/**
 * Runs the kernel's statements through a library that is given, and gives back, nothing but text. So
 * none of its conversions apply, and the rows are those that `pg` would have returned.
 */
export function textOnly(run: RunText): Queryable["query"] {
  return async (sql, values) => ({ rows: unwrap(await run(wrap(sql), values.map(toText))) });
}

function toText(value: unknown): string | null {
  const prepared = utils.prepareValue((Buffer.isBuffer(value) && elementsOf(value)) || value);
  return Buffer.isBuffer(prepared) ? `\\x${prepared.toString("hex")}` : prepared;
}

/** The statement runs once. `blank` is a row of nulls, there to tell the columns' names and types. */
function wrap(sql: string): string {
  return `with soda_result as materialized (${sql}),
    blank as (select soda_result.* from (select) one left join soda_result on false)
    select (select to_json(blank.*)::text from blank) as names,
      (select encode(record_send(blank.*), 'hex') from blank) as types,
      row(soda_result.*)::text as fields
    from soda_result`;
}

function unwrap(rows: readonly TextRow[]): AnyRow[] {
  const [first] = rows;
  if (!first) return [];
  // A binary record is a count, then a type and a length for each null.
  const types = Buffer.from(first.types, "hex");
  const columns = [...first.names.matchAll(/"(?:[^"\\]|\\.)*"/g)].map(([name], i) => ({
    name: JSON.parse(name),
    parse: pg.types.getTypeParser(types.readUInt32BE(4 + 8 * i)),
  }));
  return rows.map(({ fields }) => toRow(columns, splitRecord(fields)));
}

/** In `(a,,"b ""c""")` a null is empty, and a quoted field has its quotes and backslashes doubled. */
function splitRecord(record: string): (string | null)[] {
  const fields = [];
  for (let start = 1, end = 1; start < record.length; start = ++end) {
    for (let quoted = false; quoted || !",)".includes(record.charAt(end)); end++) {
      if (record[end] === '"') quoted = !quoted;
    }
    const field = record.slice(start, end);
    fields.push(field.startsWith('"') ? field.slice(1, -1).replace(/(["\\])\1/g, "$1") : field || null);
  }
  return fields;
}
