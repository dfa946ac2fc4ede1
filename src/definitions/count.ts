import { inspect } from "node:util";
import { SodaError } from "../errors.js";

/** Refuses a setting that is given but is not a whole number from 1 to 10,000. */
export function checkCount(value: number | undefined, what: string): void {
  if (value === undefined || (Number.isInteger(value) && value >= 1 && value <= 10_000)) return;
  throw new SodaError("invalid_argument", `${what} is ${inspect(value)}`, {
    hint: "Use a whole number from 1 to 10000.",
  });
}
