import type { Conversation, Data, Definition, Of } from "../syntax/statement-tree.js";
import { contains, type Expression, type Item, type Query, rewrite, type Select } from "../syntax/tree.js";
import type { Type } from "../types.js";
import { applyWith } from "./common-tables.js";
import { conversation } from "./conversations.js";
import { convert } from "./convert.js";
import { definition, selectInto } from "./definitions.js";
import { isAggregate } from "./functions/aggregates.js";
import { insert } from "./insert.js";
import { merge } from "./merge.js";
import { modify } from "./modify.js";
import { mixedAssignment, translateQuery } from "./query.js";
import type { Column, Scope } from "./scope.js";

/** Where a statement's rows go. */
export type Sink =
  | { kind: "caller" }
  | { kind: "nowhere" }
  /** The last row, if there is one. */
  | { kind: "variables"; names: readonly string[] }
  /** Each row in turn goes to `inputs`, and then the steps run, since they read what they assign. */
  | { kind: "steps"; inputs: ReadonlyMap<string, Type>; steps: readonly Of<"set">[] }
  | { kind: "append"; table: string }
  /** Each row has a place in the table variable, and then the new values of `columns`. None means to delete it. */
  | { kind: "rewrite"; table: string; columns: readonly number[] | undefined };

/** A statement in PostgreSQL's SQL. The interpreter runs it, and the trigger compiler writes it out. */
export interface Plan {
  /** Locks and DDL, which come first and take no variables. */
  readonly before: readonly string[];
  readonly sql: string | undefined;
  readonly columns: readonly Column[];
  readonly sink: Sink;
  /** The rows end with one more column: the identity of an inserted row. */
  readonly hasIdentity?: boolean;
  /** It may insert rows with identities, and cannot say which. */
  readonly hidesIdentity?: boolean;
  /** Set if an INSERT gives identities itself: the statement that moves their sequence past them. */
  readonly passIdentity?: string;
  readonly changesCatalog?: boolean;
}

export type Planned = Data | Definition | Conversation;

export const NOWHERE: Sink = { kind: "nowhere" };

export function plan(statement: Planned, scope: Scope): Plan {
  if ("with" in statement) applyWith(statement.with, scope);
  switch (statement.kind) {
    case "query":
      return queryPlan({ ...statement.query, showsOrder: true }, scope);
    case "insert":
      return insert(statement, scope);
    case "modify":
      return modify(statement, scope);
    case "merge":
      return merge(statement, scope);
    case "kernel":
    case "send":
    case "receive":
    case "getGroup":
      return conversation(statement, scope);
    default:
      return {
        before: definition(statement, scope),
        sql: undefined,
        columns: [],
        sink: NOWHERE,
        changesCatalog: true,
      };
  }
}

export function queryPlan(query: Query, scope: Scope): Plan {
  const { body } = query;
  const into = body.kind === "set" ? body.operands[0] : body;
  if (into?.kind === "select" && into.into) return selectInto(query, into, scope);
  if (body.kind === "select" && body.items.some((item) => "variable" in item))
    return assignments(query, body, scope);
  return { before: scope.locks, ...translateQuery(query, scope), sink: { kind: "caller" } };
}

function assignments(query: Query, select: Select, scope: Scope): Plan {
  const steps = select.items.map((item): Of<"set"> => {
    if ("value" in item && item.variable && !query.serialize)
      return { kind: "set", variable: item.variable, value: item.value };
    throw mixedAssignment();
  });
  const names = steps.map(({ variable }) => variable);
  const types = names.map((name) => scope.variableType(name));
  const selecting = (items: Item[]): Query => ({ ...query, body: { ...select, items } });
  // With one row, only what an earlier item assigns has changed.
  const reads = (node: unknown, assigned: string[]) =>
    contains(node, (part) => part.kind === "variable" && assigned.includes(part.name));
  if (!steps.some(({ value }, i) => reads(value, select.from ? names : names.slice(0, i)))) {
    const rows = translateQuery(selecting(steps.map(({ value }) => ({ value }))), scope, (value, i) =>
      convert(value, types[i] as Type),
    );
    return { before: scope.locks, ...rows, sink: { kind: "variables", names } };
  }

  const hoisted: Expression[] = [{ kind: "number", text: "0" }];
  const needsRow = (node: Expression) =>
    ["column", "subquery", "method"].includes(node.kind) ||
    (node.kind === "variable" && node.name.startsWith("@@")) ||
    isAggregate(node);
  const hoist = (node: Expression): Expression | undefined => {
    if (node.kind === "exists" || node.kind === "quantified") return node;
    // The first argument of DATEADD and its like only looks like a column.
    if (node.kind === "call" && /^date(add|diff|part|name)/i.test(node.name.name))
      return { ...node, args: node.args.map((arg, i) => (i === 0 ? arg : rewrite(arg, hoist))) };
    if (!needsRow(node) || reads(node, names)) return node.kind === "subquery" ? node : undefined;
    return { kind: "variable", name: `@ ${hoisted.push(node) - 1}` };
  };
  const rewritten = rewrite(steps, hoist);
  const rows = translateQuery(selecting(hoisted.map((value) => ({ value }))), scope);
  const inputs = new Map(rows.columns.map(({ type }, i) => [`@ ${i}`, type]));
  return { before: scope.locks, ...rows, sink: { kind: "steps", inputs, steps: rewritten } };
}
