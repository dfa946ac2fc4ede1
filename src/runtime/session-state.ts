// Callers, handlers and procedures share connections, so what one leaves on its session goes when it ends.

import pg from "pg";
import { type Session, toParameter } from "../database/session.js";

// The caller's role may have no right to Soda's schema.
const LEAVE_ROLE =
  "select set_config('soda.call_role', current_setting('role'), true), set_config('role', null, true)";
const END_CALL = "select soda.end_call($1, $2)";

/** The last statement of a call's transaction. */
export function endCall(session: Session): Promise<unknown> {
  session.planTag = "";
  session.send(LEAVE_ROLE);
  return session.query(END_CALL, [session.keptSettings, true]);
}

/** A rollback leaves locks and prepared statements. In one flight, a pooler keeps both on the same session. */
export async function abandonCall(session: Session): Promise<void> {
  if (session.inTransaction) session.send("rollback");
  await endCall(session).catch(() => {
    session.broken = true;
  });
}

/**
 * `endCall` for handlers, only if one of their statements set something: each time, it would cost a tenth of their rate.
 * `settle` issues its statements out of their role, but before deferred triggers fire, one of which drops a spent group.
 */
export function endHandlers<T>(session: Session, settle: () => T): T {
  if (!session.hasSettings) return settle();
  session.hasSettings = false;
  session.send(LEAVE_ROLE);
  const settled = settle();
  session.send(END_CALL, [session.keptSettings, false]);
  return settled;
}

/** The statement that does the same after an activated procedure, as text, which a pinned session needs. */
export function endOfProcedure({ keptSettings }: Session): string {
  return `select soda.end_call(${pg.escapeLiteral(toParameter(keptSettings) as string)}, false)`;
}
