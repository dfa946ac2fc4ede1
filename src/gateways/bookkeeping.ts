import type { Pool } from "../database/pool.js";
import { BEGIN } from "../database/session.js";
import { actAs, retrying } from "../runtime/call.js";

/** Commits one of a gateway's own statements, as the host and within a time limit. */
export function commitAsHost(pool: Pool, timeoutMs: number, sql: string, values: unknown[]) {
  const asHost = { caller: undefined, timeoutMs };
  return retrying(pool, asHost, async (session) => {
    session.send(BEGIN);
    actAs(session, asHost);
    const [result] = await Promise.all([session.query(sql, values), session.query("commit")]);
    return result;
  });
}
