import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { emptyDirectory, ROOT, soda } from "../cli/soda.js";

// These reach no database, so they run once and not on each engine.

test("help and version", async () => {
  const { version } = JSON.parse(await readFile(join(ROOT, "package.json"), "utf8"));
  expect(await soda(["--version"])).toEqual({ code: 0, stdout: `${version}\n`, stderr: "" });
  expect(await soda(["retry", "--help"])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/--url.*Examples:/s),
  });
});

test.each([
  [[], "name a command"],
  [["stat"], "Did you mean status?"],
  [["peek", "q", "--limit", "1.5"], "whole number"],
  [["retry", "--key", "k"], "--key needs a queue"],
  [["discard", "q", "--all"], "more than one way"],
  [["status", "--url", "a", "--data-dir", "b"], "cannot be used with"],
  [["migrate", "--data-dir", "postgres://me:hunter2@127.0.0.1/db"], "postgres://me:***@127.0.0.1"],
])("%j is wrong usage", async (args, message) => {
  const result = await soda(args, { cwd: await emptyDirectory() });
  expect(result).toEqual({ code: 2, stdout: "", stderr: expect.stringContaining(message) });
});

test("an error has a hint and a code, and no stack or password", async () => {
  const url = `postgres://me:hunter2@/db?host=${await emptyDirectory()}`;
  const { code, stdout, stderr } = await soda(["status", "--json"], { env: { DATABASE_URL: url } });
  expect(code).toBe(1);
  expect(stderr).toMatch(/^soda: cannot connect .*\n {2}hint: .*\n {2}code: database_unreachable\n$/);
  expect(JSON.parse(stdout).error.code).toBe("database_unreachable");
  expect(stdout + stderr).not.toContain("hunter2");
});

test.each(["status", "peek q", "retry", "discard --all"])("%s creates no data directory", async (line) => {
  const cwd = await emptyDirectory();
  expect(await soda(line.split(" "), { cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("no_database"),
  });
  expect(await readdir(cwd)).toEqual([]);
});
