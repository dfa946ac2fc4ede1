import type { Type } from "../types.js";

/** The schema `dbo` is left out: it stands for PostgreSQL's search path. */
export interface Name {
  readonly schema?: string | undefined;
  readonly name: string;
}

export const spellName = ({ schema, name }: Name) => (schema ? `${schema}.${name}` : name);

/** Qualifies the column that `+=` reads: it is the changed table's, whatever else has that name. */
export const TARGET = "\0";

export type Expression =
  | { kind: "null" | "default" }
  | { kind: "number" | "binary" | "string" | "nstring"; text: string }
  | { kind: "variable"; name: string }
  | { kind: "column"; parts: string[] }
  | { kind: "unary"; operator: string; operand: Expression }
  | { kind: "arithmetic" | "comparison" | "logical"; operator: string; left: Expression; right: Expression }
  | { kind: "not" | "isNull"; operand: Expression }
  | { kind: "like"; operand: Expression; pattern: Expression; escape: Expression | undefined }
  | { kind: "in"; operand: Expression; list: Expression[] }
  | { kind: "quantified"; operator: string; all: boolean; operand: Expression; query: Query }
  | { kind: "exists" | "subquery"; query: Query }
  | { kind: "case"; branches: { when: Expression; result: Expression }[]; otherwise: Expression | undefined }
  | { kind: "cast"; operand: Expression; type: Type; style?: number | undefined; orNull: boolean }
  | { kind: "collate"; operand: Expression; collation: string }
  | { kind: "updated"; column: string }
  | Call
  | Method;

export interface Call {
  kind: "call";
  name: Name;
  /** Set for a user's function, which T-SQL always calls with its schema. */
  qualified?: boolean;
  args: Expression[];
  distinct?: boolean;
  within?: Ordering[];
  over?: { partition: Expression[]; order: Ordering[]; frame: string };
}

export interface Method {
  kind: "method";
  operand: Expression;
  method: string;
  path: string;
  type: Type | undefined;
}

export interface Ordering {
  value: Expression;
  descending: boolean;
}

export type Item =
  { star: string | undefined } | { value: Expression; alias?: string | undefined; variable?: string };

export interface TableSource {
  kind: "table";
  /** A table variable's name starts with @. */
  name: Name;
  alias: string | undefined;
  hints: string[];
  /** Its name with every part that was written, for FOR XML AUTO. */
  written?: string;
}

export type Source =
  | TableSource
  | { kind: "derived"; query: Query; alias: string; columns: string[] | undefined }
  | { kind: "function"; call: Call | Method; alias: string; columns: string[] | undefined }
  | { kind: "join"; join: string; left: Source; right: Source; on: Expression | undefined };

export interface Select {
  kind: "select";
  distinct: boolean;
  top: Expression | undefined;
  withTies?: boolean;
  items: Item[];
  into: Name | undefined;
  from: Source | undefined;
  where: Expression | undefined;
  groupBy: Expression[];
  having: Expression | undefined;
}

export type QueryBody =
  | Select
  | { kind: "values"; rows: Expression[][] }
  | { kind: "nested"; query: Query }
  | { kind: "set"; operator: string; operands: QueryBody[] };

export interface Serialization {
  format: "XML" | "JSON";
  mode: string;
  row: string | undefined;
  root: string | undefined;
  options: string[];
}

export interface Query {
  body: QueryBody;
  orderBy: Ordering[];
  offset?: Expression;
  fetch?: Expression;
  serialize?: Serialization;
  /** The order of its rows can be seen, though it may have no ORDER BY. */
  showsOrder?: boolean;
}

export interface With {
  /** By prefix. The default namespace has the empty one. */
  namespaces: [prefix: string, uri: string][];
  tables: { name: string; columns: string[] | undefined; query: Query }[];
  /** Zero is no limit. */
  maxRecursion?: number;
}

export interface Output {
  items: Item[];
  into?: { table: Name; columns: string[] | undefined };
}

export interface ColumnDefinition {
  name: string;
  type: Type;
  nullable: boolean;
  default?: Expression;
  identity?: [seed: number, step: number];
}

export type Constraint = { name: string | undefined } & (
  | { kind: "primary" | "unique"; columns: string[] }
  | { kind: "check"; condition: Expression }
  | { kind: "foreign"; columns: string[]; table: Name; references: string[] | undefined; actions: string }
  | { kind: "default"; column: string; value: Expression }
);

export interface TableDefinition {
  columns: ColumnDefinition[];
  constraints: Constraint[];
}

export function primaryKeyOf({ constraints }: TableDefinition): string[] {
  return constraints.flatMap((constraint) => (constraint.kind === "primary" ? constraint.columns : []));
}

/** Calls `visit` on every node under `root`, and replaces those for which it returns another. */
export function rewrite<Node>(root: Node, visit: (node: Expression) => Expression | undefined): Node {
  if (typeof root !== "object" || root === null) return root;
  if (Array.isArray(root)) return root.map((node) => rewrite(node, visit)) as Node;
  const replacement = "kind" in root ? visit(root as Expression) : undefined;
  if (replacement) return replacement as Node;
  return Object.fromEntries(Object.entries(root).map(([key, node]) => [key, rewrite(node, visit)])) as Node;
}

export function contains(root: unknown, test: (node: Expression) => boolean): boolean {
  if (typeof root !== "object" || root === null) return false;
  return (
    ("kind" in root && test(root as Expression)) || Object.values(root).some((node) => contains(node, test))
  );
}
