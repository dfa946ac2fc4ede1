import { waitFor } from "../../broker/wait-for.js";
import { readRoutine } from "../arguments.js";
import { triggerFunction } from "../compile/routines.js";
import { callMark } from "../compile/unit.js";
import { toTsqlError } from "../error-numbers.js";
import { TsqlError } from "../errors.js";
import type { Of } from "../syntax/statement-tree.js";
import { type Name, spellName } from "../syntax/tree.js";
import { withVariables } from "../translate/declarations.js";
import { SOURCE_MARK } from "../translate/definitions.js";
import { type Plan, type Planned, plan } from "../translate/plan.js";
import { queryFile } from "../translate/sql.js";
import { qualified } from "../translate/tables.js";
import { INT } from "../types.js";
import type { Result } from "./connection.js";
import type { Frame } from "./frame.js";
import { type Machine, prepare } from "./machine.js";
import { resultSet } from "./output.js";

/** Keeps a loop that catches "the queue is disabled" from spinning. */
const DISABLED_PAUSE_MS = 50;

/** A script for two databases defines these alike in both, and here both are one. */
const SHARED = ["create_message_type", "create_contract", "create_xml_schema_collection"];

/** Runs a statement that PostgreSQL carries out. Returns @@ROWCOUNT. */
export async function runPlanned(node: Planned, machine: Machine, frame: Frame): Promise<number> {
  const shared =
    node.kind === "kernel" && SHARED.includes(node.call) ? JSON.stringify([node.call, node.args]) : undefined;
  try {
    if (node.kind === "procedure") return await changeProcedures(node, [node.name], machine, frame);
    if (node.kind === "drop" && node.what === "PROCEDURE")
      return await changeProcedures(node, node.names, machine, frame);
    const count = await runPlan(node, machine, frame);
    if (shared) machine.definedFor.set(shared, machine.database.toLowerCase());
    return count;
  } catch (thrown) {
    const error = toTsqlError(thrown);
    const first = shared && machine.definedFor.get(shared);
    if (error?.number === 2714 && first && first !== machine.database.toLowerCase()) return 0;
    if (error?.number === 9617) await machine.sleep(DISABLED_PAUSE_MS);
    const isDrop = node.kind === "drop" || (node.kind === "kernel" && node.call.startsWith("drop"));
    // There is no such object, which ends only the statement.
    if (isDrop && error && /does not exist|could not find/.test(error.message))
      throw new TsqlError(node.kind === "drop" ? 3701 : 15151, error.message);
    throw thrown;
  }
}

async function runPlan(node: Planned, machine: Machine, frame: Frame): Promise<number> {
  const { connection, catalog } = machine;
  const { planned, prepared } = await catalog.translate(node, () => {
    const planned = plan(node, machine.scope(frame.declarations));
    return { planned, prepared: prepare(planned.sql ?? "", planned.before) };
  });
  const isVariable =
    "target" in node && (planned.sink.kind === "rewrite" || node.target.name.name.startsWith("@"));
  if (!isVariable && (node.kind !== "query" || planned.changesCatalog)) connection.requireWritable();
  if (
    planned.passIdentity &&
    "target" in node &&
    machine.identityInsert !== spellName(node.target.name).toLowerCase()
  )
    throw new TsqlError(
      544,
      `Cannot insert explicit value for identity column in table '${node.target.name.name}' when IDENTITY_INSERT is set to OFF.`,
    );
  const steps = machine.steps(prepared, frame);
  const look = () => connection.run(steps);
  const mayFailLate = !isVariable && node.kind !== "query" && ["append", "steps"].includes(planned.sink.kind);
  const perform = async () => {
    const isReceive = node.kind === "receive" || node.kind === "getGroup";
    const result = isReceive ? await receive(node, look, machine, frame) : await look();
    return deliver(planned, result, machine, frame).catch((thrown) => {
      // The rows have changed or the messages are taken, and only a rollback can undo that now.
      const error = mayFailLate && toTsqlError(thrown);
      throw error ? error.reaching("transaction") : thrown;
    });
  };
  const count = await (mayFailLate ? connection.atomically(perform) : perform());

  if (planned.passIdentity) await connection.run([{ text: planned.passIdentity }]);
  if (planned.changesCatalog) {
    catalog.forget();
    machine.hasChangedCatalog = connection.depth > 0;
    const created =
      node.kind === "createTable"
        ? node.name
        : node.kind === "query" && "into" in node.query.body
          ? node.query.body.into
          : undefined;
    if (created?.name.startsWith("#")) frame.temporaries.push(qualified(created, machine));
  }
  if (node.kind === "kernel" && node.from?.view === "roles" && count === 0)
    machine.surroundings.output.skipped?.(
      `A right of ${node.from.name}`,
      "PostgreSQL has no such role. Create it, and run this again.",
      (node as { line?: number }).line ?? 0,
    );
  if (node.kind === "getGroup") return Number(frame.values.get(node.variable) !== null);
  if (!["query", "insert", "modify", "merge", "receive"].includes(node.kind)) return 0;
  const isQuiet =
    machine.options.NOCOUNT ||
    planned.sink.kind === "steps" ||
    (planned.sink.kind === "variables" && node.kind !== "modify");
  if (!isQuiet) machine.surroundings.output.count?.(count);
  return count;
}

async function deliver(
  { sink, columns, hasIdentity, hidesIdentity }: Plan,
  { rows, rowCount }: Result,
  machine: Machine,
  frame: Frame,
): Promise<number> {
  const last = rows.at(-1);
  let identity = hasIdentity ? last?.at(-1) : undefined;
  switch (sink.kind) {
    case "caller":
      machine.surroundings.output.rows?.(resultSet(columns, rows));
      break;
    case "variables":
      if (last) for (const [i, name] of sink.names.entries()) frame.values.set(name, last[i] ?? null);
      break;
    case "steps": {
      const declarations = withVariables(frame.declarations, sink.inputs);
      for (const row of rows) {
        for (const [i, name] of [...sink.inputs.keys()].entries()) frame.values.set(name, row[i] ?? null);
        for (const step of sink.steps)
          frame.values.set(step.variable, (await machine.operands(step, frame, declarations))[0] ?? null);
      }
      break;
    }
    case "append":
      identity = frame.table(sink.table).append(rows) ?? identity;
      break;
    case "rewrite":
      return frame.table(sink.table).rewrite(rows, sink.columns);
  }
  if (hidesIdentity && rowCount > 0) identity = "NaN";
  if (identity !== undefined) frame.identity = machine.identity = identity;
  return rowCount;
}

async function receive(
  node: Of<"receive" | "getGroup">,
  look: () => Promise<Result>,
  machine: Machine,
  frame: Frame,
): Promise<Result> {
  const { connection, surroundings, received } = machine;
  const { wait } = node;
  const [timeout] = wait?.timeout ? await machine.evaluate(wait, [[wait.timeout, INT]], frame) : [];
  const deadline = timeout == null || Number(timeout) < 0 ? Infinity : performance.now() + Number(timeout);
  const isAtRest = connection.holdsNothing;
  let result: Result;
  const attempt = async () => {
    surroundings.checkpoint(isAtRest);
    result = await look();
    received.statements++;
    if (node.kind === "receive" ? result.rows.length > 0 : result.rows[0]?.[0] !== null) {
      received.messages += result.rows.length;
      if (node.kind === "receive") connection.noteTaken(result.rows.length);
      return result;
    }
    // A named group stays locked even with no messages, unless this is a wait.
    if (isAtRest && (wait || node.kind === "getGroup" || !node.where)) await connection.letGo();
    return undefined;
  };
  if (!(await attempt()) && wait && performance.now() < deadline) {
    surroundings.beforeWaiting?.();
    const queueId = await machine.catalog.translate(node.queue, () => machine.catalog.queueId(node.queue));
    await waitFor(surroundings.listener.doorbell(queueId), () => deadline - performance.now(), attempt);
  }
  // biome-ignore lint/style/noNonNullAssertion: the first attempt has set it.
  return result!;
}

/** The triggers that call one hold a compiled copy, which changes in the same transaction. */
async function changeProcedures(
  node: Planned,
  names: readonly Name[],
  machine: Machine,
  frame: Frame,
): Promise<number> {
  const { connection } = machine;
  await connection.atomically(async () => {
    await runPlan(node, machine, frame);
    for (const name of names) {
      const { rows } = await connection.run([
        { text: queryFile("callers"), values: [callMark(qualified(name, machine))] },
      ]);
      for (const [comment, id] of rows) {
        const trigger = readRoutine(comment?.slice(SOURCE_MARK.length) ?? "", "trigger");
        // Its owner wrote the comment, and must not have this role compile it over somebody else's trigger.
        const values = [triggerFunction(trigger.name, trigger.table, machine)];
        const named = await connection.run([{ text: "select to_regprocedure($1)::oid", values }]);
        if (named.rows[0]?.[0] === id) await runPlan({ ...trigger, mode: "refresh" }, machine, frame);
      }
    }
  });
  return 0;
}
