import { mayBeDemoted, type Pool } from "../database/pool.js";
import type { Session } from "../database/session.js";
import { sqlstateOf } from "../database/translate-error.js";
import { type Problem, ProblemError } from "../definitions/problem.js";
import type { Caller } from "../definitions/procedure.js";
import { type CallRecord, closeRecord, type IdempotencyKey, openRecord, type Turn } from "./call-record.js";
import { abandonCall, endCall } from "./session-state.js";

/** A symbol, so that it stays behind when a call crosses to another process. */
export const IS_ABANDONED = Symbol("is abandoned");

/** One call of a method. Plain JSON, like its outcome, since both may cross to another process. */
export interface Call {
  /** The arguments, as JSON text. */
  readonly input: string;
  readonly caller: Caller | undefined;
  readonly timeoutMs: number;
  readonly endpoint?: string;
  /** The context of the caller's trace. */
  readonly trace?: Record<string, string> | undefined;
  /** Whether the caller has hung up. */
  readonly [IS_ABANDONED]?: () => boolean;
  /** What makes it take effect once, however often it comes. */
  readonly idempotency?: IdempotencyKey | Turn | undefined;
}

export type Outcome = ({ readonly json: string } | { readonly problem: Problem }) & {
  /** It is that of an earlier call with the same idempotency key. */
  readonly replayed?: boolean;
};

/** A deadlock or a plan that DDL has outdated is not the caller's to retry. */
const ATTEMPTS = 5;
/** A short timeout is for the work, and must not refuse the call that opens a connection. */
const CONNECTING_MS = 1_000;

const ACT_AS = `
  select set_config('soda.web_caller', $1, true), set_config('statement_timeout', $2, true),
    case when $3::text is not null then set_config('role', $3, true) end`;

/** Gives the rest of the transaction the caller's role and the call's time limit. */
export function actAs(session: Session, { caller, timeoutMs }: Omit<Call, "input">): void {
  session.planTag = "";
  session.send(ACT_AS, [JSON.stringify(caller ?? null), String(Math.ceil(timeoutMs)), caller?.role]);
  if (caller?.role !== undefined) session.planTag = `/*${Buffer.from(caller.role).toString("hex")}*/`;
}

/** Undoes the role of `actAs`, for Soda's own bookkeeping. */
export function actAsHost(session: Session): void {
  session.planTag = "";
  session.send("select set_config('role', null, true)");
}

/** Runs `work` again, in a new transaction, if it fails in a way that may not happen twice. */
export function retrying<T>(
  pool: Pool,
  call: Omit<Call, "input">,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  const deadline = performance.now() + Math.max(call.timeoutMs, CONNECTING_MS);
  return pool.use(async (session) => {
    // Under overload, work that nobody waits for any more must not keep the line long.
    if (performance.now() > deadline || call[IS_ABANDONED]?.())
      throw new ProblemError(503, "No connection came free in time. The call did nothing.", { code: "busy" });
    for (let attempt = 1; ; attempt++) {
      try {
        return await work(session);
      } catch (error) {
        await session.idle();
        const mayPass = attempt < ATTEMPTS && isPassing(error, session);
        if (!session.broken && !mayBeDemoted(session)) await abandonCall(session);
        if (session.broken || !mayPass) throw error;
      }
    }
  });
}

function isPassing(error: unknown, { failure }: Session): boolean {
  return failure?.transient === true || /^40(001|P01)$/.test(sqlstateOf(error) ?? "");
}

/** Opens a call's record as the host, within the call's time limit: a key waits for a twin that is still under way. */
export function findRecord(
  session: Session,
  once: IdempotencyKey | Turn,
  timeoutMs: number,
  isRequest = false,
): Promise<CallRecord> {
  actAs(session, { caller: undefined, timeoutMs });
  return openRecord(session, once, isRequest);
}

/** Runs `work` as the caller in one transaction, and only once for an idempotency key or a turn. It returns JSON text. */
export function transact(
  pool: Pool,
  call: Call,
  begin: (session: Session) => void,
  work: (session: Session) => Promise<string>,
  runsApplicationCode = true,
): Promise<Outcome> {
  return retrying(pool, call, async (session) => {
    const { idempotency, timeoutMs } = call;
    begin(session);
    const earlier = idempotency && (await findRecord(session, idempotency, timeoutMs)).outcome;
    if (earlier) return earlier;
    actAs(session, call);
    const outcome = { json: await work(session) };
    let recorded: Promise<unknown> | undefined;
    if (idempotency) {
      actAsHost(session);
      recorded = closeRecord(session, idempotency, outcome);
      // Deferred triggers have yet to run, and must have the caller's role too.
      actAs(session, call);
    }
    await Promise.all([recorded, runsApplicationCode && endCall(session), session.query("commit")]);
    return outcome;
  });
}
