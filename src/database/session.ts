import type { Socket } from "node:net";
import type pg from "pg";
import utils from "pg/lib/utils.js";
import type { AnyRow, QueryResult } from "../definitions/query.js";
import { type Call, Flight, type Outcome } from "./flight.js";
import { StatementCache } from "./statement-cache.js";
import { connectionLost, endsSession, sqlstateOf, translateError } from "./translate-error.js";

export const BEGIN = "begin isolation level read committed";

// A pooler gives a session its client's settings, and those of its own configuration, with SET.
const SET_BY_POOLER = `
  select array(
    select unnest(array[name, setting]) from (
      select name, setting from pg_settings where source = 'session' and name not like 'transaction%'
      union all select 'role', role from current_setting('role') role where role <> 'none'
    ) s
  ) as settings`;

/** Why the last flight failed. */
interface Failure {
  readonly error: unknown;
  /** The same statement may well succeed next time: a deadlock, or a plan that DDL outdated. */
  readonly transient: boolean;
}

/** One connection. Statements that are issued together, or during a flight, travel together. */
export class Session {
  /** Set by an error and cleared by the next success: inside a transaction, it has been aborted. */
  failure: Failure | undefined;
  broken = false;
  /** A pooler lends us a different server session for each transaction. */
  pooled = false;
  pid = 0;
  /** Keeps the statements of one role apart, since a plan that is reused skips some checks of privileges. */
  planTag = "";
  /** Since its settings were last reset. */
  ranApplicationSql = false;
  /** The names and values of the settings that outlast a reset. */
  keptSettings: readonly string[] = [];
  readonly #cache = new StatementCache();
  #waiting: Call[] = [];
  #busy = false;
  #onIdle: (() => void)[] = [];
  #prelude: string | undefined;

  constructor(readonly client: pg.Client) {
    client.on("error", () => {
      this.broken = true;
    });
  }

  get busy(): boolean {
    return this.#busy;
  }

  get inTransaction(): boolean {
    return this.failure !== undefined || this.client.getTransactionStatus() !== "I";
  }

  keepProcessAlive(keep: boolean): void {
    (this.client.connection.stream as Socket)[keep ? "ref" : "unref"]();
  }

  async identify(): Promise<void> {
    const { rows } = await this.call("select pg_backend_pid() as pid", [[]], "unnamed");
    this.pid = Number(rows[0]?.pid);
    this.pooled = this.pid !== (this.client as { processID?: number }).processID;
    if (this.pooled) this.keptSettings = (await this.query(SET_BY_POOLER)).rows[0]?.settings;
  }

  query<Row = AnyRow>(text: string, values: readonly unknown[] = []): Promise<QueryResult<Row>> {
    return this.call(text, [values], "prepared");
  }

  call<Row = AnyRow>(
    text: string,
    valueLists: readonly (readonly unknown[])[],
    mode: Call["mode"],
    maxBytes?: number,
  ): Promise<QueryResult<Row>> {
    return new Promise<QueryResult>((resolve, reject) => {
      if (valueLists.length === 0) return resolve({ rows: [], rowCount: 0, command: "" });
      const parameterLists = valueLists.map((values) => values.map(toParameter));
      const prelude = this.takePrelude();
      if (prelude) this.send(prelude);
      this.#waiting.push({ text: this.planTag + text, parameterLists, mode, maxBytes, resolve, reject });
      if (this.#busy) return;
      this.#busy = true;
      queueMicrotask(this.#depart);
    }) as Promise<QueryResult<Row>>;
  }

  /** Runs a statement whose result nobody needs. If it fails, so do those sent with it. */
  send(text: string, values?: readonly unknown[]): void {
    this.query(text, values).catch(() => {});
  }

  /** Runs a statement just ahead of the next one, if there is a next one. */
  prelude(text: string): void {
    this.#prelude = text;
  }

  /** Withdraws the prelude, and returns it if it had not run yet. */
  takePrelude(): string | undefined {
    const prelude = this.#prelude;
    this.#prelude = undefined;
    return prelude;
  }

  /** Runs text that may hold several statements, or a procedure that commits. Gives the last result. */
  async script<Row = AnyRow>(text: string): Promise<QueryResult<Row>> {
    while (this.#busy) await this.idle();
    this.#busy = true;
    try {
      const { rows, rowCount, command } = [await this.client.query(text)].flat().at(-1) as pg.QueryResult;
      this.failure = undefined;
      return { rows, rowCount: rowCount ?? 0, command };
    } catch (error) {
      throw this.#fail({ results: [], error });
    } finally {
      this.#depart();
    }
  }

  idle(): Promise<void> | undefined {
    return this.#busy ? new Promise((resolve) => this.#onIdle.push(resolve)) : undefined;
  }

  readonly #depart = (): void => {
    const calls = this.#waiting;
    if (calls.length === 0) {
      this.#busy = false;
      for (const resolve of this.#onIdle.splice(0)) resolve();
      return;
    }
    this.#waiting = [];
    this.client.query(
      new Flight(calls, this.pooled ? undefined : this.#cache, (outcome) => {
        const error = "error" in outcome ? this.#fail(outcome) : undefined;
        if (error === undefined) this.failure = undefined;
        for (let i = 0; i < calls.length; i++) {
          const result = outcome.results[i];
          if (result) calls[i]?.resolve(result);
          else calls[i]?.reject(error);
        }
        this.#depart();
      }),
    );
  };

  #fail({ error, wasPrepared }: Outcome): unknown {
    const sqlstate = sqlstateOf(error) ?? "";
    if (endsSession(error)) this.broken = true;
    const translated = this.broken ? connectionLost(error) : translateError(error);
    // "Current transaction is aborted" must not hide what aborted it.
    if (sqlstate !== "25P02" || !this.failure) {
      const stale = wasPrepared === true && /^(0A000|42804|42883)/.test(sqlstate);
      this.failure = { error: translated, transient: stale || sqlstate === "40001" || sqlstate === "40P01" };
    }
    return translated;
  }
}

export function toParameter(value: unknown): string | Buffer | null {
  return typeof value === "string" ? value : utils.prepareValue(value);
}
