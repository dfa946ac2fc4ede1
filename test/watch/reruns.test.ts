import { expect, onTestFinished, test, vi } from "vitest";
import { Reruns } from "../../dist/watch/reruns.js";
import { Trouble } from "../../dist/watch/trouble.js";
import { range } from "../support/definitions.js";
import { eventually } from "../support/lab.js";

test("a value whose query meets a lock holds up no other of its batch, and runs once the lock is gone", async () => {
  const reruns = new Reruns(new Trouble(() => {}));
  onTestFinished(() => reruns.close());
  const timeout = Object.assign(new Error("lock timeout"), { code: "55P03", severity: "ERROR" });
  const [group, waiting] = [{}, new Set(range(12))];
  let locked: number | undefined = 7;
  async function runAll(batch: { value: number }[]) {
    if (batch.some(({ value }) => value === locked)) throw timeout;
    for (const { value } of batch) waiting.delete(value);
  }
  for (const rerun of range(12).map((value) => ({ value, group, runAll, fail() {} }))) reruns.request(rerun);
  await eventually(() => [...waiting]).toEqual([7]);
  locked = undefined;
  await eventually(() => [...waiting]).toEqual([]);
});

test("a backlog goes in large batches, even where a batch of one is slow", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const [reruns, group, sizes] = [new Reruns(new Trouble(() => {})), {}, []];
  function runAll(batch: unknown[]) {
    sizes.push(batch.length);
    return new Promise((resolve) => setTimeout(resolve, 15));
  }
  for (const _ of range(1000)) reruns.request({ group, runAll, fail() {} });
  await vi.runAllTimersAsync();
  expect(sizes.reduce((a, b) => a + b)).toBe(1000);
  expect(sizes.length).toBeLessThan(100);
});
