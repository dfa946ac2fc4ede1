import { LRUCache } from "lru-cache";
import { matchArguments, readRoutine } from "../arguments.js";
import { Checker } from "../check/check.js";
import { TsqlError, UNSUPPORTED } from "../errors.js";
import { parseBatch, parseWith } from "../syntax/batches.js";
import { parameters as parameterList } from "../syntax/routines.js";
import { type Argument, flatten, type Of, type Parameter, type Statement } from "../syntax/statement-tree.js";
import { type Name, spellName } from "../syntax/tree.js";
import { declarationsOf } from "../translate/declarations.js";
import type { Declarations } from "../translate/scope.js";
import { INT, TEXT } from "../types.js";
import { Frame } from "./frame.js";
import { runScope } from "./interpreter.js";
import type { Machine } from "./machine.js";
import { applicationLock, lockParameters, systemProcedureRefusal } from "./system-procedures.js";

const MAX_NESTING = 32;

/** A batch or a procedure, ready to run. */
interface Program {
  readonly body: readonly Statement[];
  readonly parameters: readonly Parameter[];
  readonly declarations: Declarations;
}

/** Throws if any statement is refused, so that none of it runs. */
export function program(body: readonly Statement[], parameters: readonly Parameter[] = []): Program {
  for (const statement of flatten(body)) {
    if (statement.kind === "refused") throw statement.error;
  }
  new Checker().requireRunnable(body, parameters);
  return { body, parameters, declarations: declarationsOf(body, parameters) };
}

/** By their text, so that every session shares them. */
const programs = new LRUCache<string, Program>({
  max: 500,
  maxSize: 2 ** 22,
  sizeCalculation: (_, text) => text.length,
});

function cached(text: string, parse: () => Program): Program {
  const found = programs.get(text) ?? parse();
  programs.set(text, found);
  return found;
}

export async function runDynamic(
  text: string,
  signature: string,
  args: readonly Argument[],
  machine: Machine,
  frame: Frame,
): Promise<string> {
  const parsed = cached(`dynamic ${signature}\0${text}`, () =>
    program(parseBatch(text), parseWith(signature, parameterList)),
  );
  return call(parsed, undefined, args, machine, frame);
}

export async function runExec(node: Of<"exec">, machine: Machine, frame: Frame): Promise<void> {
  const { procedure } = node;
  const name =
    "kind" in procedure
      ? parseWith((await machine.evaluate(procedure, [[procedure, TEXT]], frame))[0] ?? "", (p) => p.name())
      : procedure;
  const locking = lockParameters(name.name);
  let status: string;
  if (locking) status = String(await applicationLock(node, name.name, locking, machine, frame));
  else if (name.name.toLowerCase() === "sp_executesql") {
    const texts = node.args.slice(0, 2).map(({ value }) => [value, TEXT] as const);
    const [text, signature] = await machine.evaluate(node, texts, frame);
    await runDynamic(text ?? "", signature ?? "", node.args.slice(2), machine, frame);
    status = String(machine.errorNumber);
  } else status = await runProcedure(name, node.args, machine, frame);
  if (node.status) await machine.assign(node.status, status, INT, frame);
}

/** Checked once the call has returned, so that its caller still gets the status of one that rolled back. */
export async function balanced({ connection }: Machine, work: () => Promise<unknown>): Promise<void> {
  const { depth } = connection;
  await work();
  if (connection.depth === depth) return;
  const counts = `Previous count = ${depth}, current count = ${connection.depth}.`;
  throw new TsqlError(
    266,
    `Transaction count after EXECUTE indicates a mismatching number of BEGIN and COMMIT statements. ${counts}`,
    "nothing",
  );
}

export async function runProcedure(
  name: Name,
  args: readonly Argument[],
  machine: Machine,
  frame: Frame,
): Promise<string> {
  const source = await machine.catalog.translate(name, () => machine.catalog.procedure(name));
  if (source === undefined)
    throw (
      systemProcedureRefusal(name.name) ??
      new TsqlError(2812, `Could not find stored procedure '${spellName(name)}'.`)
    );
  const stored = cached(`procedure ${source}`, () => {
    const { body, parameters } = readRoutine(source, "procedure");
    return program(body, parameters);
  });
  return call(stored, name, args, machine, frame);
}

/** Returns the status. */
async function call(
  { body, parameters, declarations }: Program,
  name: Name | undefined,
  args: readonly Argument[],
  machine: Machine,
  caller: Frame,
): Promise<string> {
  if (caller.level >= MAX_NESTING)
    throw new TsqlError(
      217,
      `Maximum stored procedure nesting level exceeded (limit ${MAX_NESTING}).`,
      "transaction",
    );
  const { connection } = machine;
  const bound = matchArguments(name?.name ?? "sp_executesql", parameters, args);
  const wanted = bound.map(({ value, type }) => [value, type] as const);
  // The same call may reach procedures with other types, so its translation is not kept.
  const values = await machine.evaluate({}, wanted, caller);
  const frame = new Frame(declarations, caller, name);
  for (const [i, { name }] of parameters.entries()) frame.values.set(name, values[i] ?? null);

  const { isolation, lockTimeoutMs } = connection;
  const { options, database, identityInsert } = machine;
  try {
    await runScope(body, machine, frame);
  } catch (error) {
    // To its caller, a scope that could not be compiled is a statement that failed.
    if (!(error instanceof TsqlError) || error.reach !== "scope" || error.number === UNSUPPORTED) throw error;
    throw error.reaching("statement");
  } finally {
    Object.assign(machine, { options, database, identityInsert });
    Object.assign(connection, { isolation, lockTimeoutMs });
    await dropTemporaries(frame, machine);
  }
  for (const { name, type, into } of bound)
    if (into) await machine.assign(into, frame.values.get(name) ?? null, type, caller);
  return frame.status;
}

export async function dropTemporaries(
  { temporaries }: Frame,
  { connection, catalog }: Machine,
): Promise<void> {
  if (temporaries.length === 0 || connection.session.broken) return;
  await connection.run([{ text: `drop table if exists ${temporaries.splice(0).join(", ")}` }], false);
  catalog.forget();
}
