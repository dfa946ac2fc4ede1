import { expect, onTestFinished, test, vi } from "vitest";
import { Duty } from "../../dist/runtime/duty.js";

test("an overdue run is set for now, and not for a time that Node would warn of", async () => {
  const setTimer = vi.spyOn(globalThis, "setTimeout");
  onTestFinished(() => setTimer.mockRestore());
  const duty = new Duty(async () => -4);
  duty.start();
  await duty.runNow();
  await duty.stop();
  expect(new Set(setTimer.mock.calls.map(([, ms]) => ms))).toEqual(new Set([0]));
});
