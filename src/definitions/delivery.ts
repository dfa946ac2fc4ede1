import { checkCount } from "./count.js";

const MODES = ["exactly-once", "at-least-once", "at-most-once"] as const;

export type Delivery = (typeof MODES)[number];

export const DEFAULT_BUFFER = 10_000;

export interface DeliverySettings {
  /** Undefined if the definition has no handlers and does not say, which leaves the stored mode as it is. */
  readonly delivery: Delivery | undefined;
  readonly concurrency: number;
  readonly buffer: number;
}

/** `transactional` names a part of the definition that needs a handler's transaction, if it has one. */
export function deliveryOf(
  given: Partial<DeliverySettings>,
  hasHandlers: boolean,
  transactional: string | undefined,
  refuse: (problem: string, hint: string) => void,
): DeliverySettings {
  const { delivery, concurrency = 32, buffer = DEFAULT_BUFFER } = given;
  checkCount(concurrency, "concurrency");
  checkCount(buffer, "buffer");
  if (delivery !== undefined && !MODES.includes(delivery))
    refuse(`has the delivery mode "${delivery}"`, `Choose one of ${MODES.join(", ")}.`);
  if (given.concurrency !== undefined && delivery !== "at-least-once")
    refuse("has a concurrency, which only at-least-once delivery has", "Bound its handlers with maxReaders.");
  if (given.buffer !== undefined && delivery !== "at-most-once")
    refuse(
      "has a buffer, which only at-most-once delivery has",
      "Leave it out: its messages wait in its queue.",
    );
  if (isLoose({ delivery }) && transactional)
    refuse(
      `is ${delivery}, so it cannot have ${transactional}`,
      "Its handlers hold no transaction: give it plain functions in on.",
    );
  return { delivery: delivery ?? (hasHandlers ? "exactly-once" : undefined), concurrency, buffer };
}

/** Whether its handlers run outside any transaction. */
export function isLoose({ delivery }: Pick<DeliverySettings, "delivery">): boolean {
  return delivery === "at-least-once" || delivery === "at-most-once";
}
