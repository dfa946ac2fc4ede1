import { matchArguments, readRoutine } from "../arguments.js";
import { GENERAL_ERROR } from "../error-numbers.js";
import { invalid, TsqlError, unsupported } from "../errors.js";
import { isSystemProcedure } from "../run/system-procedures.js";
import { type Bare, flatten, type Of, type Statement } from "../syntax/statement-tree.js";
import { spellName } from "../syntax/tree.js";
import { initializers, operands, RETURN_VALUE, requireFetchable } from "../translate/control.js";
import { convert } from "../translate/convert.js";
import { declarationsOf, withVariables } from "../translate/declarations.js";
import { IDENTITIES, SESSION_VALUES, scalarAs } from "../translate/expression.js";
import { type Plan, type Planned, plan } from "../translate/plan.js";
import { type Column, type Declarations, type Relation, Scope } from "../translate/scope.js";
import { findRelation } from "../translate/sources.js";
import { fillPlaceholders, literal, raise, typed } from "../translate/sql.js";
import { qualified } from "../translate/tables.js";
import { INT, postgresType, type Type } from "../types.js";
import { HeldCursor } from "./cursor.js";
import { applyRow, type HeldTable, settleRows } from "./table-variable.js";
import { callMark, tryCatch, type Unit } from "./unit.js";

const MAX_CALLS = 64;
const DEFINITIONS = [
  "createTable",
  "addToTable",
  "dropFromTable",
  "createIndex",
  "dropIndex",
  "createSchema",
  "drop",
  "switchTrigger",
];

/** Writes the statements of one routine as PL/pgSQL. */
export class Compiler {
  readonly #label: string;
  readonly #cursors = new Map<string, HeldCursor>();
  #mayContinue = false;

  constructor(
    private readonly unit: Unit,
    /** As PostgreSQL knows it. */
    private readonly name: string,
    private declarations: Declarations,
    /** A trigger's `inserted` and `deleted`. */
    private readonly relations: ReadonlyMap<string, Relation> = new Map(),
    /** What UPDATE(column) is, for this event. */
    private readonly isUpdated: (column: string) => string = () => "false",
  ) {
    if (++unit.calls > MAX_CALLS)
      throw unsupported(
        `A trigger that makes more than ${MAX_CALLS} calls, or recursive ones,`,
        "Send a message, and do the work in an activated procedure.",
      );
    this.#label = `routine_${unit.calls}`;
  }

  variable(name: string): string {
    if (name === "temporary prefix" || name === "errors seen") return "null";
    if (name === "routine") return literal(this.name);
    if (name.startsWith("updated ")) return this.isUpdated(name.slice("updated ".length));
    if (SESSION_VALUES.has(name)) return this.unit.session(name);
    if (this.declarations.tables.has(name)) return `to_jsonb(${this.#table(name).rows})`;
    const type = this.#scope().variableType(name);
    return this.unit.variable(`${this.#label} ${name} ${type.name}`, postgresType(type));
  }

  /** A block that RETURN leaves. */
  routine(body: readonly Statement[]): string {
    this.#mayContinue = flatten(body).some(
      (node) => node.kind === "option" && node.option === "XACT_ABORT" && node.value === "false",
    );
    const tables = [...this.declarations.tables.keys()].map((name) => this.#table(name));
    const empty = tables.map(({ rows, issued }) => `${rows} := '{}'; ${issued} := 0;`).join(" ");
    return `<<${this.#label}>> begin ${empty}\n${this.#block(body)}\nend;`;
  }

  #table(name: string): HeldTable {
    const own = (part: string, type: string) => this.unit.variable(`${this.#label} ${name} ${part}`, type);
    const relation = findRelation({ name }, this.#scope());
    return {
      relation,
      definition: this.declarations.tables.get(name) as never,
      rows: own("rows", "jsonb[]"),
      issued: own("issued", "bigint"),
    };
  }

  #scope(): Scope {
    const scope = new Scope(this.unit.catalog, this.declarations);
    for (const [name, relation] of this.relations) scope.relations.set(name, relation);
    return scope;
  }

  #fill = (sql: string) => fillPlaceholders(sql, (name) => this.variable(name));
  #count = (sql: string | number) => `${this.unit.session("@@rowcount")} := ${sql};`;

  #block(body: readonly Statement[]): string {
    const compiled = body.map((statement) => {
      try {
        return this.#statement(statement);
      } catch (error) {
        if (error instanceof TsqlError) error.line ??= statement.line;
        throw error;
      }
    });
    return compiled.join("\n");
  }

  #statement(node: Bare): string {
    const { unit } = this;
    const values = (control: Parameters<typeof operands>[0]) =>
      operands(control, this.#scope()).map(({ sql }) => this.#fill(sql));
    const refusal = (what: string) =>
      unsupported(
        `${what} in a ${unit.isTrigger ? "trigger" : "function"}`,
        "Send a message, and do this in an activated procedure.",
      );
    switch (node.kind) {
      case "refused":
        throw node.error;
      case "skipped":
      case "use":
      case "declareTable":
        return "";
      case "option":
        if (node.option === "ISOLATION" && node.value !== "read committed")
          throw refusal("Raising the isolation level");
        return this.#count(0);
      case "block":
        return this.#block(node.body);
      case "if": {
        const branch = (body: Statement | undefined) =>
          `${this.#count(0)}\n${this.#block(body ? [body] : [])}`;
        return `if (${values(node)}) then ${branch(node.body)}\nelse ${branch(node.otherwise)}\nend if;`;
      }
      case "while":
        return `while ${values(node)} loop ${this.#count(0)}\n${this.#block([node.body])}\nend loop;`;
      case "break":
        return "exit;";
      case "continue":
        return "continue;";
      case "return":
        return `${values(node)
          .map((value) => `${this.#result()} := ${value};`)
          .join("")} exit ${this.#label};`;
      case "declare":
        return initializers(node)
          .map((step) => this.#statement(step))
          .join("\n");
      case "set":
        return `${this.variable(node.variable)} := ${values(node)}; ${this.#count(1)}`;
      case "print":
        return `raise info '%', coalesce(${values(node)}, ''); ${this.#count(0)}`;
      case "raiserror": {
        const [text, severity] = values(node);
        return `if (${severity}) > 10 then perform soda.tsql_raise(${GENERAL_ERROR}, ${text}); end if; raise info '%', ${text};`;
      }
      case "throw": {
        const [number = unit.session("error_number"), text = unit.session("error_message")] = values(node);
        return `perform soda.tsql_raise(${number}, ${text});`;
      }
      case "try":
        if (this.#mayContinue || !unit.isTrigger) throw refusal("TRY with XACT_ABORT off");
        return tryCatch(unit, this.#block(node.body), this.#block(node.handler));
      case "transaction": {
        if (node.action === "save" || !unit.isTrigger) throw refusal("A savepoint");
        const depth = unit.session("@@trancount");
        if (node.action === "rollback") return `${depth} := 0; ${unit.session("xact_state")} := 0;`;
        return node.action === "begin"
          ? `${depth} := ${depth} + 1;`
          : `${depth} := ${depth} - 1; if ${depth} = 0 then ${unit.session("xact_state")} := 0; end if;`;
      }
      case "cursor":
      case "cursorAction":
      case "fetch":
        return this.#cursor(node);
      case "exec":
        if (
          "kind" in node.procedure ||
          !unit.isTrigger ||
          (isSystemProcedure(node.procedure.name) && !unit.catalog.procedure(node.procedure))
        )
          throw refusal("This EXEC");
        return this.#call(node, node.procedure);
      case "label":
      case "goto":
      case "delay":
      case "dynamic":
        throw refusal(
          {
            label: "A label",
            goto: "GOTO",
            delay: "WAITFOR",
            dynamic: "Dynamic SQL",
          }[node.kind],
        );
      default:
        if ("wait" in node && node.wait) throw refusal("WAITFOR");
        if (DEFINITIONS.includes(node.kind)) throw refusal("DDL");
        if (
          !unit.isTrigger &&
          node.kind !== "query" &&
          !("target" in node && node.target.name.name.startsWith("@"))
        )
          throw invalid(443, "Invalid use of a side-effecting operator within a function.");
        return this.#planned(plan(node as Planned, this.#scope()), refusal);
    }
  }

  #result(): string {
    return this.declarations.variables.has(RETURN_VALUE)
      ? this.variable(RETURN_VALUE)
      : this.unit.variable(`${this.#label} status`, "int");
  }

  #planned(
    { before, sql, columns, sink, hasIdentity, hidesIdentity, passIdentity, changesCatalog }: Plan,
    refusal: (what: string) => Error,
  ): string {
    const head = before.map((statement) => `${statement};`).join("\n");
    if (sql === undefined) return head;
    if (passIdentity) throw refusal("Inserting into an identity column");
    if (sink.kind === "caller" || (changesCatalog && before.length > 0))
      throw refusal(sink.kind === "caller" ? "A result set" : "SELECT INTO");
    const count = this.unit.variable("count", "int");
    if (sink.kind === "nowhere" && !hasIdentity) {
      const run = sql.startsWith("with")
        ? `for ${this.unit.variable("row", "record")} in ${this.#fill(sql)} loop end loop;`
        : `${this.#fill(sql.replace(/^select/, "perform"))};`;
      const hide = hidesIdentity ? `if found then ${this.#setIdentity("'NaN'")} end if;` : "";
      return `${head}${run} get diagnostics ${this.unit.session("@@rowcount")} = row_count;${hide}`;
    }
    const row = this.unit.variable("row", "record");
    const names =
      sink.kind === "variables" ? sink.names : sink.kind === "steps" ? [...sink.inputs.keys()] : [];
    const outer = this.declarations;
    if (sink.kind === "steps") this.declarations = withVariables(outer, sink.inputs);
    const steps = names.map((name, i) => `${this.variable(name)} := ${row}.${columns[i]?.sql};`);
    if (sink.kind === "steps") steps.push(...sink.steps.map((step) => this.#statement(step)));
    this.declarations = outer;
    const change = sink.kind === "append" || sink.kind === "rewrite" ? sink : undefined;
    if (change) steps.push(applyRow(this.#table(change.table), change, row));
    const settle = change ? this.#fill(settleRows(this.#table(change.table))) : "";
    if (hasIdentity) steps.push(this.#setIdentity(`${row}.identity`));
    return `${head}${count} := 0; for ${row} in ${this.#fill(sql)} loop ${steps.join(" ")} ${count} := ${count} + 1; end loop; ${settle} ${this.#count(count)}`;
  }

  #setIdentity(sql: string): string {
    return IDENTITIES.map((name) => `${this.unit.session(name)} := ${sql};`).join(" ");
  }

  #cursor(node: Of<"cursor" | "cursorAction" | "fetch">): string {
    if (node.kind === "cursor") return this.#declareCursor(node);
    const cursor = this.#cursors.get(node.name);
    if (!cursor) throw invalid(16916, `A cursor with the name '${node.name}' does not exist.`);
    if (node.kind === "cursorAction") return cursor.act(node.action);
    const offset = node.offset ? this.#fill(scalarAs(node.offset, INT, this.#scope())) : "";
    return cursor.fetch(`${node.direction} ${offset}`, (row, columns) => {
      requireFetchable(node, columns.length);
      const steps = node.into.map((name, i) => {
        const { sql, type } = columns[i] as Column;
        return `${this.variable(name)} := ${convert(typed(`${row}.${sql}`, type), this.#scope().variableType(name)).sql};`;
      });
      return steps.join(" ");
    });
  }

  #declareCursor({ name, with: common, query }: Of<"cursor">): string {
    const cursor = this.#cursors.get(name) ?? new HeldCursor(this.unit, `${this.#label} cursor ${name}`);
    this.#cursors.set(name, cursor);
    const { before, sql = "", columns } = plan({ kind: "query", with: common, query }, this.#scope());
    const copies = new Set<string>();
    const filled = fillPlaceholders(sql, (variable) => {
      const type = this.declarations.variables.get(variable) ?? SESSION_VALUES.get(variable);
      if (!type) return this.variable(variable);
      const copy = cursor.copyOf(variable, postgresType(type));
      copies.add(`${copy} := ${this.variable(variable)};`);
      return copy;
    });
    return [...copies, cursor.declare(before, filled, columns)].join(" ");
  }

  /** PL/pgSQL cannot reach the interpreter, so the procedure is compiled in, and again whenever it is altered. */
  #call({ args, status }: Of<"exec">, name: { schema?: string | undefined; name: string }): string {
    const mark = callMark(qualified(name, this.unit));
    const source = this.unit.catalog.procedure(name);
    if (source === undefined)
      return `${mark} perform ${raise(2812, `Could not find stored procedure '${spellName(name)}'.`)};`;
    const { parameters, body } = readRoutine(source, "procedure");
    const declarations = declarationsOf(body, parameters);
    const callee = new Compiler(this.unit, qualified(name, this.unit), declarations);
    const bound = matchArguments(name.name, parameters, args);
    const reset = [...declarations.variables.keys()].map(
      (variable) => `${callee.variable(variable)} := null;`,
    );
    const inputs = bound.map(
      ({ name, type, value }) =>
        `${callee.variable(name)} := ${this.#fill(scalarAs(value, type, this.#scope()))};`,
    );
    const assign = (variable: string, sql: string, type: Type) =>
      `${this.variable(variable)} := ${convert(typed(sql, type), this.#scope().variableType(variable)).sql};`;
    const outputs = bound.flatMap(({ name, type, into }) =>
      into ? [assign(into, callee.variable(name), type)] : [],
    );
    if (status) outputs.push(assign(status, callee.#result(), INT));
    return [mark, ...reset, `${callee.#result()} := 0;`, ...inputs, callee.routine(body), ...outputs].join(
      "\n",
    );
  }
}
