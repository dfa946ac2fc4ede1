import { afterAll, beforeAll } from "vitest";
import { createTestBroker, type TestBroker } from "../../dist/testing/index.js";

/** One test broker for a file. */
export function useTestBroker(): () => TestBroker {
  let broker: TestBroker;
  beforeAll(async () => {
    broker = await createTestBroker();
  });
  afterAll(() => broker?.close());
  return () => broker;
}
