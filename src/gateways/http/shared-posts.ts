import { issueMerged, type Posts } from "../../broker/post.js";
import type { Pool } from "../../database/pool.js";
import { BEGIN, type Session } from "../../database/session.js";
import { hasCode } from "../../database/translate-error.js";
import type { Caller } from "../../definitions/procedure.js";
import { actAs, type Call, IS_ABANDONED, retrying } from "../../runtime/call.js";
import { closeRecord, openRecord } from "../../runtime/call-record.js";
import { SharedRun } from "../../runtime/shared-run.js";

/** A larger post would hold up its neighbours, and gains little. */
const MAX_BYTES = 64 * 1024;
/** So would one that waits for a lock. */
const PATIENCE_MS = 250;

interface Waiting {
  readonly call: Call;
  readonly post: Posts;
  /** The answer, which is kept under the idempotency key. */
  readonly json: string;
}

/** One caller's posts that arrive while a commit is under way share the next. */
export class SharedPosts {
  readonly #lines = new WeakMap<Caller, { waiting: Waiting[]; run: SharedRun<Set<Waiting>> }>();

  constructor(private readonly pool: Pool) {}

  /** False if the post was not stored. Alone, it then finds out whether it is a repeat, abandoned or at fault. */
  async try(caller: Caller, entry: Waiting): Promise<boolean> {
    if ((entry.post.wires[0]?.length ?? 0) > MAX_BYTES) return false;
    let line = this.#lines.get(caller);
    if (!line) {
      const waiting: Waiting[] = [];
      line = { waiting, run: new SharedRun(() => this.#store(caller, waiting.splice(0))) };
      this.#lines.set(caller, line);
    }
    line.waiting.push(entry);
    return (await line.run.next()).has(entry);
  }

  #store(caller: Caller, batch: readonly Waiting[]): Promise<Set<Waiting>> {
    // They wait for a connection as long as each would alone, since parting would only lengthen that line.
    const timeoutMs = batch.reduce((least, { call }) => Math.min(least, call.timeoutMs), Infinity);
    return retrying(this.pool, { caller, timeoutMs }, async (session) => {
      session.send(BEGIN);
      const wanted = batch.filter(({ call }) => !call[IS_ABANDONED]?.());
      const fresh = wanted.some(({ call }) => call.idempotency)
        ? await withoutRepeats(session, wanted)
        : wanted;
      const recorded = fresh.map(
        ({ call, json }) => call.idempotency && closeRecord(session, call.idempotency, { json }),
      );
      actAs(session, { caller, timeoutMs: PATIENCE_MS });
      const posts = fresh.map(({ post }) => post);
      await Promise.all([...recorded, issueMerged(session, posts), session.query("commit")]);
      return new Set(fresh);
    }).catch((error) => {
      // They may have been committed.
      if (hasCode(error, "connection_lost")) throw error;
      return new Set();
    });
  }
}

async function withoutRepeats(session: Session, batch: readonly Waiting[]): Promise<Waiting[]> {
  actAs(session, { caller: undefined, timeoutMs: PATIENCE_MS });
  const records = await Promise.all(
    batch.map(({ call }) => call.idempotency && openRecord(session, call.idempotency, false)),
  );
  return batch.filter((_, i) => records[i]?.isFirst !== false);
}
