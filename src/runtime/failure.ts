/**
 * What a thrown error means for its message. `permanent`: no retry would cure it. `excused`: it is
 * not the message's fault, and costs no attempt.
 */
export class Failure {
  constructor(
    readonly error: unknown,
    readonly kind: "failed" | "permanent" | "excused",
  ) {}
}
