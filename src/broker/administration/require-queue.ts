import type { Pool } from "../../database/pool.js";
import { SodaError } from "../../errors.js";

/** A view has no rows for a misspelt queue, which must not pass for an empty one. */
export async function requireQueue(pool: Pool, queue: string): Promise<void> {
  const { rows } = await pool.query("select from soda.queues where name = $1", [queue]);
  if (rows.length > 0) return;
  throw new SodaError("unknown_queue", `queue "${queue}" does not exist`, {
    hint: 'Names match exactly. "soda status" lists the queues.',
  });
}
