import type { Session } from "../database/session.js";
import { verdictOf } from "../definitions/verdicts.js";
import type { Supervisor } from "./supervisor.js";

/**
 * What a thrown error means for its message. `permanent`: no retry would cure it. `postponed`: the
 * handler chose a later time. `excused`: it is not the message's fault. The last two cost no attempt.
 */
export class Failure {
  constructor(
    readonly error: unknown,
    readonly kind: "failed" | "permanent" | "postponed" | "excused",
    readonly delayMs?: number,
  ) {}

  static of(error: unknown, session: Session, supervisor: Supervisor, transient = false): Failure {
    if (error instanceof Failure) return error;
    const verdict = verdictOf(error);
    if (verdict === "permanent") return new Failure(error, verdict);
    if (verdict) return new Failure(error, "postponed", verdict.retryAfterMs);
    const excused = transient || session.failure?.transient || error === supervisor.shutdown;
    return new Failure(error ?? String(error), excused ? "excused" : "failed");
  }
}
