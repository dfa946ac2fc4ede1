// None of these has a `cause`, since the client's errors carry their command, which may be the one with the password.
import { describeError, SodaError } from "../../errors.js";
import { NoBackup } from "./lane.js";

/** Replies that say "not here" or "not now". */
const PASSING =
  /^(MOVED|ASK|TRYAGAIN|CLUSTERDOWN|LOADING|MASTERDOWN|NOREPLICAS|NOSCRIPT|READONLY|BUSY) |-READONLY /;

/** Whether the server has answered, and would answer the same again. */
export function isLastWord({ name, message }: Error): boolean {
  return name === "ReplyError" && !PASSING.test(message);
}

export function refusal(shown: string, { message }: Error): SodaError {
  if (message.startsWith("DROPPED"))
    return new SodaError("unknown_object", "the map has been dropped", {
      hint: "Open it again, for a new one.",
    });
  return new SodaError("store_unavailable", `Redis at ${shown} refused: ${message}`, {
    hint: "Nothing was changed. Remove the cause, and try again.",
  });
}

export function unconfirmed(shown: string, error: unknown): SodaError {
  const cure =
    error instanceof NoBackup
      ? "Bring the replica back, or do without: select soda.alter_map(name, backups => 0)."
      : "Check that Redis is up.";
  return new SodaError(
    "write_unconfirmed",
    `Redis at ${shown} did not confirm a write: ${describeError(error)}`,
    {
      hint: `It may or may not last: read before you repeat an update. ${cure}`,
    },
  );
}

export function unreachable(shown: string, error: unknown): SodaError {
  return new SodaError("store_unavailable", `cannot use Redis at ${shown}: ${describeError(error)}`, {
    hint: "Check that it is up, the URL's credentials, and whether it speaks TLS (rediss:) or not (redis:). If it has moved: select soda.alter_map(name, redis => url).",
  });
}
