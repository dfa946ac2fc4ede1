import type { Database } from "../database/database.js";
import type { Patch, PayloadObserver } from "../definitions/claims.js";
import { describeError, SodaError } from "../errors.js";
import type { Listener } from "./listener.js";
import { Scope } from "./scope.js";

/** A notification is only a hint, and none comes through a pooler. */
const POLL_MS = 1_000;
const PATCHES = "select version, changes from soda.payload_patches($1, $2)";

/** Those who follow payloads' patches in this process. */
export class PayloadObservers {
  readonly #wakers = new Map<PayloadObserver, () => void>();
  #isListening = false;

  constructor(
    private readonly database: Database,
    private readonly listener: Listener,
  ) {}

  add(claim: string, since: number, callback: (patch: Patch) => unknown): PayloadObserver {
    if (typeof callback !== "function")
      throw new SodaError("invalid_argument", "observe() takes a function after the ticket", {
        hint: "Call observe(ticket, callback), or observe(ticket, callback, { since }).",
      });
    if (!Number.isInteger(since) || since < 0 || since >= 2 ** 31)
      throw new SodaError("invalid_argument", `since is ${since}`, { hint: "Pass a version." });
    if (!this.#isListening) {
      this.#isListening = true;
      this.listener.onSignal((signal) => {
        if (signal === "payloads") for (const wake of this.#wakers.values()) wake();
      });
    }
    let version = since;
    let isDue = false;
    let endWait = () => {};
    const wake = () => {
      isDue = true;
      endWait();
    };
    const observer = {
      close: async () => {
        this.#wakers.delete(observer);
        wake();
      },
    };
    const isOpen = () => this.#wakers.has(observer);
    const deliver = async () => {
      await this.listener.session();
      for (const row of (await this.database.watching.query(PATCHES, [claim, version])).rows) {
        if (!isOpen()) return;
        version = Number(row.version);
        isDue = true;
        try {
          await callback({ version, changes: JSON.parse(row.changes) });
        } catch (error) {
          this.database.log({
            level: "error",
            message: `an observer of a payload failed: ${describeError(error)}`,
            error,
          });
        }
      }
    };
    const follow = async () => {
      for (let problem = ""; isOpen(); ) {
        isDue = false;
        try {
          await deliver();
          problem = "";
        } catch (error) {
          if (error instanceof SodaError && error.code === "unknown_claim") return observer.close();
          const message = `reading a payload's patches failed, and will be tried again: ${describeError(error)}`;
          if (isOpen() && message !== problem) this.database.log({ level: "warn", message, error });
          problem = message;
        }
        if (isDue) continue;
        await new Promise<void>((resolve) => {
          const timer = setTimeout(resolve, POLL_MS);
          endWait = () => resolve(clearTimeout(timer));
        });
      }
    };
    this.#wakers.set(observer, wake);
    void Scope.outside(follow);
    return observer;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#wakers.keys()].map((observer) => observer.close()));
  }
}
