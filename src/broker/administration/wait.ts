import type { HeldGroup, HoldReason } from "./holds.js";
import type { TransmissionReason } from "./links.js";
import type { Tally } from "./tally.js";

/** A message that has waited this long for a reader that exists, or on a link that works, is worth a mention. */
export const BACKLOG_MS = 60_000;

export type WaitReason =
  | HoldReason
  | TransmissionReason
  | "queue_disabled"
  | "no_readers"
  | "activation_off"
  | "procedure_failed"
  | "procedure_not_receiving"
  | "module_failed"
  | "awaiting_receiver"
  | "bridge_paused"
  | "bridge_stalled"
  | "rate_limited"
  | "backlog"
  | "locked"
  | "long_transaction"
  | "schedule_broken"
  | "unchecked"
  | "timers_due"
  | "kept_for_peer"
  | "unwatched"
  | "polled"
  | "sequence_waiting"
  | "sequence_fault"
  | "unwritten"
  | "row_refused"
  | "unrelayed"
  | "half_closed"
  | "type_skipped"
  | "subscription_suspended"
  | "no_listener"
  | "discarded";

/** Something that waits: why, and what to do about it. */
export interface Wait extends Tally {
  /** Stable: match on this, never on the text. */
  readonly reason: WaitReason;
  readonly summary: string;
  readonly fix: string;
  /** A few of the groups, where it is groups that are held. */
  readonly groups?: HeldGroup[];
  /** The id of the link, where the wait is one link's. */
  readonly link?: number;
}

export const SERVE = "Start a host: soda serve";

/** The fixes for what holds all of a database's traffic with others. */
export const RECONNECT = {
  restored_copy:
    "If it replaces the original: soda identity keep. If the original lives on: soda identity new",
  broker_disabled: "select soda.alter_broker(enabled => true)",
};

export function wait(reason: WaitReason, tally: Tally, summary: string, fix: string): Wait {
  const { queue, service, count, oldestMs } = tally;
  return { reason, queue, service, count, oldestMs, summary, fix };
}
