import { inspect } from "node:util";
import { SodaError } from "../errors.js";
import type { About } from "./about.js";
import { checkCount } from "./count.js";
import { type Duration, toMs } from "./duration.js";
import { checkOptionNames, type OptionNames } from "./options.js";

/** How a service is described and run. */
export interface Settings extends About {
  /** The default is a queue with the service's own name. */
  queue?: string;
  /** The most readers the queue may have at once, counted across all processes. */
  maxReaders?: number;
  /** The most messages that reach the queue's handlers in any period, across all processes. Null removes it. */
  rateLimit?: { messages: number; per: Duration } | null;
  /** Keeps each handled message for this long, for audit and replay. Null stops, and drops what is kept. */
  archive?: Duration | null;
  /** A failing message is tried `attempts` times, with a `delay` that doubles up to `maxDelay`. */
  retry?: { attempts?: number; delay?: Duration; maxDelay?: Duration };
  /** A handler that runs longer has failed. */
  deadline?: Duration;
}

export interface ResolvedSettings {
  readonly queue: string | undefined;
  readonly maxReaders: number | undefined;
  readonly rateLimit: { readonly messages: number; readonly perMs: number } | null | undefined;
  readonly archiveMs: number | null | undefined;
  readonly retry: { readonly attempts: number; readonly delayMs: number; readonly maxDelayMs: number };
  readonly deadlineMs: number;
}

export const DEFAULT_RETRY: ResolvedSettings["retry"] = { attempts: 5, delayMs: 500, maxDelayMs: 3_600_000 };

const RETRY_OPTIONS: OptionNames<Settings["retry"]> = { attempts: true, delay: true, maxDelay: true };
const RATE_OPTIONS: OptionNames<Settings["rateLimit"]> = { messages: true, per: true };

export function settingsOf({
  queue,
  maxReaders,
  rateLimit,
  archive,
  retry = {},
  deadline = "5m",
}: Settings): ResolvedSettings {
  checkOptionNames("retry", retry, RETRY_OPTIONS);
  checkOptionNames("rateLimit", rateLimit, RATE_OPTIONS);
  const {
    attempts = DEFAULT_RETRY.attempts,
    delay = DEFAULT_RETRY.delayMs,
    maxDelay = DEFAULT_RETRY.maxDelayMs,
  } = retry;
  checkCount(attempts, "retry.attempts");
  if (maxReaders !== undefined) checkWhole(maxReaders, "maxReaders");
  // To the kernel, a limit of no number is no limit.
  if (rateLimit) checkWhole(rateLimit.messages, "rateLimit.messages");
  const deadlineMs = toMs(deadline, "deadline");
  if (deadlineMs === 0) {
    throw new SodaError("invalid_argument", "deadline is 0, so every handler would fail", {
      hint: 'Give the longest that one may run, such as "1h".',
    });
  }
  return {
    queue,
    maxReaders,
    rateLimit: rateLimit && {
      messages: rateLimit.messages,
      perMs: Math.ceil(toMs(rateLimit.per, "rateLimit.per")),
    },
    archiveMs:
      archive === undefined || archive === null ? archive : Math.ceil(toMs(archive, "archive")) || null,
    retry: { attempts, delayMs: toMs(delay, "retry.delay"), maxDelayMs: toMs(maxDelay, "retry.maxDelay") },
    // Node's timers hold 31 bits of milliseconds.
    deadlineMs: Math.min(deadlineMs, 2 ** 31 - 1),
  };
}

/** Its range is the kernel's to check. */
function checkWhole(value: number, what: string): void {
  if (!Number.isInteger(value))
    throw new SodaError("invalid_argument", `${what} is ${inspect(value)}`, { hint: "Use a whole number." });
}
