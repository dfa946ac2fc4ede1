import { setTimeout as sleep } from "node:timers/promises";
import type { Pool } from "../database/pool.js";
import { type Duration, toMs } from "../definitions/duration.js";
import { SodaError } from "../errors.js";

export interface FlushOptions {
  /** The default is 30 s. */
  timeout?: Duration | undefined;
  /** Takes a forwarder's word for delivery, and does not wait for the far side to collect. */
  forwarded?: boolean | undefined;
}

export interface Flushed {
  /** How many messages that other databases have rejected are in `soda.discarded_messages`. */
  readonly rejected: number;
}

const UNDELIVERED =
  "select since::text, last_id::text, service, rejected::text from soda.undelivered($1, $2, $3)";
const WHY =
  "select transmission_status from soda.transmission_queue where to_service_name = $1 and wait_reason <> 'queue_disabled' limit 1";

/** Waits until what was committed before the call has been stored at its destination, or rejected there. */
export async function flush(
  pool: Pool,
  { timeout = "30s", forwarded = false }: FlushOptions,
): Promise<Flushed> {
  const timeoutMs = toMs(timeout, "timeout");
  const deadline = performance.now() + timeoutMs;
  let bound: unknown[] = [null, null];
  let waiting: string | null;
  for (let pauseMs = 4; ; pauseMs = Math.min(pauseMs * 1.5, 50)) {
    const [{ since, last_id, service, rejected }] = (await pool.query(UNDELIVERED, [...bound, forwarded]))
      .rows;
    waiting = service;
    if (waiting === null) return { rejected: Number(rejected) };
    if (performance.now() >= deadline) break;
    bound = [since, last_id];
    await sleep(pauseMs);
  }
  const why =
    (await pool.query(WHY, [waiting])).rows[0]?.transmission_status ?? "They are still on their way.";
  throw new SodaError("flush_timeout", `some messages were not delivered within ${timeoutMs} ms. ${why}`, {
    hint: 'They are stored, and go when they can, so do not send them again. "soda status" has every reason.',
  });
}
