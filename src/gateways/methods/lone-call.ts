import type { Pool } from "../../database/pool.js";
import type { Session } from "../../database/session.js";
import type { Call } from "../../runtime/call.js";

const SET_FOR_SESSION = "select set_config($1, $2, false), set_config($3, $4, false)";

/** Whether what a transaction leaves on this connection is there for the next, and for nobody else. */
export function isOwn(pool: Pool, session: Session): boolean {
  return !session.pooled && pool.engine.kind !== "embedded";
}

/**
 * `actAs`, for a call with no role that is one statement on a connection of our own. Another before it adds a tenth
 * to a quick call, so the connection keeps its caller and timeout until a different call comes. Returns those settings.
 */
export function keepCaller(session: Session, call: Call): readonly string[] {
  const [caller, timeout] = [JSON.stringify(call.caller ?? null), String(Math.ceil(call.timeoutMs))];
  const kept = session.keptSettings;
  if (kept[1] === caller && kept[3] === timeout) return kept;
  const wanted = ["soda.web_caller", caller, "statement_timeout", timeout];
  session.keptSettings = wanted;
  session.send(SET_FOR_SESSION, wanted);
  return wanted;
}
