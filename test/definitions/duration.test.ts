import { expect, test } from "vitest";
import { type Duration, toMs } from "../../dist/definitions/duration.js";

test.each<[Duration, number]>([
  [0, 0],
  [1500, 1500],
  ["250ms", 250],
  ["30s", 30_000],
  ["5m", 300_000],
  ["1.1h", 3_960_000],
  ["2d", 172_800_000],
  ["1e3ms", 1000],
])("%s is %d ms", (duration, ms) => {
  expect(toMs(duration, "timeout")).toBe(ms);
});

test.each([-1, NaN, Infinity, "-1s", "1e999s", "30", "s", "", "1w", "1.2.3s", "30 seconds", null, undefined])(
  "%s is refused, naming the setting",
  (duration) => {
    expect(() => toMs(duration as Duration, "lifetime")).toThrow(
      expect.objectContaining({ code: "invalid_argument", message: expect.stringContaining("lifetime") }),
    );
  },
);
