import type { Problem } from "../../definitions/problem.js";
import type { Log } from "../../log.js";
import { toProblem } from "../../runtime/problems.js";
import { passedOn } from "../refusals.js";
import { AmqpFault, forced } from "./wire/fault.js";

const CONDITIONS: Record<number, string> = {
  400: "amqp:invalid-field",
  401: "amqp:unauthorized-access",
  403: "amqp:unauthorized-access",
  404: "amqp:not-found",
  409: "amqp:precondition-failed",
  413: "amqp:link:message-size-exceeded",
  422: "amqp:invalid-field",
};

/** What the other side may know of an error, which is what a caller over HTTP would. */
export function faultOf(error: unknown, doing: string, log: Log): AmqpFault {
  return error instanceof AmqpFault ? error : fromProblem(toProblem(passedOn(error), doing, log));
}

function fromProblem({ status, detail, code }: Problem): AmqpFault {
  const condition = CONDITIONS[status];
  if (condition) return new AmqpFault(condition, detail, code);
  if (code === "queue_disabled" || code === "unavailable") return new AmqpFault(UNAVAILABLE, detail, code);
  return forced(detail.replace("Idempotency-Key", "message-id"));
}

const UNAVAILABLE = "amqp:link:detach-forced";

/** It may pass, and so says nothing about the message that met it. */
export function isPassing({ condition }: AmqpFault): boolean {
  return condition.endsWith("forced");
}

/** It is about where a message was sent, or by whom. */
export function isAboutAddress({ condition }: AmqpFault): boolean {
  return condition === CONDITIONS[403] || condition === CONDITIONS[404];
}
