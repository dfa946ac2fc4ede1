import { isUtf8 } from "node:buffer";
import { readFile } from "node:fs/promises";
import { createRequire, Module } from "node:module";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { describeError, SodaError } from "../errors.js";
import type { Service } from "../index.js";
import * as soda from "../index.js";
import { CommandError } from "./failure.js";

/** The services that a module exports: by name or as its default, alone or in arrays. */
export async function loadServices(path: string): Promise<Service[]> {
  const exports = await load(path);
  // A CommonJS module's exports arrive inside its default.
  const candidates = [exports, Object(exports.default)].flatMap((holder) => Object.values(holder).flat(2));
  const services = [...new Set(candidates.filter(isService))];
  if (services.length === 0) {
    const hint = 'Export what service() returns: export const ledger = service("ledger", { ... }).';
    throw new CommandError("bad_module", `${path} exports no services`, hint);
  }
  const twin = services.find(({ name }, i) => services.findIndex((other) => other.name === name) < i);
  if (twin) {
    throw new CommandError("bad_module", `${path} exports two services named "${twin.name}"`, "Rename one.");
  }
  return services;
}

async function load(path: string): Promise<Record<string, unknown>> {
  const refusal = (reason: string, hint: string, cause?: unknown) =>
    new CommandError("bad_module", `cannot load ${path}: ${reason}`, hint, cause);

  const source = await readFile(path).catch((error) => {
    throw refusal(describeError(error), "Give the path of a TypeScript or JavaScript file.");
  });
  if (!isUtf8(source) || source.includes(0)) {
    throw refusal("it is not UTF-8 text", "Save it as UTF-8, not as UTF-16 or in a Windows code page.");
  }
  await enableTypeScript();
  try {
    return await import(pathToFileURL(resolve(path)).href);
  } catch (error) {
    const reason = describeError(error).replace(/\s*\n\s*/g, " ");
    throw refusal(reason, hintFor(error), error);
  }
}

async function enableTypeScript(): Promise<void> {
  (await import("tsx/esm/api")).register();
  // A project with no "type": "module" has its files loaded as CommonJS.
  (await import("tsx/cjs/api")).register();
  // There tsx would compile a second copy of this package, whose SodaError no error is an instance of.
  const require = createRequire(import.meta.url);
  const index = require.resolve("../index.js");
  require.cache[index] = Object.assign(new Module(index), { exports: soda, loaded: true });
}

function hintFor(error: unknown): string {
  if (error instanceof SodaError) return error.hint;
  if (!describeError(error).includes("Top-level await")) return "Fix the module, and start it again.";
  return 'Make it an ES module: name it .mts or .mjs, or add "type": "module" to package.json.';
}

/** By its shape, because the module may use another copy of this package. */
function isService(value: unknown): value is Service {
  const { name, incoming } = Object(value);
  return typeof name === "string" && incoming instanceof Map;
}
