import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";

test("the compiler accepts right programs, and refuses each marked mistake", () => {
  const { status, stdout } = spawnSync("npx", ["tsc", "-p", "test/types"], { encoding: "utf8" });
  expect(stdout).toBe("");
  expect(status).toBe(0);
});
