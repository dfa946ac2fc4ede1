import { z } from "zod";
import { contract, messageType } from "../../dist/index.js";

export const Step = messageType("Step", z.object({ n: z.number() }));
export const Done = messageType("Done", z.object({ n: z.number() }));
export const Steps = contract("Steps", { initiator: [Step], target: [Done] });

/** Bodies 0 to count - 1, on the keys that `keyOf` gives. */
export function steps(count: number, keyOf: (n: number) => string | undefined = () => "k") {
  return Array.from({ length: count }, (_, n) => ({ key: keyOf(n), body: { n } }));
}

export function range(count: number): number[] {
  return Array.from({ length: count }, (_, n) => n);
}

export const QUICK_RETRY = { attempts: 3, delay: 5 };
