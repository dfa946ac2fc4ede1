import { AsyncLocalStorage } from "node:async_hooks";
import type { Database } from "../database/database.js";
import type { Call } from "../database/flight.js";
import type { OrmTransaction } from "../database/orm/orm-transaction.js";
import type { Pool } from "../database/pool.js";
import type { Session } from "../database/session.js";
import { sqlstateOf } from "../database/translate-error.js";
import type { AnyRow, QueryResult } from "../definitions/query.js";
import { describeError, SodaError } from "../errors.js";
import { endsTransaction, scriptEndsTransaction } from "./statements.js";

const current = new AsyncLocalStorage<Scope>();

/** The stretch of a transaction that is lent to the user's code: one handler, or one `transaction` call. */
export class Scope {
  open = true;
  /** Set on the scope of a handler whose service has a `db`. */
  orm: OrmTransaction | undefined;
  /** A statement met a deadlock or the like. A nested rollback clears that from the session, but not from here. */
  metTransientFailure = false;
  readonly #unwatched = new Set<Watched<unknown>>();
  #controller: AbortController | undefined;

  constructor(
    readonly database: Database,
    readonly session: Session,
    /** Its session is one of the clients'. */
    private readonly holdsClient = false,
  ) {}

  /** The scope that the running code was called from, which may have ended since. */
  static current(): Scope | undefined {
    return current.getStore();
  }

  /** Whether the running code was called from an open transaction on this database. */
  static isInside(database: Database): boolean {
    const scope = current.getStore();
    return scope?.open === true && scope.database === database;
  }

  /** Starts work that is to outlive the transaction of the running code, and be no part of it. */
  static outside<T>(work: () => T): T {
    return current.exit(work);
  }

  /** Where the running code gets a connection without waiting for the one it holds. */
  static poolFor(database: Database): Pool {
    return current.getStore()?.holdsClient && Scope.isInside(database) ? database.nested : database.clients;
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    return this.#controller.signal;
  }

  /** Resolves only if `work` succeeded, and so did all that it started. */
  async run<T>(work: () => T): Promise<Awaited<T>> {
    try {
      const result = await current.run(this, work);
      // A verb that nobody awaited must not fail unseen, or be left out of the commit.
      for (const verb of this.#unwatched) if (!verb.watched) await verb;
      while (this.session.busy) await this.session.idle();
      if (this.open && this.session.failure) throw this.session.failure.error;
      this.orm?.checkComplete();
      return result;
    } finally {
      this.open = false;
    }
  }

  abort(reason: unknown): void {
    this.open = false;
    this.#controller ??= new AbortController();
    this.#controller.abort(reason);
  }

  /** Runs the user's SQL. A failure aborts the transaction, so `run` sees it even if nobody awaits. */
  call<Row>(
    sql: string,
    valueLists: readonly (readonly unknown[])[],
    mode: Call["mode"] | "script",
  ): Promise<QueryResult<Row>> {
    if (!this.open) return this.#refuseLate();
    if (!isStatement(sql, valueLists)) return this.track(Promise.reject(notAStatement()));
    if ((mode === "script" ? scriptEndsTransaction : endsTransaction)(sql))
      return Promise.reject(notYoursToEnd());
    this.session.ranApplicationSql = true;
    const result =
      mode === "script" ? this.session.script<Row>(sql) : this.session.call<Row>(sql, valueLists, mode);
    result.catch((error) => {
      if (this.session.failure?.transient) this.metTransientFailure = true;
      // A value that cannot be sent never reached the server, which therefore has not aborted.
      if (this.open && sqlstateOf(error) === undefined && !(error instanceof SodaError)) {
        this.session.send("select soda.abort($1)", [
          `a parameter could not be sent: ${describeError(error)}`,
        ]);
      }
    });
    return result;
  }

  /** Runs the kernel's SQL. */
  query(sql: string, values: readonly unknown[]): Promise<QueryResult<AnyRow>> {
    return this.open ? this.session.query(sql, values) : this.#refuseLate();
  }

  track<T>(verb: Promise<T>): Promise<T> {
    if (!this.open) return handled(verb);
    const watched = new Watched<T>((resolve, reject) => verb.then(resolve, reject));
    Promise.prototype.then.call(
      watched,
      () => this.#unwatched.delete(watched),
      () => {},
    );
    this.#unwatched.add(watched);
    return watched;
  }

  /** The transaction may have committed, so there is nothing left to fail but the statement. */
  #refuseLate(): Promise<never> {
    const error = ended();
    if (!this.#controller?.signal.aborted) {
      this.database.log({
        level: "error",
        message: "a statement came after its handler had returned, and was not run",
        error,
      });
    }
    return handled(Promise.reject(error));
  }
}

/** Code that has outlived its handler is often not awaited, and must not bring the process down. */
function handled<T>(promise: Promise<T>): Promise<T> {
  promise.catch(() => {});
  return promise;
}

/** A promise that knows whether anyone has asked for its outcome. */
class Watched<T> extends Promise<T> {
  watched = false;

  static override get [Symbol.species]() {
    return Promise;
  }

  // biome-ignore lint/suspicious/noThenProperty: it is a promise.
  override then<A = T, B = never>(
    fulfilled?: ((value: T) => A | PromiseLike<A>) | null,
    rejected?: ((reason: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    this.watched = true;
    return super.then(fulfilled, rejected);
  }
}

export function ended(): SodaError {
  return new SodaError("transaction_ended", "this transaction is over", {
    hint: "Await all work before the handler returns. To use a dialog later, keep its handle and call broker.dialog().",
  });
}

export function isStatement(sql: unknown, valueLists: unknown): boolean {
  return typeof sql === "string" && Array.isArray(valueLists) && valueLists.every(Array.isArray);
}

export function notAStatement(): SodaError {
  return new SodaError("invalid_argument", "a query is its text and an array of values", {
    hint: 'Write query("select $1", [value]), or queryMany(sql, [[value], [value]]).',
  });
}

function notYoursToEnd(): SodaError {
  return new SodaError("invalid_argument", "a statement may not end the transaction that Soda opened", {
    hint: "Return to commit, or throw to roll back.",
  });
}
