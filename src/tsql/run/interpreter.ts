import { GENERAL_ERROR, toTsqlError } from "../error-numbers.js";
import { FATAL_SEVERITY, type Reach, TsqlError, UNSUPPORTED } from "../errors.js";
import type { Bare, Of, Statement } from "../syntax/statement-tree.js";
import { initializers } from "../translate/control.js";
import { balanced, runDynamic, runExec } from "./calls.js";
import { actOnCursor, declareCursor, fetch } from "./cursors.js";
import type { Frame } from "./frame.js";
import type { Machine } from "./machine.js";
import { runPlanned } from "./planned.js";

const DAY_MS = 86_400_000;

/** What leaves the statements around it. */
type Jump = Of<"break" | "continue" | "return" | "goto"> | undefined;

/** Errors whose consequences have been decided, and that are on their way out. */
const escaping = new WeakSet<TsqlError>();
/** The scope that each error kept from compiling, whose own TRY cannot catch it. */
const uncompiledIn = new WeakMap<TsqlError, Frame>();
const initial = new WeakMap<object, Of<"set">[]>();

export async function runScope(body: readonly Statement[], machine: Machine, frame: Frame): Promise<void> {
  const jump = await runBlock(body, machine, frame);
  if (jump?.kind === "goto")
    throw new TsqlError(UNSUPPORTED, `GOTO cannot jump into a block, to '${jump.label}'.`, "scope");
}

async function runBlock(body: readonly Statement[], machine: Machine, frame: Frame): Promise<Jump> {
  for (let i = 0; i < body.length; i++) {
    const jump = await runStatement(body[i] as Statement, machine, frame);
    if (jump?.kind === "goto") {
      i = body.findIndex((statement) => statement.kind === "label" && statement.label === jump.label);
      await machine.breathe();
    }
    if (jump && (jump.kind !== "goto" || i < 0)) return jump;
  }
  return undefined;
}

async function runStatement(node: Statement, machine: Machine, frame: Frame): Promise<Jump> {
  try {
    return await execute(node, machine, frame);
  } catch (thrown) {
    const raised = toTsqlError(thrown);
    if (!raised || escaping.has(raised)) throw thrown;
    const { connection, options, surroundings } = machine;
    // RAISERROR is exempt from XACT_ABORT only while no TRY is there to catch it.
    const aborts = options.XACT_ABORT && (raised.reach !== "nothing" || machine.tries > 0);
    const isGrave = raised.number === UNSUPPORTED || aborts;
    const reach: Reach = isGrave ? "transaction" : raised.reach;
    const error = raised.reaching(reach);
    if (error.line === undefined) Object.assign(error, { line: node.line, procedure: frame.procedure?.name });
    if (raised.reach === "scope") uncompiledIn.set(error, frame);
    frame.worstSeverity = Math.max(frame.worstSeverity, error.severity);
    machine.errorNumber = error.number;
    machine.errorsSeen.set(error.number, error.message);
    machine.rowCount = 0;
    if (reach === "transaction" && connection.depth > 0) connection.doomed = true;
    if (machine.tries === 0 && (reach === "statement" || reach === "nothing"))
      return void surroundings.output.error?.(error);
    escaping.add(error);
    throw error;
  }
}

/** Sets @@ROWCOUNT, and clears @@ERROR. */
function done(machine: Machine, rowCount = 0): undefined {
  machine.rowCount = rowCount;
  machine.errorNumber = 0;
}

async function execute(node: Bare & { line?: number }, machine: Machine, frame: Frame): Promise<Jump> {
  const { output } = machine.surroundings;
  switch (node.kind) {
    case "block":
      return runBlock(node.body, machine, frame);
    case "if": {
      const branch = (await machine.operands(node, frame))[0] === "t" ? node.body : node.otherwise;
      done(machine);
      return branch && runStatement(branch, machine, frame);
    }
    case "while":
      while ((await machine.operands(node, frame))[0] === "t") {
        done(machine);
        const jump = await runStatement(node.body, machine, frame);
        if (jump?.kind === "break") break;
        if (jump && jump.kind !== "continue") return jump;
        await machine.breathe();
      }
      return done(machine);
    case "try":
      return tryCatch(node, machine, frame);
    case "return":
      if (node.value) frame.returned = (await machine.operands(node, frame))[0] ?? "0";
      return node;
    case "break":
    case "continue":
    case "goto":
      return node;
    case "label":
    case "declareTable":
      return undefined;
    case "declare":
      if (!initial.has(node)) initial.set(node, initializers(node));
      for (const step of initial.get(node) ?? []) await execute(step, machine, frame);
      return undefined;
    case "set":
      frame.values.set(node.variable, (await machine.operands(node, frame))[0] ?? null);
      return done(machine, 1);
    case "option":
      if (node.option === "ISOLATION") machine.connection.isolation = node.value;
      else if (node.option === "IDENTITY_INSERT") machine.identityInsert = node.value;
      else if (node.option === "LOCK_TIMEOUT") machine.connection.lockTimeoutMs = Number(node.value);
      else machine.options = { ...machine.options, [node.option]: node.value === "true" };
      return done(machine);
    case "use":
      machine.database = node.database;
      return done(machine);
    case "print": {
      const [text] = await machine.operands(node, frame);
      output.message?.(text ?? "");
      return done(machine);
    }
    case "raiserror":
    case "throw":
      await raise(node, machine, frame);
      return done(machine);
    case "delay":
      await delay(node, machine, frame);
      return done(machine);
    case "transaction": {
      const name =
        node.name?.kind === "nstring"
          ? node.name.text
          : node.name && ((await machine.operands(node, frame))[0] ?? "");
      if (node.action === "commit") await machine.connection.commit();
      else await machine.connection[node.action](name?.slice(0, 32) as string);
      return done(machine);
    }
    case "cursor":
      await declareCursor(node, machine, frame);
      return done(machine);
    case "cursorAction":
      await actOnCursor(node, machine, frame);
      return done(machine);
    case "fetch":
      return done(machine, await fetch(node, machine, frame));
    case "exec":
      return void (await calling(machine, () => runExec(node, machine, frame)));
    case "dynamic":
      return void (await calling(machine, async () =>
        runDynamic((await machine.operands(node, frame))[0] ?? "", "", [], machine, frame),
      ));
    case "skipped":
      if (node.notable) output.skipped?.(node.what, node.reason, node.line ?? 0);
      return done(machine);
    case "refused":
      throw node.error;
    default:
      return done(machine, await runPlanned(node, machine, frame));
  }
}

/** Dynamic SQL that does not parse fails the EXEC, and not its caller's whole scope. */
async function calling(machine: Machine, call: () => Promise<unknown>): Promise<void> {
  await balanced(machine, call).catch((error) => {
    const isSyntax = error instanceof TsqlError && error.reach === "scope" && !escaping.has(error);
    throw isSyntax ? error.reaching("statement") : error;
  });
}

async function tryCatch({ body, handler }: Of<"try">, machine: Machine, frame: Frame): Promise<Jump> {
  machine.tries++;
  try {
    return await runBlock(body, machine, frame);
  } catch (error) {
    // A handler that swallowed a refusal would hide that the script did not run as it was written.
    if (!(error instanceof TsqlError) || error.number === UNSUPPORTED) throw error;
    if (error.severity >= FATAL_SEVERITY) throw error;
    if (error.reach === "scope" || uncompiledIn.get(error) === frame) throw error;
    machine.caught.push(error);
  } finally {
    machine.tries--;
  }
  try {
    return (await runBlock(handler, machine, frame)) ?? done(machine);
  } finally {
    machine.caught.pop();
  }
}

async function raise(node: Of<"raiserror" | "throw">, machine: Machine, frame: Frame): Promise<void> {
  if (node.args.length === 0) {
    const error = machine.caught.at(-1);
    if (!error)
      throw new TsqlError(
        10704,
        "To rethrow an error, a THROW statement must be used inside a CATCH block.",
        "scope",
      );
    throw error.reaching("batch");
  }
  const [first, second, state] = await machine.operands(node, frame);
  if (node.kind === "throw") {
    if (Number(first) < GENERAL_ERROR)
      throw new TsqlError(
        35100,
        `Error number ${first} in the THROW statement is outside the valid range of 50000 to 2147483647.`,
      );
    throw Object.assign(new TsqlError(Number(first), second ?? "", "batch"), { state: Number(state) });
  }
  const severity = Math.min(Number(second), 25);
  if (severity <= 10) return machine.surroundings.output.message?.(first ?? "");
  throw Object.assign(
    new TsqlError(GENERAL_ERROR, first ?? "", severity >= FATAL_SEVERITY ? "transaction" : "nothing"),
    {
      severity,
      state: Number(state),
    },
  );
}

async function delay(node: Of<"delay">, machine: Machine, frame: Frame): Promise<void> {
  const text = (await machine.operands(node, frame))[0] ?? "";
  const time = /^\s*(\d{1,3}):(\d\d?)(?::(\d\d?)(?:([.:])(\d{1,3}))?)?\s*$/.exec(text);
  if (!time) throw new TsqlError(148, `Incorrect time syntax in time string '${text}' used with WAITFOR.`);
  const [, hours, minutes, seconds = 0, separator, fraction = "0"] = time;
  const ms =
    ((Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds)) * 1000 +
    Number(separator === "." ? fraction.padEnd(3, "0") : fraction);
  const clock = "select extract(epoch from statement_timestamp()::time) * 1000";
  const now = node.until ? Number((await machine.connection.run([{ text: clock }], false)).rows[0]?.[0]) : 0;
  machine.surroundings.beforeWaiting?.();
  await machine.sleep(node.until ? (ms - now + DAY_MS) % DAY_MS : ms);
}
