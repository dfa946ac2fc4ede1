import { inspect } from "node:util";
import { SodaError } from "../errors.js";

const UNIT_MS = { ms: 1, s: 1_000, m: 60_000, h: 3_600_000, d: 86_400_000 } as const;
type Unit = keyof typeof UNIT_MS;

/** Milliseconds, or a number with a unit: `"250ms"`, `"30s"`, `"1.5h"`. */
export type Duration = number | `${number}${Unit}`;

/** `what` names the setting in the error, such as "timeout". */
export function toMs(duration: Duration, what: string): number {
  const ms = typeof duration === "string" ? parse(duration) : duration;
  if (Number.isFinite(ms) && ms >= 0) return ms;
  throw new SodaError("invalid_argument", `${what} is not a valid duration: ${inspect(duration)}`, {
    hint: 'Give zero or more milliseconds as a number, or a number with a unit: "250ms", "30s", "5m", "2h", "1d".',
  });
}

function parse(text: string): number {
  const [, amount, unit] = /^([\d.e+-]+)(ms|s|m|h|d)$/.exec(text) ?? [];
  // Fifteen digits drop the binary noise: 1.1 * 3600000 is 3960000.0000000005.
  return Number((Number(amount) * UNIT_MS[unit as Unit]).toPrecision(15));
}
