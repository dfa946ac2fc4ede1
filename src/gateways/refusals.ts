import { ProblemError } from "../definitions/problem.js";
import { type ErrorCode, SodaError } from "../errors.js";

/** The kernel's refusals that are about what the caller asked for, and so may be passed on. */
const STATUS: Partial<Record<ErrorCode, number>> = {
  invalid_argument: 400,
  invalid_body: 400,
  invalid_properties: 400,
  invalid_topic: 400,
  unknown_contract: 400,
  unknown_message_type: 400,
  type_not_in_contract: 400,
  wrong_side: 400,
  unknown_service: 404,
  unknown_dialog: 404,
  dialog_closed: 409,
  out_of_turn: 409,
  shared_queue: 409,
  too_many_subscribers: 409,
  body_too_large: 413,
  queue_disabled: 503,
};

export function passedOn(error: unknown): unknown {
  if (!(error instanceof SodaError)) return error;
  const status = STATUS[error.code];
  return status ? new ProblemError(status, error.message, { code: error.code }) : error;
}

export function notFound(detail: string): ProblemError {
  return new ProblemError(404, detail, { code: "not_found" });
}

export function forbidden(detail: string): ProblemError {
  return new ProblemError(403, detail, { code: "permission_denied" });
}
