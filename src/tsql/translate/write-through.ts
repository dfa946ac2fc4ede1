import { unsupported } from "../errors.js";
import type { Of } from "../syntax/statement-tree.js";
import {
  contains,
  type Expression,
  type Item,
  type Ordering,
  type Query,
  rewrite,
  type Source,
  spellName,
} from "../syntax/tree.js";
import { sameName } from "./scope.js";

type Change = Of<"modify"> & { orderBy?: Ordering[] };

/**
 * A table that is used as a queue is changed through a query, since UPDATE and DELETE have no ORDER BY.
 * This gives the same change to the table itself.
 */
export function writeThrough(node: Of<"modify">): Change {
  const name = spellName(node.target.name);
  const common = node.with?.tables.find((table) => sameName(table.name, node.target.written ?? ""));
  const through = derived(node.from, name) ?? common;
  if (!through) return node;
  const { body, orderBy, offset, serialize }: Query = through.query;
  const isAlone = !node.where && !node.top && !through.columns && (!node.from || node.from === through);
  if (
    !isAlone ||
    offset ||
    serialize ||
    body.kind !== "select" ||
    body.from?.kind !== "table" ||
    !body.items.every(isPlain) ||
    body.distinct ||
    body.withTies ||
    body.having ||
    body.groupBy.length > 0 ||
    orderBy.some(({ value }) => value.kind === "number")
  )
    throw unsupported(
      `Writing to ${name}, which does more than choose one table's rows,`,
      "Write to the table, and join the query to it.",
    );
  const { from, items } = body;
  const own = from.alias ?? from.name.name;
  const requalify = (part: Expression): Expression | undefined =>
    part.kind === "column" && sameName(part.parts.at(-2) ?? "", name)
      ? { kind: "column", parts: [own, ...part.parts.slice(-1)] }
      : undefined;
  // Inside a subquery, the table's own name may mean something else.
  if (contains(node.set, (part) => "query" in part && contains(part, (inner) => !!requalify(inner))))
    throw unsupported(`A subquery that reads ${name} while it is written to`, "Write to its table.");
  // OUTPUT's star has only the columns that the query chose.
  const narrow = (item: Item): Item[] => {
    if (!("star" in item) || item.star === undefined) return [item];
    const { star } = item;
    return items.map((chosen) =>
      "value" in chosen && chosen.value.kind === "column"
        ? { value: { kind: "column", parts: [star, ...chosen.value.parts.slice(-1)] } }
        : item,
    );
  };
  return {
    ...node,
    target: { ...from, name: from.alias ? { name: from.alias } : from.name },
    from: { ...from, hints: [...from.hints, ...node.target.hints] },
    set: rewrite(node.set, requalify),
    output: node.output && { ...node.output, items: node.output.items.flatMap(narrow) },
    top: body.top,
    where: body.where,
    orderBy,
  };
}

const isPlain = (item: Item) => "star" in item || (item.value.kind === "column" && item.alias === undefined);

function derived(source: Source | undefined, name: string): (Source & { kind: "derived" }) | undefined {
  if (source?.kind === "join") return derived(source.left, name) ?? derived(source.right, name);
  return source?.kind === "derived" && sameName(source.alias, name) ? source : undefined;
}
