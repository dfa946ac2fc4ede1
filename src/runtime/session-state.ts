// Callers, handlers and procedures share connections, so what one leaves on its session goes when it ends.

import pg from "pg";
import { type Session, toParameter } from "../database/session.js";

// The caller's role may have no right to Soda's schema.
const LEAVE_ROLE =
  "select set_config('soda.call_role', current_setting('role'), true), set_config('role', null, true)";

/** The last statement of a call's transaction. */
export function endCall(session: Session, dropsTables = true): Promise<unknown> {
  session.planTag = "";
  session.send(LEAVE_ROLE);
  return session.query("select soda.end_call($1, $2)", [session.keptSettings, dropsTables]);
}

/** A rollback leaves locks and prepared statements. In one flight, a pooler keeps both on the same session. */
export async function abandonCall(session: Session): Promise<void> {
  if (session.inTransaction) session.send("rollback");
  await endCall(session).catch(() => {
    session.broken = true;
  });
}

/** `endCall` for handlers, only if one of their statements set something: each time, it would cost a tenth of their rate. */
export function endHandlers(session: Session): void {
  if (session.hasSettings) endCall(session, false).catch(() => {});
  session.hasSettings = false;
}

/** The statement that does the same after an activated procedure, as text, which a pinned session needs. */
export function endOfProcedure({ keptSettings }: Session): string {
  return `select soda.end_call(${pg.escapeLiteral(toParameter(keptSettings) as string)}, false)`;
}
