import { invalid, unsupported } from "../errors.js";
import {
  contains,
  type Expression,
  type Item,
  type Query,
  type QueryBody,
  rewrite,
  type Select,
} from "../syntax/tree.js";
import { BIGINT, UNKNOWN } from "../types.js";
import { condition, scalar, scalarAs } from "./expression.js";
import { isAggregate } from "./functions/aggregates.js";
import { comparable, isFolded, representative, sortable, unify } from "./operators.js";
import {
  type Binding,
  type Column,
  findColumn,
  type Relation,
  readColumn,
  type Scope,
  sameName,
} from "./scope.js";
import { serialize } from "./serialize.js";
import { bindFrom, lockingClause } from "./sources.js";
import { exactOf, type Typed, typed } from "./sql.js";

/** A translated query. Its columns are c1, c2 and so on in PostgreSQL, whatever T-SQL calls them. */
export interface Rows {
  readonly sql: string;
  readonly columns: readonly Column[];
  readonly unseen?: boolean;
  /** The name of its one table, for FOR XML AUTO. */
  readonly table?: string | undefined;
  /** Which column an expression is, or -1, for the ORDER BY of a DISTINCT. */
  readonly positionOf?: (term: Expression) => number;
}

export interface Projected {
  readonly name: string;
  readonly value: Typed;
}

/** Lets an INSERT or an assignment convert each value where it stands, and so read a body from its stored bytes. */
export type Finish = (value: Typed, index: number) => Typed;

export function translateQuery(query: Query, scope: Scope, finish?: Finish): Rows {
  const { body, serialize: how } = query;
  if (body.kind === "select" && !body.distinct && !how) return select(body, query, scope, finish);
  let rows =
    body.kind === "select" && !body.distinct
      ? select(body, query, scope)
      : ordered(combined(body, scope, finish), query, scope);
  if (how) rows = serialize(rows, how, scope);
  if (!finish || body.kind === "values") return rows;
  const alias = scope.newAlias();
  const items = rows.columns.map((column, i) => ({
    name: column.name,
    value: finish(readColumn(alias, column), i),
  }));
  return {
    ...rows,
    sql: `select ${selectList(items)} from (${rows.sql}) ${alias}`,
    columns: columnsOf(items),
  };
}

export function asRelation(
  { sql, columns, unseen = false }: Rows,
  names: readonly string[] | undefined,
): Relation {
  if (names && names.length !== columns.length && !unseen)
    throw invalid(8158, "The column list has another number of columns than the query.");
  const named = names?.map((name, i) => ({ sql: "", type: UNKNOWN, ...columns[i], name }));
  return { sql: `(${sql})`, columns: named ?? columns, unseen };
}

export const selectList = (items: readonly Projected[]) =>
  items.map(({ value }, i) => `${value.sql} as c${i + 1}`).join(", ");
export const columnsOf = (items: readonly Projected[]): Column[] =>
  items.map(({ name, value }, i) => ({ name, sql: `c${i + 1}`, type: value.type, exact: value.exact }));

/** NULL sorts lowest in T-SQL. */
export function orderTerm(value: Typed, descending: boolean): string {
  // In parentheses with a cast, a constant is not taken for a position.
  const key = /^\(*(\d+|null)\)*$/.test(value.sql) ? `${value.sql}::int` : sortable(value);
  return `${key} ${descending ? "desc nulls last" : "nulls first"}`;
}

export const mixedAssignment = () =>
  invalid(
    141,
    "A SELECT statement that assigns a value to a variable must not be combined with data-retrieval operations.",
  );

export function project(items: readonly Item[], scope: Scope): Projected[] {
  return items.flatMap((item) => {
    if ("value" in item) {
      if (item.variable) throw mixedAssignment();
      const value = scalar(item.value, scope);
      const name = item.alias ?? (item.value.kind === "column" ? (item.value.parts.at(-1) as string) : "");
      return [{ name, value: value.type.name === "null" ? typed("null::int", value.type) : value }];
    }
    const bindings = scope.bindings.filter(
      ({ name }) => item.star === undefined || sameName(name, item.star),
    );
    if (bindings.length === 0) throw invalid(263, "Must specify table to select from.");
    return bindings.flatMap(({ alias, relation }) =>
      relation.unseen
        ? [{ name: "", value: typed("null", UNKNOWN) }]
        : relation.columns
            .filter(({ isHidden }) => !isHidden)
            .map((column) => {
              const value = readColumn(alias, column);
              const isGrouped = scope.isGrouped?.({ kind: "column", parts: [column.name] }, value.sql);
              return { name: column.name, value: isGrouped ? representative(value) : value };
            }),
    );
  });
}

/** The same for two expressions that differ only in how they qualify their columns. */
function spelling(term: Expression, scope: Scope): string {
  const plain = rewrite(term, (node) => {
    if (node.kind !== "column") return undefined;
    const name = node.parts.at(-1) as string;
    const owners = scope.bindings.filter(({ relation }) => findColumn(relation, name));
    const isOwn = owners.length === 1 && sameName(owners[0]?.name ?? "", node.parts.at(-2) ?? "");
    return isOwn ? { kind: "column", parts: [name] } : node;
  });
  return JSON.stringify(plain).toLowerCase();
}

function select(node: Select, query: Query, outer: Scope, finish?: Finish): Rows {
  if (node.into) throw invalid(196, "SELECT INTO must be the first query in a statement.");
  const scope = outer.child();
  const from = node.from && bindFrom(node.from, scope);
  const where = node.where ? ` where ${condition(node.where, scope)}` : "";
  const groups = node.groupBy.map((term) => scalar(term, scope));
  const folded = new Set(groups.filter(({ type }) => isFolded(type)).map(({ sql }) => sql));
  const spellings = new Set(node.groupBy.map((term) => spelling(term, scope)));
  const kinds = new Set(node.groupBy.map(({ kind }) => kind));
  if (folded.size > 0)
    scope.isGrouped = (term, sql) =>
      sql === undefined ? kinds.has(term.kind) && spellings.has(spelling(term, scope)) : folded.has(sql);
  const plain = node.items.flatMap((item) => project([item], scope).map((own) => ({ ...own, item })));
  const items = finish ? plain.map(({ name, value }, i) => ({ name, value: finish(value, i) })) : plain;
  const having = node.having ? ` having ${condition(node.having, scope)}` : "";
  let order = orderClause(query, plain, (term) => scalar(term, scope));
  const grouping = groups.length > 0 ? ` group by ${groups.map(comparable).join(", ")}` : "";
  let locking = from ? lockingClause(from, scope) : "";
  const aggregates = grouping || having || contains(node.items, isAggregate);
  const only = node.from?.kind === "join" ? undefined : scope.bindings[0];
  if (!order && only && !aggregates && (query.showsOrder || query.serialize || node.top))
    order = keyOrder(only);
  if (locking && aggregates) {
    // PostgreSQL cannot lock the rows behind an aggregate.
    for (const { relation } of scope.bindings)
      if (relation.isTable) scope.locks.push(`lock table ${relation.sql} in exclusive mode`);
    locking = "";
  }
  if (node.withTies && locking.includes("skip locked"))
    throw unsupported("WITH TIES and READPAST together", "Leave one out.");
  const source = from ? ` from ${from.render()}` : "";
  return {
    sql: `select ${selectList(items)}${source}${where}${grouping}${having}${order}${limits(node, query, outer)}${locking}`,
    columns: columnsOf(items),
    unseen:
      node.items.some((item) => "star" in item) && scope.bindings.some(({ relation }) => relation.unseen),
    positionOf(term) {
      const sql = term.kind === "column" && scalar(term, scope).sql;
      const wanted = spelling(term, scope);
      return plain.findIndex(
        ({ item, value }) => value.sql === sql || ("value" in item && spelling(item.value, scope) === wanted),
      );
    },
    table: node.from?.kind === "table" ? (node.from.alias ?? node.from.written) : only?.name,
  };
}

/** Scripts rely on a table being read in its clustered key's order, and PostgreSQL moves a row that it updates. */
export function keyOrder({ alias, relation }: Binding): string {
  if (!relation.isTable && !relation.variable) return "";
  const keys = relation.columns.filter(({ isKey }) => isKey);
  const [key, ...more] = keys.length > 0 ? keys : relation.columns.filter(({ identity }) => identity);
  if (!key || more.length > 0 || key.foreign || key.type.name === "uniqueidentifier") return "";
  // With no word on NULLs, which a key has none of, its index serves.
  return ` order by ${comparable(readColumn(alias, key))}`;
}

function orderClause(
  { orderBy }: Query,
  items: readonly Projected[],
  otherwise: (term: Expression) => Typed,
): string {
  const terms = orderBy.map(({ value: term, descending }) => {
    const named =
      term.kind === "column" && term.parts.length === 1
        ? items.find(({ name }) => sameName(name, term.parts[0] as string))
        : undefined;
    const item = term.kind === "number" ? items[Number(term.text) - 1] : named;
    return orderTerm(item?.value ?? otherwise(term), descending);
  });
  return terms.length > 0 ? ` order by ${terms.join(", ")}` : "";
}

/** PostgreSQL takes a null limit for none at all. */
export function rowLimit(count: Expression, scope: Scope): string {
  const sql = scalarAs(count, BIGINT, scope);
  return count.kind === "number" ? sql : `coalesce(${sql}, -1)`;
}

function limits(own: Select | undefined, { orderBy, offset, fetch = own?.top }: Query, scope: Scope): string {
  if (own?.top && own.withTies) {
    if (orderBy.length === 0)
      throw invalid(
        1062,
        "The TOP N WITH TIES clause is not allowed without a corresponding ORDER BY clause.",
      );
    return ` fetch first (${rowLimit(own.top, scope)}) rows with ties`;
  }
  return (
    (fetch ? ` limit ${rowLimit(fetch, scope)}` : "") + (offset ? ` offset ${rowLimit(offset, scope)}` : "")
  );
}

/** ORDER BY and TOP over rows that are already distinct or combined. */
function ordered(rows: Rows, query: Query, scope: Scope): Rows {
  const { body } = query;
  const alias = scope.newAlias();
  const items = rows.columns.map((column) => ({ name: column.name, value: readColumn(alias, column) }));
  const order = orderClause(query, items, (term) => {
    const byName =
      term.kind === "column"
        ? items.find(({ name }) => sameName(name, term.parts.at(-1) as string))
        : undefined;
    const item = items[rows.positionOf?.(term) ?? -1] ?? byName ?? (rows.unseen ? items[0] : undefined);
    if (!item)
      throw invalid(
        145,
        "ORDER BY items must appear in the select list if the statement has DISTINCT, UNION, INTERSECT or EXCEPT.",
      );
    return item.value;
  });
  const tail = order + limits(body.kind === "select" ? body : undefined, query, scope);
  return tail ? { ...rows, sql: `select * from (${rows.sql}) ${alias}${tail}` } : rows;
}

function distinct(rows: Rows, scope: Scope): Rows {
  const alias = scope.newAlias();
  const keys = rows.columns.map((column) => comparable(readColumn(alias, column)));
  return { ...rows, sql: `select distinct on (${keys.join(", ")}) * from (${rows.sql}) ${alias}` };
}

function combined(body: QueryBody, scope: Scope, finish?: Finish): Rows {
  if (body.kind === "nested") return translateQuery(body.query, scope);
  if (body.kind === "select")
    return distinct(select({ ...body, top: undefined }, { body, orderBy: [] }, scope), scope);
  if (body.kind === "values") {
    const cell = (node: Expression, i: number) =>
      finish ? finish(node.kind === "default" ? DEFAULT : scalar(node, scope), i) : scalar(node, scope);
    const { cells, columns } = aligned(body.rows.map((row) => row.map(cell)));
    const list = cells.map((row) => `(${row.join(", ")})`).join(", ");
    return {
      sql: `select * from (values ${list}) ${scope.newAlias()} (${columns.map(({ sql }) => sql).join(", ")})`,
      columns,
    };
  }
  const parts = body.operands.map((operand) => ({
    alias: scope.newAlias(),
    ...translateQuery({ body: operand, orderBy: [] }, scope),
  }));
  const unseen = parts.find((part) => part.unseen);
  if (unseen) return unseen;
  const shared = aligned(
    parts.map(({ alias, columns }) => columns.map((column) => readColumn(alias, column))),
  );
  const columns = shared.columns.map((column, i) => ({ ...column, name: parts[0]?.columns[i]?.name ?? "" }));
  const sqls = parts.map(
    ({ sql, alias }, i) =>
      `select ${shared.cells[i]?.map((cell, j) => `${cell} as c${j + 1}`).join(", ")} from (${sql}) ${alias}`,
  );
  if (body.operator.startsWith("UNION")) {
    const all = { sql: sqls.join(" union all "), columns };
    return body.operator === "UNION" ? distinct(all, scope) : all;
  }
  // One sort of both sides. PostgreSQL can join on "is not distinct from" only by trying every pair.
  const alias = scope.newAlias();
  const keys = columns.map((column) => comparable(readColumn(alias, column))).join(", ");
  const sides = sqls
    .map((sql, i) => `select *, ${i > 0} as is_right from (${sql}) ${alias}`)
    .join(" union all ");
  const marked = `select *, bool_or(is_right) over (partition by ${keys}) as in_right from (${sides}) ${alias}`;
  const test = `not is_right and ${body.operator === "EXCEPT" ? "not " : ""}in_right`;
  const sql = `select ${columns.map(({ sql }) => sql).join(", ")} from (${marked}) ${alias} where ${test}`;
  return distinct({ sql, columns }, scope);
}

/** DEFAULT, in the VALUES of an INSERT. */
export const DEFAULT = typed("default", UNKNOWN);

/** Gives each column of the rows one type. */
function aligned(rows: readonly Typed[][]): { cells: string[][]; columns: Column[] } {
  const [first = []] = rows;
  if (rows.some((row) => row.length !== first.length))
    throw invalid(205, "All the rows or queries that are combined must have the same number of columns.");
  const unified = first.map((_, i) => unify(rows.map((row) => row[i] as Typed)));
  return {
    cells: rows.map((_, i) => unified.map(({ sqls }) => sqls[i] as string)),
    columns: unified.map(({ type }, i) => ({
      name: "",
      sql: `c${i + 1}`,
      type,
      exact: exactOf(rows.map((row) => row[i] as Typed)),
    })),
  };
}
