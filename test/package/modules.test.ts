import { execFile } from "node:child_process";
import { readdir } from "node:fs/promises";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { PREAMBLE, project, soda } from "../cli/soda.js";

// In a process of its own, because the test runner has its own way to load modules.
const LOAD = `import { loadFile } from "./node_modules/pg-soda/dist/modules/load.js";
console.log((await loadFile(process.argv[2])).map(({ name }) => name).join(", "));`;

test.each([
  [
    "named.ts",
    `\uFEFF${PREAMBLE}export const a = idle("a"), b = [idle("b"), a];`.replaceAll("\n", "\r\n"),
    "a, b",
  ],
  ["default.ts", `${PREAMBLE}export default idle("a");`, "a"],
  ["default.mts", `${PREAMBLE}export default await idle("a");`, "a"],
  ["array.mjs", `${PREAMBLE}export default [idle("a"), idle("b")];`, "a, b"],
  ["common.cjs", 'module.exports = require("pg-soda").service("a", { on: {} });', "a"],
])("the services of %s are found", async (file, source, names) => {
  const cwd = await project({ [file]: source, "load.mjs": LOAD });
  const { stdout } = await promisify(execFile)(process.execPath, ["load.mjs", file], { cwd });
  expect(stdout).toBe(`${names}\n`);
});

test.each([
  ["missing", undefined, /no such file/],
  ["broken", "export const x: = 1;", /module\.ts:1:\d+/],
  ["throwing", 'interface A {}\nthrow new Error("no config");', /no config\n +at .*module\.ts:2:/],
  ["misdefined", `${PREAMBLE}service("a", { contracts, on: {} });`, /no handler.*hint: Add it to on/s],
  ["awaiting in CommonJS", "await 1; export {};", /\.mts/],
  ["UTF-16", Buffer.from(`\uFEFF${PREAMBLE}`, "utf16le"), /UTF-16/],
  ["without services", "export const x = 1;", /exports no services/],
  [
    "ambiguous",
    `${PREAMBLE}export default [idle("a"), idle("a")];`,
    /two services with handlers are named "a"/,
  ],
])("a module that is %s is refused before any database is made", async (_, source, message) => {
  const cwd = await project(source === undefined ? {} : { "module.ts": source });
  expect(await soda(["serve", "module.ts"], { cwd })).toEqual({
    code: 1,
    stdout: "",
    stderr: expect.stringMatching(message),
  });
  expect(await readdir(cwd)).not.toContain(".soda");
});
