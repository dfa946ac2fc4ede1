import { describeError, KERNEL_ERRORS, SodaError } from "../errors.js";

/** The SQLSTATE of a server error. Duck-typed, because the caller's `pg` may be another copy. */
export function sqlstateOf(error: unknown): string | undefined {
  const { code, severity } = (error ?? {}) as { code?: unknown; severity?: unknown };
  return typeof code === "string" && typeof severity === "string" ? code : undefined;
}

/** Whether the connection is gone, so that a commit under way may or may not have happened. */
export function endsSession(error: unknown): boolean {
  const sqlstate = sqlstateOf(error);
  const { severity, routine } = (error ?? {}) as { severity?: string; routine?: string };
  // From the server, 08P01 is a wrong count of parameters. PgBouncer, which names no routine, hangs up with it.
  if (sqlstate === "08P01" && routine !== undefined) return severity === "FATAL";
  // The severity alone cannot tell: the server translates it.
  return (
    sqlstate === undefined || /^(08|57P|25P0[34])/.test(sqlstate) || /^(FATAL|PANIC)$/.test(severity ?? "")
  );
}

/** Gives the kernel's errors their type. Any other error is the caller's own, and passes through. */
export function translateError(error: unknown): unknown {
  const sqlstate = sqlstateOf(error);
  if (sqlstate === undefined || !(sqlstate in KERNEL_ERRORS)) return error;
  const { message, hint = "" } = error as { message: string; hint?: string };
  return new SodaError(KERNEL_ERRORS[sqlstate as keyof typeof KERNEL_ERRORS], message, {
    hint,
    sqlstate,
    cause: error,
  });
}

export function connectionLost(cause: unknown): SodaError {
  return new SodaError("connection_lost", `the database connection was lost: ${describeError(cause)}`, {
    hint: "A commit that was under way may or may not have happened. Check, then try again.",
    cause,
  });
}

export function hasCode(error: unknown, ...codes: SodaError["code"][]): error is SodaError {
  return error instanceof SodaError && codes.includes(error.code);
}

/** Gives PostgreSQL's "permission denied" a next step, where the statements are Soda's own. */
export function needingRight<T>(doing: string, hint: string, work: () => Promise<T>): Promise<T> {
  return work().catch((cause) => {
    if (sqlstateOf(cause) !== "42501") throw cause;
    throw new SodaError("permission_denied", `this role may not ${doing}: ${cause.message}`, { hint, cause });
  });
}
