import { fileURLToPath } from "node:url";
import { defineConfig, type TestProjectInlineConfiguration } from "vitest/config";
import type { Reporter } from "vitest/node";
import { findProton, HOW_TO_GET_PROTON, HOW_TO_GET_RABBITMQ, hasRabbitMq } from "./test/amqp/peers.js";
import { findChromium, HOW_TO_GET_CHROMIUM } from "./test/console/chromium.js";
import { findPgBouncer, HOW_TO_GET_PGBOUNCER } from "./test/faults/support/pgbouncer.js";
import { findRedis, HOW_TO_GET_REDIS } from "./test/grid/redis.js";
import { findPostgres, HOW_TO_GET_POSTGRES } from "./test/support/cluster.js";

const ALL = ["test/**/*.test.ts"];
const UNIT = [
  "test/{definitions,testing,validation,types,embedded,package}/**/*.test.ts",
  "test/tsql/check.test.ts",
  "test/runtime/duty.test.ts",
  "test/grid/claims-paths.test.ts",
];
const NEED_TWO_SESSIONS = ["test/**/*.pg.test.ts"];
const NEED_PGBOUNCER = ["test/faults/pgbouncer.pg.test.ts"];

const inCi = Boolean(process.env.CI);
const hasPostgres = findPostgres() !== undefined;
if (!hasPostgres) {
  if (inCi) throw new Error(`CI must test on PostgreSQL, and none was found. ${HOW_TO_GET_POSTGRES}`);
  console.warn(`Skipping the "postgres" project and every *.pg.test.ts file. ${HOW_TO_GET_POSTGRES}`);
}
const hasPgBouncer = findPgBouncer() !== undefined;
if (!hasPgBouncer) {
  if (inCi) throw new Error(`CI must test through PgBouncer, and none was found. ${HOW_TO_GET_PGBOUNCER}`);
  console.warn(`Skipping ${NEED_PGBOUNCER}. ${HOW_TO_GET_PGBOUNCER}`);
}

const WITHOUT_REDIS = findRedis() ? [] : ["test/grid/{redis,cluster,copies}.pg.test.ts"];
if (WITHOUT_REDIS.length > 0) {
  if (inCi) throw new Error(`CI must test on Redis, and none was found. ${HOW_TO_GET_REDIS}`);
  console.warn(`Skipping ${WITHOUT_REDIS}. ${HOW_TO_GET_REDIS}`);
}

const WITHOUT_PEERS = [
  { file: "test/amqp/proton.pg.test.ts", found: findProton(), advice: HOW_TO_GET_PROTON },
  { file: "test/amqp/rabbitmq.pg.test.ts", found: hasRabbitMq(), advice: HOW_TO_GET_RABBITMQ },
  { file: "test/console/browser.pg.test.ts", found: findChromium(), advice: HOW_TO_GET_CHROMIUM },
].flatMap(({ file, found, advice }) => {
  if (found) return [];
  if (inCi) throw new Error(`CI must run ${file}. ${advice}`);
  console.warn(`Skipping ${file}. ${advice}`);
  return file;
});

const BASELINE_WASM = fileURLToPath(new URL("test/support/baseline-wasm.cjs", import.meta.url));
/** For a project's workers, and for the processes that its tests start. */
const SHORT_LIVED_ENGINES = {
  execArgv: ["--require", BASELINE_WASM],
  env: { NODE_OPTIONS: `--require ${JSON.stringify(BASELINE_WASM)}` },
};

function project(name: string, include: string[], exclude: string[]): TestProjectInlineConfiguration {
  return {
    test: {
      name,
      include,
      exclude: [...exclude, ...WITHOUT_REDIS, ...WITHOUT_PEERS],
      globalSetup: "test/support/global-setup.ts",
      testTimeout: 60_000,
      hookTimeout: 60_000,
      ...(name !== "postgres" && SHORT_LIVED_ENGINES),
      // Node runs the build untransformed, as it will for users.
      server: { deps: { external: [/\/dist\/.*\.js$/] } },
    },
  };
}

const failOnSkipped: Reporter = {
  onTestRunEnd(modules) {
    for (const test of modules.flatMap((module) => [...module.children.allTests("skipped")])) {
      console.error(`CI allows no skipped test: [${test.project.name}] ${test.fullName}`);
      process.exitCode = 1;
    }
  },
};

export default defineConfig({
  test: {
    // More than the cores, since many tests spend their time waiting for a timeout or a lease.
    maxWorkers: 4,
    reporters: inCi ? ["default", failOnSkipped] : ["default"],
    projects: [
      project("unit", UNIT, []),
      ...(hasPostgres ? [project("postgres", ALL, hasPgBouncer ? UNIT : [...UNIT, ...NEED_PGBOUNCER])] : []),
      project("embedded", ALL, [...UNIT, ...NEED_TWO_SESSIONS]),
    ],
  },
});
