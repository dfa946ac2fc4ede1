import { invalid, TsqlError } from "../errors.js";
import type { Control, Of } from "../syntax/statement-tree.js";
import type { Expression } from "../syntax/tree.js";
import { INT, TEXT, type Type, type } from "../types.js";
import { condition, scalar, scalarAs } from "./expression.js";
import type { Scope } from "./scope.js";
import { type Typed, typed } from "./sql.js";

const TEST: Type = type("bit", 1);

/** The values that a statement of control needs, in order. The interpreter, the compiler and `--check` share them. */
export function operands(node: Control, scope: Scope): Typed[] {
  const as = (value: Expression | undefined, to: Type) =>
    value ? [typed(scalarAs(value, to, scope), to)] : [];
  switch (node.kind) {
    case "if":
    case "while":
      return [typed(condition(node.condition, scope), TEST)];
    case "set":
      return as(node.value, scope.variableType(node.variable));
    case "return":
      return as(node.value, scope.declarations.variables.get(RETURN_VALUE) ?? INT);
    case "print":
    case "delay":
      return as(node.value, TEXT);
    case "dynamic":
      return as(unlimited(node.text), TEXT);
    case "transaction":
      return as(node.name, TEXT);
    case "fetch":
      return as(node.offset, INT);
    case "throw":
      return node.args.flatMap((arg, i) => as(arg, i === 1 ? TEXT : INT));
    case "raiserror":
      return raiserror(node, scope);
    default:
      return [];
  }
}

/** The variable of a function that holds its type. No T-SQL name has a space. */
export const RETURN_VALUE = "@ result";

/** EXEC's own `+` cuts nothing off. */
function unlimited(node: Expression): Expression {
  if (node.kind === "arithmetic") return { ...node, left: unlimited(node.left) };
  return { kind: "cast", operand: node, type: TEXT, orNull: false };
}

function raiserror({ args: [template, severity, state, ...rest] }: Of<"raiserror">, scope: Scope): Typed[] {
  if (scalar(template as Expression, scope).type.name === "int")
    throw invalid(18054, "RAISERROR needs the text of its message.");
  const args = rest.map((arg) => scalarAs(arg, TEXT, scope));
  const text = `soda.tsql_format(${scalarAs(template as Expression, TEXT, scope)}, array[${args.join(", ")}]::text[])`;
  return [
    typed(text, TEXT),
    ...[severity, state].map((node) => typed(scalarAs(node as Expression, INT, scope), INT)),
  ];
}

/** DECLARE's initial values are assignments, which run each time it is reached. */
export function initializers(node: Of<"declare">): Of<"set">[] {
  return node.variables.flatMap(({ name, value }) => (value ? [{ kind: "set", variable: name, value }] : []));
}

export function requireFetchable({ into }: Of<"fetch">, columns: number): void {
  if (into.length > 0 && into.length !== columns)
    throw new TsqlError(
      16924,
      "Cursorfetch: The number of variables declared in the INTO list must match that of selected columns.",
    );
}
