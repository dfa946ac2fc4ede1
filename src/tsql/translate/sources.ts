import { invalid, unsupported } from "../errors.js";
import {
  type Name,
  primaryKeyOf,
  type Source,
  spellName,
  type TableDefinition,
  type TableSource,
} from "../syntax/tree.js";
import { BYTES, postgresType, TEXT } from "../types.js";
import { condition, scalarAs } from "./expression.js";
import { asRelation, translateQuery } from "./query.js";
import { type Binding, type Relation, type Scope, sameName } from "./scope.js";
import { placeholder } from "./sql.js";
import { systemView } from "./system-views.js";
import { bindNodes } from "./xml-methods.js";

/** A FROM clause, whose names have been added to its scope. */
interface From {
  render(): string;
  /** The binding of each table. */
  readonly tables: Map<TableSource, Binding>;
  /** Those that an outer join may fill with NULLs. */
  readonly optional: Set<Binding>;
}

const RANGE_HINTS = ["HOLDLOCK", "SERIALIZABLE", "TABLOCKX"];

/** `hadSchema` tells dbo.t, which is always a table, from the t of a WITH clause. */
export function findRelation(name: Name, scope: Scope, hadSchema = false): Relation {
  if (name.name.startsWith("@") && !name.schema) {
    const definition = scope.declarations.tables.get(name.name);
    if (!definition) throw invalid(1087, `Must declare the table variable "${name.name}".`);
    return tableVariable(name.name, definition);
  }
  const schema = name.schema?.toLowerCase();
  if (
    schema === "sys" ||
    schema === "information_schema" ||
    (!schema && /^sys(objects|databases|processes|columns|logins|users)$/i.test(name.name))
  ) {
    const view = systemView(name.name, schema);
    if (view) return view;
    throw unsupported(
      `The view ${spellName(name)}`,
      'It describes SQL Server itself. Use PostgreSQL\'s catalogs, or "soda status".',
    );
  }
  const relation =
    (schema || hadSchema ? undefined : scope.relations.get(name.name.toLowerCase())) ??
    scope.catalog.relation(name);
  if (!relation) throw invalid(208, `Invalid object name '${spellName(name)}'.`);
  return relation;
}

/** Its rows outlive a rollback, so the interpreter holds them, and passes them as JSON. */
function tableVariable(name: string, definition: TableDefinition): Relation {
  const key = primaryKeyOf(definition);
  const columns = definition.columns.map(({ name, type, identity }, i) => ({
    name,
    type,
    sql: `c${i + 1}`,
    identity: identity !== undefined,
    isKey: key.some((part) => sameName(part, name)),
  }));
  const cells = columns.map(({ sql, type }, i) => `(r ->> ${i})::${postgresType(type)} as ${sql}`);
  const sql = `(select n - 1 as place, ${cells.join(", ")} from jsonb_array_elements(${placeholder(name, TEXT)}::jsonb) with ordinality x (r, n))`;
  return { sql, columns, variable: { name, definition } };
}

export function bindTable(source: TableSource, scope: Scope): Binding {
  const relation = findRelation(source.name, scope, source.written?.includes("."));
  // PostgreSQL has no range locks, so only locking the table keeps out the rows that are not there yet.
  if (relation.isTable && source.hints.some((hint) => RANGE_HINTS.includes(hint)))
    scope.locks.push(`lock table ${relation.sql} in exclusive mode`);
  return scope.bind(source.alias ?? source.name.name, relation);
}

export function bindFrom(source: Source, scope: Scope): From {
  const tables = new Map<TableSource, Binding>();
  const optional = new Set<Binding>();
  const bind = (item: Source, lateral: boolean): (() => string) => {
    switch (item.kind) {
      case "table": {
        const binding = bindTable(item, scope);
        tables.set(item, binding);
        return () => `${binding.relation.sql} ${binding.alias}`;
      }
      case "derived": {
        const relation = asRelation(
          translateQuery(item.query, lateral ? scope : (scope.parent as Scope)),
          item.columns,
        );
        const { alias } = scope.bind(item.alias, relation);
        return () => `${lateral ? "lateral " : ""}${relation.sql} ${alias}`;
      }
      case "function":
        return bindFunction(item, scope);
      case "join": {
        const side = (part: Source, isLateral: boolean, outerJoins: string[]) => {
          const before = scope.bindings.length;
          const render = bind(part, isLateral);
          if (outerJoins.includes(item.join))
            for (const binding of scope.bindings.slice(before)) optional.add(binding);
          return render;
        };
        const left = side(item.left, lateral, ["RIGHT", "FULL"]);
        const right = side(item.right, item.join.endsWith("APPLY"), ["LEFT", "FULL", "OUTER APPLY"]);
        const on = item.on ? condition(item.on, scope) : "true";
        const join = item.join === "OUTER APPLY" ? "left" : item.on ? item.join : "inner";
        return () => `(${left()} ${join} join ${right()} on ${on})`;
      }
    }
  };
  return { render: bind(source, false), tables, optional };
}

function bindFunction(
  { call, alias: name, columns }: Source & { kind: "function" },
  scope: Scope,
): () => string {
  if (call.kind === "method") {
    if (call.method !== "nodes" || columns?.length !== 1)
      throw invalid(318, "The table (and its columns) returned by a table-valued method need to be aliased.");
    return bindNodes(call, name, columns[0] as string, scope);
  }
  if (spellName(call.name).toLowerCase() === "sys.dm_exec_sql_text" && call.args[0]) {
    const handle = scalarAs(call.args[0], BYTES, scope);
    const { alias } = scope.bind(name, { sql: "", columns: [{ name: "text", sql: "query", type: TEXT }] });
    // The handle of sys.dm_exec_requests is the process id.
    return () => `lateral (select query from pg_stat_activity where int4send(pid) = ${handle}) ${alias}`;
  }
  if (call.name.name.toLowerCase() !== "string_split" || call.args.length !== 2) {
    const isServers = /^(dm|fn)_/i.test(call.name.name);
    throw unsupported(
      `The table-valued function ${spellName(call.name)}`,
      isServers ? "It describes SQL Server itself: leave it out." : "Use a view, or a subquery.",
    );
  }
  const [text, separator] = call.args.map((arg) => scalarAs(arg, TEXT, scope));
  const { alias } = scope.bind(name, { sql: "", columns: [{ name: "value", sql: "c1", type: TEXT }] });
  return () => `regexp_split_to_table(${text}, '***=' || ${separator}) ${alias} (c1)`;
}

/** The locking clause that the tables' hints ask for. `target` is locked whatever its hints. */
export function lockingClause({ tables, optional }: From, scope: Scope, target?: Binding): string {
  const clauses = [...tables].map(([{ hints }, binding]) => {
    const has = (...wanted: string[]) => hints.some((hint) => wanted.includes(hint));
    const forUpdate = binding === target || has("UPDLOCK", "XLOCK") || (scope.writes && has("READPAST"));
    if (!binding.relation.isTable || !(forUpdate || has("REPEATABLEREAD"))) return "";
    if (optional.has(binding)) {
      // PostgreSQL cannot lock the rows on that side of an outer join.
      scope.locks.push(`lock table ${binding.relation.sql} in exclusive mode`);
      return "";
    }
    const patience = has("READPAST") ? " skip locked" : has("NOWAIT") ? " nowait" : "";
    return ` for ${forUpdate ? "no key update" : "share"} of ${binding.alias}${patience}`;
  });
  return clauses.join("");
}
