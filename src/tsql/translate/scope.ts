import { invalid } from "../errors.js";
import { type Expression, type Name, TARGET, type TableDefinition } from "../syntax/tree.js";
import { type Type, UNKNOWN } from "../types.js";
import type { Typed } from "./sql.js";

export interface Column {
  readonly name: string;
  /** Its quoted name in PostgreSQL. */
  readonly sql: string;
  readonly type: Type;
  /** Its PostgreSQL type, if T-SQL has none like it and sees it as text. */
  readonly foreign?: string | undefined;
  /** PostgreSQL created it, so as a datetimeoffset it never had an offset to keep. */
  readonly isNative?: boolean;
  readonly exact?: Typed["exact"];
  readonly identity?: boolean;
  readonly isKey?: boolean;
  readonly isBody?: boolean;
  /** SQL Server has no such column, so `*` leaves it out. */
  readonly isHidden?: boolean;
}

export interface Relation {
  readonly sql: string;
  readonly columns: readonly Column[];
  /** `--check` has not seen its definition, and takes any column on trust. */
  readonly unseen?: boolean;
  readonly isTable?: boolean;
  readonly variable?: { name: string; definition: TableDefinition };
}

export interface Signature {
  readonly sql: string;
  readonly parameters: readonly Type[];
  readonly returns: Type;
}

/** What translation needs to know of the database. */
export interface Catalog {
  /** A table, view or queue. */
  relation(name: Name): Relation | undefined;
  function(name: Name, arity: number): Signature | undefined;
  /** A procedure's source. */
  procedure(name: Name): string | undefined;
  /** Keeps a connection's temporary tables apart on the embedded engine, where all share one session. */
  readonly temporaryPrefix: string;
}

export interface Declarations {
  readonly variables: ReadonlyMap<string, Type>;
  readonly tables: ReadonlyMap<string, TableDefinition>;
}

/** An item of a FROM clause. */
export interface Binding {
  readonly name: string;
  readonly alias: string;
  readonly relation: Relation;
  /** For the rows of .nodes(): adds a column that evaluates a path at each. */
  readonly nodes?: (path: string, type: "text" | "xml") => string;
}

export const sameName = (a: string, b: string) => a.toLowerCase() === b.toLowerCase();

export function findColumn(relation: Relation, name: string): Column | undefined {
  const { columns, unseen } = relation;
  const found =
    columns.find((column) => column.name === name) ?? columns.find((column) => sameName(column.name, name));
  return found ?? (unseen ? { name, sql: "unseen", type: UNKNOWN } : undefined);
}

export function requireColumn(relation: Relation, name: string): Column {
  const column = findColumn(relation, name);
  if (!column) throw invalid(207, `Invalid column name '${name}'.`);
  return column;
}

export function readColumn(alias: string, { sql, type, foreign, isBody, exact }: Column): Typed {
  const stored = alias ? `${alias}.${sql}` : sql;
  if (!isBody) return { sql: foreign ? `${stored}::text` : stored, type, exact };
  const utf16 = `'\\xfffe'::bytea || soda.tsql_utf16(convert_from(${stored}, 'UTF8'))`;
  return { sql: `(case when ${alias}.validation = 'X' then ${utf16} else ${stored} end)`, type, stored };
}

/** The names that one query, or one statement, can see. */
export class Scope {
  readonly bindings: Binding[] = [];
  /** Common table expressions, and a trigger's `inserted` and `deleted`. */
  readonly relations: Map<string, Relation>;
  namespaces: ReadonlyMap<string, string>;
  /** Strings are grouped case-blind, so each group has to choose a spelling to show. */
  isGrouped: ((expression: Expression, sql: string | undefined) => boolean) | undefined;
  /** The table that an UPDATE changes. */
  target: Binding | undefined;
  /** Whether the statement changes rows, so that READPAST has locks to pass over. */
  writes: boolean;
  /** Statements to run first, for hints that lock a whole table. */
  readonly locks: string[];
  readonly #aliases: { count: number };

  constructor(
    readonly catalog: Catalog,
    readonly declarations: Declarations,
    readonly parent?: Scope,
  ) {
    this.relations = parent?.relations ?? new Map();
    this.namespaces = parent?.namespaces ?? new Map();
    this.writes = parent?.writes ?? false;
    this.locks = parent?.locks ?? [];
    this.#aliases = parent ? parent.#aliases : { count: 0 };
  }

  child(): Scope {
    return new Scope(this.catalog, this.declarations, this);
  }

  newAlias(): string {
    return `t${++this.#aliases.count}`;
  }

  bind(name: string, relation: Relation, more: Partial<Binding> = {}): Binding {
    const binding = { name, alias: this.newAlias(), relation, ...more };
    this.bindings.push(binding);
    return binding;
  }

  resolve(parts: readonly string[]): { owner: Scope; binding: Binding; column: Column } {
    const [name = "", qualifier] = parts.toReversed();
    const table = qualifier === TARGET ? this.target?.name : qualifier;
    for (let owner: Scope | undefined = this; owner; owner = owner.parent) {
      const matches = owner.bindings.flatMap((binding) => {
        const column =
          table === undefined || sameName(binding.name, table)
            ? findColumn(binding.relation, name)
            : undefined;
        return column ? [{ owner: owner as Scope, binding, column }] : [];
      });
      const certain = matches.filter(({ column }) => column.type !== UNKNOWN);
      if (certain.length > 1) throw invalid(209, `Ambiguous column name '${name}'.`);
      const match = certain[0] ?? matches[0];
      if (match) return match;
    }
    throw invalid(207, `Invalid column name '${parts.join(".")}'.`);
  }

  variableType(name: string): Type {
    const type = this.declarations.variables.get(name);
    if (!type) throw invalid(137, `Must declare the scalar variable "${name}".`);
    return type;
  }
}
