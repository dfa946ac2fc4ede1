import type { Database } from "../database/database.js";
import type { Session } from "../database/session.js";
import { SodaError } from "../errors.js";

/** Users' code that can be told to stop. */
export interface Stoppable {
  run<T>(work: () => T): Promise<Awaited<T>>;
  abort(reason: unknown): void;
}

/** Stops the handlers of one process at their deadlines, and at shutdown. */
export class Supervisor {
  /** No new work is begun. */
  stopping = false;
  /** The reason that handlers are given when a shutdown cuts them short. */
  readonly shutdown = new SodaError("broker_closed", "the broker closed before the handler finished", {
    hint: "The message will be handled again, and this attempt is not counted.",
  });
  readonly #running = new Set<(reason: unknown) => void>();
  #aborted = false;

  constructor(private readonly database: Database) {}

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
      this.#running.add(stop);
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

  /** Stops `stop` at shutdown too. Returns the function that withdraws it. */
  onAbort(stop: () => void): () => void {
    this.#running.add(stop);
    return () => this.#running.delete(stop);
  }

  abortAll(): void {
    this.#aborted = true;
    for (const stop of this.#running) stop(this.shutdown);
  }

  /** Waits for the session's statements, cancelling them if their handler has been stopped. */
  async interrupt(session: Session, cancel: boolean): Promise<void> {
    const cancellable = cancel && !this.database.singleSession && !session.pooled;
    while (session.busy) {
      if (cancellable)
        await this.database.upkeep.query("select pg_cancel_backend($1)", [session.pid]).catch(() => {});
      await session.idle();
    }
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
