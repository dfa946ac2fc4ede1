import { TsqlError } from "./errors.js";
import { parseBatch } from "./syntax/batches.js";
import type { Argument, Of, Parameter } from "./syntax/statement-tree.js";
import type { Expression } from "./syntax/tree.js";
import type { Type } from "./types.js";

/** A parameter in one call. */
interface Bound {
  readonly name: string;
  readonly type: Type;
  /** Its argument, or else its default. */
  readonly value: Expression;
  /** The caller's variable, for an OUTPUT argument. */
  readonly into: string | undefined;
}

export function matchArguments(
  name: string,
  parameters: readonly Parameter[],
  args: readonly Argument[],
): Bound[] {
  const given = new Map<Parameter, Argument>();
  for (const [i, arg] of args.entries()) {
    if (!arg.name && args[i - 1]?.name)
      throw new TsqlError(
        119,
        `Must pass parameter number ${i + 1} and subsequent parameters as '@name = value'.`,
      );
    const parameter = arg.name ? parameters.find(({ name }) => name === arg.name) : parameters[i];
    if (!parameter && arg.name)
      throw new TsqlError(8145, `${arg.name} is not a parameter for procedure ${name}.`);
    if (!parameter)
      throw new TsqlError(8144, `Procedure or function ${name} has too many arguments specified.`);
    if (given.has(parameter))
      throw new TsqlError(8143, `Parameter '${parameter.name}' was supplied multiple times.`);
    if (arg.output && !parameter.output)
      throw new TsqlError(
        8162,
        `The formal parameter "${parameter.name}" was not declared as an OUTPUT parameter.`,
      );
    if (arg.value.kind !== "default") given.set(parameter, arg);
  }
  return parameters.map((parameter) => {
    const { value = parameter.value, output } = given.get(parameter) ?? {};
    const into = output && value?.kind === "variable" ? value.name : undefined;
    if (value) return { name: parameter.name, type: parameter.type, value, into };
    throw new TsqlError(
      201,
      `Procedure or function '${name}' expects parameter '${parameter.name}', which was not supplied.`,
    );
  });
}

/** Parses a stored routine. */
export function readRoutine<Kind extends "procedure" | "function" | "trigger">(
  source: string,
  kind: Kind,
): Of<Kind> {
  const [statement] = parseBatch(source);
  if (statement?.kind === "refused") throw statement.error;
  if (statement?.kind !== kind) throw new TsqlError(2809, `The stored source is not that of a ${kind}.`);
  return statement as unknown as Of<Kind>;
}
