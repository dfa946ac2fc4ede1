import { hasCode, sqlstateOf } from "../database/translate-error.js";

/** One query to run again. It never rejects, and is never run twice at once. */
export interface Rerun {
  run(): Promise<void>;
}

const AT_ONCE = 4;
const RETRY_MS = 250;

/** Whether an error says nothing about the query: an outage, a lack of resources, a conflict. */
export function isPassing(error: unknown): boolean {
  return (
    hasCode(error, "connection_lost", "database_unreachable", "broker_closed") ||
    /^(40|5[378]|55P03)/.test(sqlstateOf(error) ?? "")
  );
}

/** Runs queries again, a few at a time. However often one is asked for meanwhile, it runs once more. */
export class Reruns {
  readonly #due = new Set<Rerun>();
  readonly #running = new Map<Rerun, Promise<void>>();
  readonly #again = new Set<Rerun>();
  #closed = false;

  request(rerun: Rerun): void {
    (this.#running.has(rerun) ? this.#again : this.#due).add(rerun);
    this.#fill();
  }

  retry(rerun: Rerun): void {
    setTimeout(() => this.request(rerun), RETRY_MS).unref();
  }

  close(): void {
    this.#closed = true;
  }

  #fill(): void {
    while (this.#running.size < AT_ONCE && this.#due.size > 0 && !this.#closed) {
      const [rerun] = this.#due as unknown as [Rerun];
      this.#due.delete(rerun);
      const finish = () => {
        this.#running.delete(rerun);
        if (this.#again.delete(rerun)) this.#due.add(rerun);
        this.#fill();
      };
      this.#running.set(
        rerun,
        Promise.resolve()
          .then(() => rerun.run())
          .finally(finish),
      );
    }
  }
}
