import { setImmediate, setTimeout } from "node:timers/promises";
import type { Listener } from "../../broker/listener.js";
import type { TsqlError } from "../errors.js";
import type { Control } from "../syntax/statement-tree.js";
import type { Expression } from "../syntax/tree.js";
import { operands } from "../translate/control.js";
import { convert } from "../translate/convert.js";
import { IDENTITIES, SESSION_VALUES, scalarAs } from "../translate/expression.js";
import { type Declarations, Scope } from "../translate/scope.js";
import { fillPlaceholders, type Typed, typed } from "../translate/sql.js";
import { qualified } from "../translate/tables.js";
import { postgresType, type Type } from "../types.js";
import { LiveCatalog } from "./catalog.js";
import type { Connection, Row, Step, Value } from "./connection.js";
import type { Cursor } from "./cursors.js";
import type { Frame } from "./frame.js";
import type { TsqlOutput } from "./output.js";
import { quickCondition, quickValue, type Reader } from "./shortcut.js";

const BREATH_MS = 20;
/** How long a long run may go on with what it knows of tables and procedures that others alter. */
const CATALOG_LIFE_MS = 2_000;

/** What surrounds a run: a script's caller, or a host. */
interface Surroundings {
  readonly listener: Listener;
  readonly output: TsqlOutput;
  /** Throws if the run must stop. `isAtRest` says that no transaction would be lost. */
  checkpoint(isAtRest: boolean): void;
  /** A wait is about to begin, for what only a host may bring about. */
  beforeWaiting?(): void;
}

/** SQL with numbered parameters, and the variables that fill them. */
interface Prepared {
  readonly before: readonly Step[];
  readonly text: string;
  readonly inputs: readonly string[];
}

export function prepare(sql: string, before: readonly string[] = []): Prepared {
  const inputs: string[] = [];
  const text = fillPlaceholders(sql, (name) => `$${inputs.indexOf(name) + 1 || inputs.push(name)}`);
  // What a view or a default keeps cannot depend on this connection.
  const fixed = (statement: string) =>
    fillPlaceholders(statement, (name) => (name === "db_name" ? "current_database()" : "null"));
  return { text, inputs, before: before.map((statement) => ({ text: fixed(statement) })) };
}

/** The state of one T-SQL session, and the evaluation of its expressions. */
export class Machine {
  readonly catalog: LiveCatalog;
  readonly cursors = new Map<string, Cursor>();
  /** The errors of the CATCH blocks that are running, innermost last. */
  readonly caught: TsqlError[] = [];
  /** Statements that give back the session's application locks. */
  readonly unlocks: string[] = [];
  /** The database, by USE, that each message type and contract was created for. */
  readonly definedFor = new Map<string, string>();
  /** The last text of each error number, for sys.messages. */
  readonly errorsSeen = new Map<number, string>();
  /** The table that SET IDENTITY_INSERT is on for. */
  identityInsert: string | undefined;
  options = { XACT_ABORT: false, NOCOUNT: false };
  rowCount = 0;
  errorNumber = 0;
  fetchStatus = 0;
  identity: Value = null;
  /** How many TRY blocks enclose the running statement, in its callers too. */
  tries = 0;
  /** How many RECEIVEs have run, and how many messages they took. */
  readonly received = { statements: 0, messages: 0 };
  /** Whether the open transaction has changed what the catalog knows. */
  hasChangedCatalog = false;
  #breathedAt = performance.now();
  #forgotAt = performance.now();

  constructor(
    readonly connection: Connection,
    readonly surroundings: Surroundings,
    public database: string,
  ) {
    this.catalog = new LiveCatalog(connection);
    connection.onRollback = () => {
      if (this.hasChangedCatalog) this.catalog.forget();
      this.hasChangedCatalog &&= connection.depth > 0;
    };
  }

  scope(declarations: Declarations): Scope {
    return new Scope(this.catalog, declarations);
  }

  read(name: string, frame: Frame): Value {
    if (frame.declarations.tables.has(name)) return frame.table(name).json;
    const value = this.#sessionValue(name, frame);
    return value === undefined ? (frame.values.get(name) ?? null) : value === null ? null : String(value);
  }

  #sessionValue(name: string, frame: Frame): string | number | null | undefined {
    if (name[0] === "@" && name[1] !== "@") return undefined;
    const { depth, doomed } = this.connection;
    const error = this.caught.at(-1);
    const values: Record<string, () => string | number | null | undefined> = {
      "@@rowcount": () => this.rowCount,
      "@@trancount": () => depth,
      "@@error": () => this.errorNumber,
      "@@fetch_status": () => this.fetchStatus,
      "@@nestlevel": () => frame.level,
      "@@identity": () => this.identity,
      scope_identity: () => frame.identity,
      xact_state: () => (doomed ? -1 : Math.min(depth, 1)),
      error_number: () => error?.number,
      error_severity: () => error?.severity,
      error_state: () => error?.state,
      error_line: () => error?.line,
      error_procedure: () => error?.procedure,
      error_message: () => error?.message,
      "errors seen": () => JSON.stringify(Object.fromEntries(this.errorsSeen)),
      routine: () => frame.procedure && qualified(frame.procedure, this),
      db_name: () => this.database,
      "temporary prefix": () => this.catalog.temporaryPrefix,
    };
    return values[name]?.();
  }

  steps({ before, text, inputs }: Prepared, frame: Frame): Step[] {
    return text === ""
      ? [...before]
      : [...before, { text, values: inputs.map((name) => this.read(name, frame)) }];
  }

  /** The values that a statement of control needs. */
  async operands(node: Control, frame: Frame, declarations = frame.declarations): Promise<Row> {
    const read = this.#reader(frame, declarations);
    if (node.kind === "if" || node.kind === "while") {
      const truth = quickCondition(node.condition, read);
      if (truth !== undefined) return [truth ? "t" : "f"];
    }
    const type = node.kind === "set" ? declarations.variables.get(node.variable) : undefined;
    const value = node.kind === "set" && type ? quickValue(node.value, type, read) : undefined;
    return value === undefined
      ? this.#select(node, frame, declarations, (scope) => operands(node, scope))
      : [value];
  }

  /** Each expression as its type. `key` stands for the list in the cache. */
  async evaluate(key: object, wanted: readonly (readonly [Expression, Type])[], frame: Frame): Promise<Row> {
    const quick = wanted.map(([node, type]) =>
      quickValue(node, type, this.#reader(frame, frame.declarations)),
    );
    if (!quick.includes(undefined)) return quick as Row;
    return this.#select(key, frame, frame.declarations, (scope) =>
      wanted.map(([node, type]) => typed(scalarAs(node, type, scope), type)),
    );
  }

  /** Sets a variable to a value of another type. */
  async assign(name: string, value: Value, from: Type, frame: Frame): Promise<void> {
    const to = this.scope(frame.declarations).variableType(name);
    const source = typed(`$1::${postgresType(from)}`, from);
    const { sql } = convert(source, to);
    const isSame = value === null || sql === source.sql;
    const converted = isSame
      ? value
      : (await this.connection.run([{ text: `select ${sql}`, values: [value] }], false)).rows[0]?.[0];
    frame.values.set(name, converted ?? null);
  }

  #reader(frame: Frame, { variables }: Declarations): Reader {
    return (name) => {
      const type = variables.get(name) ?? (IDENTITIES.includes(name) ? undefined : SESSION_VALUES.get(name));
      return type && { type, value: this.read(name, frame) };
    };
  }

  async #select(
    key: object,
    frame: Frame,
    declarations: Declarations,
    translate: (scope: Scope) => Typed[],
  ): Promise<Row> {
    const prepared = await this.catalog.translate(key, () => {
      const scope = this.scope(declarations);
      const list = translate(scope).map(({ sql }) => sql);
      const joins = scope.locks.length > 0 || list.some((sql) => / for (no key update|share) of /.test(sql));
      return list.length > 0 ? { ...prepare(`select ${list.join(", ")}`, scope.locks), joins } : undefined;
    });
    return prepared
      ? ((await this.connection.run(this.steps(prepared, frame), prepared.joins)).rows[0] as Row)
      : [];
  }

  /** Called on each turn of a loop, which might otherwise never let the process do anything else. */
  async breathe(): Promise<void> {
    const now = performance.now();
    if (now - this.#breathedAt > BREATH_MS) {
      await setImmediate();
      this.#breathedAt = performance.now();
    }
    if (now - this.#forgotAt > CATALOG_LIFE_MS) {
      this.catalog.forget();
      this.#forgotAt = now;
    }
    this.surroundings.checkpoint(false);
  }

  async sleep(ms: number): Promise<void> {
    const until = performance.now() + ms;
    for (let leftMs = ms; leftMs > 0; leftMs = until - performance.now()) {
      this.surroundings.checkpoint(false);
      await setTimeout(Math.min(leftMs, 100));
    }
  }
}
