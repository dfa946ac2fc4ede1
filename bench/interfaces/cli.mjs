import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { soda } from "./command.mjs";
import { withOwnKeys } from "./inputs.mjs";
import * as steps from "./steps.mjs";

/** A user's project, with this package installed. */
export function open() {
  const project = mkdtempSync(join(tmpdir(), "soda-bench-"));
  process.once("exit", () => rmSync(project, { recursive: true }));
  mkdirSync(join(project, "node_modules"));
  symlinkSync(fileURLToPath(new URL("../..", import.meta.url)), join(project, "node_modules/pg-soda"));
  return { file: join(project, "branches.mjs") };
}

function writeModule({ file, items }) {
  const code = `import { contract, messageType, service } from "pg-soda";
    export default ${JSON.stringify(items)}.map((name) => service(name, {
      contracts: [contract(name, { initiator: [messageType(name, "json")] })],
      on: { [name]() {} },
    }));`;
  writeFileSync(file, code);
}

const names = (list) => list.map(({ name }) => name);

export const cells = [
  {
    ...steps.backlogStatus,
    all: async (job) => (await soda(job, ["status"])).queues.find(({ name }) => name === "orders").depth,
  },
  {
    ...steps.listing,
    feature: "status, of a catalog",
    all: async (job) => names((await soda(job, ["status"])).queues),
  },
  { ...steps.peeking, all: async (job) => (await soda(job, ["peek", "orders"])).map(({ key }) => key) },
  { ...steps.retrying, all: (job) => soda(job, ["retry", "orders"]) },
  { ...steps.discarding, all: (job) => soda(job, ["discard", "orders"]) },
  {
    ...steps.catalog,
    feature: "deploy",
    size: 20,
    prepare: writeModule,
    all: (job) => soda(job, ["deploy", job.file]),
    async check(job) {
      await steps.allExist(job);
      await job.broker.query("select soda.drop_module('branches')");
    },
  },
  {
    ...steps.catalog,
    feature: "one migrate, with nothing to do",
    perCall: true,
    prepare: steps.fillCatalog,
    all: (job) => soda(job, ["migrate"]),
    check: ({ results }) => assert.equal(results.outcome, "unchanged"),
  },
  {
    ...steps.listing,
    feature: "describe",
    all: async (job) => names((await soda(job, ["describe"])).services),
  },
  {
    feature: "maps: show",
    size: 100,
    inputs: withOwnKeys,
    prepare: async ({ broker, items, round }) =>
      (await broker.map(`paniers-${round}`)).putMany(items.map(({ key, body }) => [key, body])),
    all: (job) => soda(job, ["map", "show", `paniers-${job.round}`, "--limit", String(job.items.length)]),
    check: ({ items, results }) => assert.equal(results.length, items.length),
  },
];
