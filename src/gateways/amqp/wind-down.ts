import { within } from "../../within.js";
import type { Connection } from "./wire/connection.js";
import type { AmqpFault } from "./wire/fault.js";

/** A receiver that has fetched ahead may never settle it all. */
const SETTLING_MS = 2_000;
/** To give back what is on lease and to say goodbye, even with no grace at all. */
const PARTING_MS = 500;

/** Closes a connection once what is under way has its outcome, or the time is up. */
export async function windDown(
  connection: Connection,
  settled: Promise<unknown>,
  graceMs: number,
  fault?: AmqpFault,
): Promise<void> {
  const settlingMs = Math.min(graceMs, SETTLING_MS);
  await within(settlingMs, Promise.race([settled, connection.ended]));
  connection.close(fault);
  await within(Math.max(graceMs - settlingMs, PARTING_MS), connection.ended);
  await within(PARTING_MS, connection.stream.closed);
  connection.stream.destroy();
}
