/** A table with its partitions, as soda.describe_family gives it. */
export interface Table {
  readonly id: string;
  readonly members: [schema: string, name: string][];
  readonly columns: Record<string, KeyKind>;
}

export type KeyKind = "integer" | "text" | "uuid" | "bool";

/** A scan reads only the rows whose column equals a parameter, or with `isList`, one of its elements. */
export interface Key {
  readonly column: string;
  readonly kind: KeyKind;
  readonly parameter: number;
  readonly isList: boolean;
}

export interface PlanNode {
  readonly Plans?: PlanNode[];
  readonly [field: string]: unknown;
}

/**
 * For each table of which every scan has a key, those keys. The planner has already pushed conditions
 * down through views, joins and subqueries, and what holds for one valid plan holds for the query.
 */
export function keysIn(plan: PlanNode, tables: readonly Table[]): Map<string, Key[]> {
  const nodes = flatten(plan);
  // Before PostgreSQL 17, a subquery's result is written like a parameter.
  const taken = new Set(nodes.flatMap((node) => String(node["Subplan Name"] ?? "").match(/\$\d+/g) ?? []));
  const keyed = new Map<string, Key[]>();
  for (const table of tables) {
    const members = new Set(table.members.map((member) => JSON.stringify(member)));
    const keys = nodes
      .filter((node) => members.has(JSON.stringify([node.Schema, node["Relation Name"]])))
      .map((scan) => keyOf(scan, table, taken));
    if (keys.length > 0 && keys.every((key) => key !== undefined))
      keyed.set(table.id, [...new Map(keys.map((key) => [JSON.stringify(key), key])).values()]);
  }
  return keyed;
}

function flatten(node: PlanNode): PlanNode[] {
  return [node, ...(node.Plans ?? []).flatMap(flatten)];
}

const NAME = '(?:[a-z_][a-z0-9_]*|"(?:[^"]|"")+")';
const COLUMN = new RegExp(String.raw`^(\()?(${NAME})\.(${NAME})(?:\)::text)?$`);
const EQUALITIES = [
  /^\((?<column>.+) = (?<parameter>\$\d+)\)$/s,
  /^\((?<parameter>\$\d+) = (?<column>.+)\)$/s,
  /^\((?<column>.+) = (?<any>ANY) \((?<parameter>\$\d+)\)\)$/s,
];

function keyOf(scan: PlanNode, { columns }: Table, taken: ReadonlySet<string>): Key | undefined {
  const conditions = ["Index Cond", "Recheck Cond", "Filter"].flatMap((field) =>
    conjuncts(String(scan[field] ?? "")),
  );
  const keys = conditions.flatMap((condition): Key[] => {
    const {
      column = "",
      parameter = "",
      any,
    } = EQUALITIES.map((form) => form.exec(condition)?.groups).find(Boolean) ?? {};
    const [, cast, alias = "", quoted = ""] = COLUMN.exec(column) ?? [];
    const name = unquote(quoted);
    const kind = Object.hasOwn(columns, name) ? columns[name] : undefined;
    if (!kind || unquote(alias) !== scan.Alias || taken.has(parameter) || (cast && kind !== "text"))
      return [];
    return [{ column: name, kind, parameter: Number(parameter.slice(1)) - 1, isList: any !== undefined }];
  });
  return keys.find(({ kind }) => kind !== "bool") ?? keys[0];
}

/** The server puts each operation in parentheses, so an AND at the first depth joins the whole. */
function conjuncts(condition: string): string[] {
  const parts: string[] = [];
  let depth = 0;
  let start = 1;
  for (const { 0: token, index } of condition.matchAll(/'(?:[^']|'')*'|"(?:[^"]|"")*"|[()]| AND /g)) {
    if (token === "(") depth++;
    else if (token === ")") {
      if (--depth === 0 && index < condition.length - 1) return [];
    } else if (token === " AND " && depth === 1) {
      parts.push(condition.slice(start, index));
      start = index + token.length;
    }
  }
  return parts.length === 0 ? [condition] : [...parts, condition.slice(start, -1)];
}

function unquote(name: string): string {
  return name.startsWith('"') ? name.slice(1, -1).replaceAll('""', '"') : name;
}
