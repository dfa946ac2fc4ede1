import { invalid, unsupported } from "../../errors.js";
import type { Call, Expression } from "../../syntax/tree.js";
import {
  BIGINT,
  FLOAT,
  INT,
  isInteger,
  isNumber,
  isString,
  isWide,
  postgresType,
  TEXT,
  type Type,
  type,
} from "../../types.js";
import { convert, toMoney } from "../convert.js";
import { scalar } from "../expression.js";
import { comparable } from "../operators.js";
import { orderTerm } from "../query.js";
import type { Scope } from "../scope.js";
import { repeatable, type Typed, typed } from "../sql.js";
import { requireArity } from "./call.js";

const AGGREGATES = ["count", "count_big", "sum", "avg", "min", "max", "string_agg"];
const RANKS = ["row_number", "rank", "dense_rank", "ntile"];
const NEIGHBOURS = ["lag", "lead", "first_value", "last_value"];

/** Whether a term reads more rows than one: an aggregate, or a window function. */
export const isAggregate = (term: Expression) =>
  term.kind === "call" && (term.over !== undefined || AGGREGATES.includes(term.name.name.toLowerCase()));

/** Undefined if `name` is neither an aggregate nor a window function. */
export function aggregate(name: string, node: Call, scope: Scope): Typed | undefined {
  if (![...AGGREGATES, ...RANKS, ...NEIGHBOURS].includes(name)) return undefined;
  if (!node.over && !AGGREGATES.includes(name))
    throw invalid(10753, `The function '${name}' must have an OVER clause.`);
  const { isGrouped } = scope;
  // An aggregate sees the rows, where a window sees the groups.
  if (!node.over) scope.isGrouped = undefined;
  try {
    return translate(name, node, scope);
  } finally {
    scope.isGrouped = isGrouped;
  }
}

function translate(name: string, node: Call, scope: Scope): Typed {
  const order = (terms: Call["within"] = []) =>
    terms.length > 0
      ? ` order by ${terms.map((term) => orderTerm(scalar(term.value, scope), term.descending)).join(", ")}`
      : "";
  const partition = node.over?.partition.map((term) => comparable(scalar(term, scope))).join(", ");
  const over = node.over
    ? ` over (${partition && `partition by ${partition}`}${order(node.over.order)} ${node.over.frame})`
    : "";
  const args = node.args.map((arg) => scalar(arg, scope));
  const [first, second, third] = args as [Typed, Typed?, Typed?];
  const distinct = node.distinct ? "distinct " : "";

  if (RANKS.includes(name)) {
    requireArity(node, Number(name === "ntile"), Number(name === "ntile"));
    return typed(`(${name}(${first ? convert(first, INT).sql : ""})${over})::bigint`, BIGINT);
  }
  if (name.startsWith("count")) {
    requireArity(node, 0, 1);
    const counted = first ? distinct + (distinct ? comparable(first) : first.sql) : "*";
    return convert(typed(`(count(${counted})${over})`, BIGINT), name === "count" ? INT : BIGINT);
  }
  requireArity(
    node,
    name === "string_agg" ? 2 : 1,
    name === "string_agg" ? 2 : name[0] === "l" && name !== "last_value" ? 3 : 1,
  );
  if (NEIGHBOURS.includes(name)) {
    const more = [second && convert(second, INT).sql, third && convert(third, first.type).sql].filter(
      Boolean,
    );
    return typed(`(${name}(${[first.sql, ...more].join(", ")})${over})`, first.type);
  }
  if (name === "string_agg")
    return typed(
      `string_agg(${convert(first, TEXT).sql}, ${convert(second as Typed, TEXT).sql}${order(node.within)})`,
      isString(first.type) && !isWide(first.type) ? type("varchar", Infinity) : TEXT,
    );
  return name === "sum" || name === "avg" ? total(name, distinct, first, over) : extreme(name, first, over);
}

function total(name: string, distinct: string, { sql, type: own }: Typed, over: string): Typed {
  if (own.name === "unknown") return typed(sql, own);
  if (!isNumber(own)) throw invalid(8117, `Operand data type ${own.name} is invalid for ${name} operator.`);
  const plain = `${name}(${distinct}${own.name === "real" ? `${sql}::float8` : sql})${over}`;
  if (own.name === "float" || own.name === "real") return typed(`(${plain})`, FLOAT);
  let result: Type = own.name === "bigint" ? BIGINT : INT;
  if (own.name === "money") result = type("money", 19, 4);
  if (own.name === "decimal")
    result = type("decimal", 38, name === "avg" ? Math.max(own.scale, 6) : own.scale);
  const cut =
    name === "avg"
      ? `trunc(avg(${distinct}(${sql})::numeric(80, 40))${over}, ${result.scale})`
      : `(${plain})`;
  if (result.name === "money") return typed(toMoney(cut, result), result);
  return typed(
    `${cut}::${isInteger(result) ? postgresType(result) : `numeric(${result.size}, ${result.scale})`}`,
    result,
  );
}

function extreme(name: string, value: Typed, over: string): Typed {
  const { sql, type: own } = value;
  if (own.name === "bit" || own.name === "xml" || own.name === "null")
    throw invalid(8117, `Operand data type ${own.name} is invalid for ${name} operator.`);
  if (own.name === "uniqueidentifier")
    throw unsupported(`${name.toUpperCase()} of a uniqueidentifier`, "Cast it to char(36).");
  if (own.name.endsWith("binary"))
    return typed(`decode(${name}(encode(${sql}, 'hex') collate "C")${over}, 'hex')`, own);
  if (!isString(own)) return typed(`(${name}(${sql})${over})`, own);
  const pair = `case when ${repeatable(sql)} is not null then array[${comparable(value)}, ${sql}] end`;
  return { sql: `((${name}(${pair})${over})[2] collate "default")`, type: own, exact: value.exact };
}
