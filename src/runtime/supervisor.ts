import { requestCancel } from "../database/cancel-request.js";
import type { Database } from "../database/database.js";
import type { Session } from "../database/session.js";
import { renewGuard } from "../database/stall-guard.js";
import { connectionLost } from "../database/translate-error.js";
import type { LooseContext } from "../definitions/handlers.js";
import { SodaError } from "../errors.js";
import { Hush } from "./hush.js";

/** A cancellation that arrives between two statements does nothing. */
const CANCEL_AGAIN_MS = 250;

/** Users' code that can be told to stop. */
interface Stoppable {
  /** Where its transaction is, if it has one. */
  readonly session?: Session;
  run<T>(work: () => T): Promise<Awaited<T>>;
  abort(reason: unknown): void;
}

/** Stops the handlers of one process at their deadlines, when their transactions are lost, and at shutdown. */
export class Supervisor {
  /** No new work is begun. */
  stopping = false;
  /** The reason that handlers are given when a shutdown cuts them short. */
  readonly shutdown = new SodaError("broker_closed", "the broker closed before the handler finished", {
    hint: "The message will be handled again, and this attempt is not counted.",
  });
  readonly hush = new Hush();
  readonly #running = new Map<(reason: unknown) => void, Session | undefined>();
  #aborted = false;

  constructor(private readonly database: Database) {
    // The group is free from that moment, and another process may be about to handle it.
    database.onLoss = (lost, error) => {
      for (const [stop, session] of this.#running) if (session === lost) stop(connectionLost(error));
    };
  }

  /** JavaScript cannot be killed, so a handler that ignores its signal is left behind, cut off from the database. */
  watch<T>(task: Stoppable, deadlineMs: number, work: () => T): Promise<Awaited<T>> {
    return new Promise((resolve, reject) => {
      const finish = () => {
        clearTimeout(timer);
        this.#running.delete(stop);
      };
      const stop = (reason: unknown) => {
        finish();
        reject(reason);
        task.abort(reason);
      };
      const timer = setTimeout(() => stop(deadlineExceeded(deadlineMs)), deadlineMs);
      if (this.#aborted) return stop(this.shutdown);
      this.#running.set(stop, task.session);
      if (task.session) renewGuard(task.session);
      task.run(work).then(
        (result) => {
          finish();
          resolve(result);
        },
        (error) => {
          finish();
          reject(error);
        },
      );
    });
  }

  /** The same for code that holds no transaction. */
  watchLoose<T>(deadlineMs: number, attempt: number, work: (ctx: LooseContext) => T): Promise<Awaited<T>> {
    const controller = new AbortController();
    const task = {
      run: async <R>(run: () => R): Promise<Awaited<R>> => await run(),
      abort: (reason: unknown) => controller.abort(reason),
    };
    const ctx = {
      attempt,
      // A signal is made on first use, and costs more than a quick handler does.
      get signal() {
        return controller.signal;
      },
    };
    return this.watch(task, deadlineMs, () => work(ctx));
  }

  /** Stops `stop` at shutdown too. Returns the function that withdraws it. */
  onAbort(stop: () => void): () => void {
    this.#running.set(stop, undefined);
    return () => this.#running.delete(stop);
  }

  abortAll(): void {
    this.#aborted = true;
    for (const stop of this.#running.keys()) stop(this.shutdown);
  }

  /** Waits for the session's statements, cancelling them if their handler has been stopped. */
  async interrupt(session: Session, cancel: boolean): Promise<void> {
    while (session.busy) {
      if (cancel) await this.cancel(session);
      await new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, CANCEL_AGAIN_MS);
        void Promise.resolve(session.idle()).then(() => resolve(clearTimeout(timer)));
      });
    }
  }

  /** Asks the server to stop the session's statement. The embedded engine cannot. */
  async cancel(session: Session): Promise<void> {
    if (this.database.singleSession || session.broken) return;
    if (session.pooled) await requestCancel(session.client);
    else await this.database.upkeep.query("select pg_cancel_backend($1)", [session.pid]).catch(() => {});
  }
}

function deadlineExceeded(deadlineMs: number): SodaError {
  return new SodaError(
    "deadline_exceeded",
    `the handler did not finish within its deadline of ${deadlineMs} ms`,
    {
      hint: "Make it quicker, or raise the service's deadline.",
    },
  );
}
