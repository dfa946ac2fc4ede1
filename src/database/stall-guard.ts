import type { Pool } from "./pool.js";
import { BEGIN, type Session } from "./session.js";

/** Time past a deadline for a live process to roll back and record the failure itself. */
const MARGIN_MS = 2_000;
/** A procedure has no deadline, and its host nothing slow to do between statements. */
const PROCEDURE_LIMIT_MS = 10_000;
/** With the limit as its second half, this shared lock shows the limit to other sessions. */
const MARK = 0x50daffff;

// The idle timeout does not run while the server is blocked writing; the TCP one does.
const GUARD = `
  select set_config('idle_in_transaction_session_timeout', $1::int::text, true),
    set_config('tcp_user_timeout', $1::int::text, true), pg_advisory_xact_lock_shared(${MARK}, $1::int)`;

// A commit that waits for a standby must be left to: ending it would show what is not yet replicated.
const END_STALLED = `
  select pg_terminate_backend(pid)
  from (
    select pid, max(objid::bigint) filter (where classid = ${MARK}) as limit_ms
    from pg_locks
    where locktype = 'advisory' and granted and (classid = ${MARK} or classid::bigint >> 16 = soda.slot_key(0, 0) >> 48)
    group by pid
  ) held join pg_stat_activity using (pid)
  where datname = current_database() and pg_has_role(usesysid, 'usage')
    and state_change < now() - coalesce(limit_ms, ${PROCEDURE_LIMIT_MS}) * interval '1 ms'
    and case
      when limit_ms is null then state in ('active', 'idle') and wait_event_type = 'Client'
      else state = 'active' and query <> 'commit'
    end`;

const renewedAt = new WeakMap<Session, number>();

/**
 * Begins a transaction that the server ends if this process goes quiet for longer than `deadlineMs`
 * allows. It travels with the next statement, and leaves nothing behind on a pooler's session.
 */
export function beginGuarded(
  database: { singleSession: boolean },
  session: Session,
  deadlineMs: number,
): void {
  session.send(BEGIN);
  if (database.singleSession) return;
  session.send(GUARD, [Math.min(Math.ceil(deadlineMs) + MARGIN_MS, 2 ** 31 - 1)]);
  renewedAt.set(session, performance.now());
}

/** Gives the next handler its whole deadline, even if those before it sent the server nothing. */
export function renewGuard(session: Session): void {
  const now = performance.now();
  if (now - (renewedAt.get(session) ?? now) < MARGIN_MS / 4) return;
  renewedAt.set(session, now);
  session.send("select");
}

/**
 * Ends the sessions that no timeout reaches: those left with half a flight or a statement that never
 * ends, blocked writing to a Unix socket, or holding a procedure's slot. Returns how many.
 */
export async function endStalled(pool: Pool): Promise<number> {
  return (await pool.query(END_STALLED)).rows.length;
}
