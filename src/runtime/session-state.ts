// Callers, handlers and procedures share connections, so what one leaves on its session goes when it ends.

import pg from "pg";
import { type Session, toParameter } from "../database/session.js";

// The caller's role may have no right to Soda's schema.
const LEAVE_ROLE =
  "select set_config('soda.call_role', current_setting('role'), true), set_config('role', null, true)";

/** The last statement of a call's transaction. */
export function endCall(session: Session): Promise<unknown> {
  session.planTag = "";
  session.send(LEAVE_ROLE);
  return session.query("select soda.end_call($1, true)", [session.keptSettings]);
}

/** A rollback leaves locks and prepared statements. In one flight, a pooler keeps both on the same session. */
export async function abandonCall(session: Session): Promise<void> {
  if (session.inTransaction) session.send("rollback");
  await endCall(session).catch(() => {
    session.broken = true;
  });
}

/**
 * The last statements of handlers' transaction, with those that `settle` issues as the host. Any statement of theirs may
 * have set something, in a function or a trigger, and asking would cost more than resetting.
 */
export function endHandlers<T>(session: Session, settle: () => T): T {
  if (!session.ranApplicationSql) return settle();
  session.ranApplicationSql = false;
  session.send(LEAVE_ROLE);
  const settled = settle();
  session.send("select soda.end_call($1, false, only_settings => true)", [session.keptSettings]);
  return settled;
}

/** The statement that ends an activated procedure, as text, which a pinned session needs. */
export function endOfProcedure({ keptSettings }: Session): string {
  return `select soda.end_call(${pg.escapeLiteral(toParameter(keptSettings) as string)}, false)`;
}
