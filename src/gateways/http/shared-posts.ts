import { issueMerged, type Posts } from "../../broker/post.js";
import type { Pool } from "../../database/pool.js";
import { BEGIN } from "../../database/session.js";
import { hasCode } from "../../database/translate-error.js";
import type { Caller } from "../../definitions/procedure.js";
import { actAs, retrying } from "../../runtime/call.js";
import { SharedRun } from "../../runtime/shared-run.js";

/** A larger post would hold up its neighbours, and gains little. */
const MAX_BYTES = 64 * 1024;
/** So would one that waits for a lock. */
const PATIENCE_MS = 250;

/** One caller's posts that arrive while a commit is under way share the next. */
export class SharedPosts {
  readonly #lines = new WeakMap<Caller, { waiting: Posts[]; run: SharedRun<boolean> }>();

  constructor(private readonly pool: Pool) {}

  /** False if the post was not stored. Alone, it then finds out whether the fault was its own. */
  async try(caller: Caller, post: Posts): Promise<boolean> {
    if ((post.wires[0]?.length ?? 0) > MAX_BYTES) return false;
    let line = this.#lines.get(caller);
    if (!line) {
      const waiting: Posts[] = [];
      line = { waiting, run: new SharedRun(() => this.#store(caller, waiting.splice(0))) };
      this.#lines.set(caller, line);
    }
    line.waiting.push(post);
    return line.run.next();
  }

  async #store(caller: Caller, batch: readonly Posts[]): Promise<boolean> {
    const call = { caller, timeoutMs: PATIENCE_MS };
    try {
      await retrying(this.pool, call, (session) => {
        session.send(BEGIN);
        actAs(session, call);
        return Promise.all([issueMerged(session, batch), session.query("commit")]);
      });
      return true;
    } catch (error) {
      // They may have been committed.
      if (hasCode(error, "connection_lost")) throw error;
      return false;
    }
  }
}
