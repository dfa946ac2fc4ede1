/**
 * How much an uncaught error stops, as in SQL Server: nothing (RAISERROR), its statement, its procedure,
 * the batch (THROW), or the batch and its transaction.
 */
export type Reach = "nothing" | "statement" | "scope" | "batch" | "transaction";

/** SQL Server's number for a statement or option that an edition lacks. */
export const UNSUPPORTED = 40517;

/** From this severity SQL Server closes the connection, which scripts use to stop themselves. */
export const FATAL_SEVERITY = 20;

/** An error as a script sees it. */
export class TsqlError extends Error {
  override readonly name = "TsqlError";
  severity = 16;
  state = 1;
  line: number | undefined;
  procedure: string | undefined;
  hint: string | undefined;

  constructor(
    readonly number: number,
    message: string,
    readonly reach: Reach = "statement",
  ) {
    super(message);
  }

  /** A copy, since a refusal belongs to a parsed statement that other sessions share. */
  reaching(reach: Reach): TsqlError {
    return Object.assign(new TsqlError(this.number, this.message), this, { reach });
  }
}

/** What SQL Server would run, and Soda cannot run with the same meaning. */
export function unsupported(what: string, instead: string): TsqlError {
  return Object.assign(new TsqlError(UNSUPPORTED, `${what} is not supported.`, "scope"), { hint: instead });
}

/** What SQL Server would not compile either. */
export function invalid(number: number, message: string): TsqlError {
  return new TsqlError(number, message, "scope");
}
