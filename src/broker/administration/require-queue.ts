import pg from "pg";
import type { Pool } from "../../database/pool.js";
import { SodaError } from "../../errors.js";

const VISIBLE =
  "select soda.may('receive', name) as visible, soda.caller() as role from soda.queues where name = $1";

/** A view has no rows for a queue that is misspelt or closed to this role, which must not pass for an empty one. */
export async function requireQueue(pool: Pool, queue: string, { mayBeMissing = false } = {}): Promise<void> {
  const [found] = (await pool.query(VISIBLE, [queue])).rows;
  if (found ? found.visible : mayBeMissing) return;
  if (found) {
    throw new SodaError("permission_denied", `role "${found.role}" may not see queue "${queue}"`, {
      hint: `As Soda's owner, run: select soda.grant_receive(${[queue, found.role].map(pg.escapeLiteral).join(", ")}).`,
    });
  }
  throw new SodaError("unknown_queue", `queue "${queue}" does not exist`, {
    hint: 'Names match exactly. "soda status" lists the queues.',
  });
}
