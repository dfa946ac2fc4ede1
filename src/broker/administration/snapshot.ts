import type { Pool } from "../../database/pool.js";
import type { Session } from "../../database/session.js";

// Statistics often date from when the tables were empty. The nested loops that they call for would
// compare a million messages with ten thousand held groups, pair by pair.
const BEGIN_SNAPSHOT = `
  begin isolation level repeatable read read only;
  set local enable_nestloop = off;
  set local jit = off`;

/** Reads whole views as of one moment. The pool ends the transaction. */
export function inSnapshot<T>(pool: Pool, read: (session: Session) => Promise<T>): Promise<T> {
  return pool.use(async (session) => {
    await session.script(BEGIN_SNAPSHOT);
    return read(session);
  });
}
