import { writeFileSync } from "node:fs";
import { startCluster } from "../test/support/cluster.ts";
import { amqp } from "./suites/amqp.mjs";
import { claims } from "./suites/claims.mjs";
import { clutter } from "./suites/clutter.mjs";
import { webConsole } from "./suites/console.mjs";
import { contracts } from "./suites/contracts.mjs";
import { dialogs } from "./suites/dialogs.mjs";
import { embedded } from "./suites/embedded.mjs";
import { grid } from "./suites/grid.mjs";
import { hosted } from "./suites/hosted.mjs";
import { interfaces } from "./suites/interfaces.mjs";
import { peers } from "./suites/peers.mjs";
import { resources } from "./suites/resources.mjs";
import { routes } from "./suites/routes.mjs";
import { soak } from "./suites/soak.mjs";
import { topics } from "./suites/topics.mjs";
import { tsql } from "./suites/tsql.mjs";
import { watching } from "./suites/watching.mjs";
import { web } from "./suites/web.mjs";
import { describeMachine } from "./support/machine.mjs";
import { readCommandLine } from "./support/options.mjs";
import { runSuite } from "./support/runner.mjs";

const { options, plan } = readCommandLine([
  peers,
  dialogs,
  contracts,
  routes,
  topics,
  watching,
  hosted,
  grid,
  web,
  amqp,
  claims,
  webConsole,
  tsql,
  interfaces,
  embedded,
  clutter,
  resources,
  soak,
]);
const settings = { shared_buffers: "1GB", max_wal_size: "4GB", fsync: "on", max_prepared_transactions: 0 };
const cluster = options.url ? undefined : await startCluster({ settings });
const url = options.url ?? cluster.superuserUrl;
const saved = { cap: options.cap, scale: options.scale, suites: {} };

try {
  for (const { suite, trials } of plan) {
    const node = suite.node?.() ?? process.execPath;
    const repeat = options.repeat ?? suite.repeat ?? 3;
    const machine = await describeMachine(node, url);
    const { rows, failures } = await runSuite(trials, { ...options, url, node, repeat });
    saved.suites[suite.name] = { machine, repeat, rows, failures };
    if (options.json) writeFileSync(options.json, `${JSON.stringify(saved, null, 2)}\n`);

    const method = `Median (min-max) of ${repeat}, at scale ${options.scale}.`;
    const failed = failures.map((name) => `**FAILED: ${name}**`);
    const parts = [`## ${suite.name}`, `${machine} ${method}`, ...suite.report(rows, options), ...failed];
    console.log(`\n${parts.filter(Boolean).join("\n\n")}\n`);
    if (failures.length > 0) process.exitCode = 1;
  }
} finally {
  await cluster?.stop();
}
