import { fork } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { execute, scratchDirectory } from "../../test/support/cluster.ts";
import { summarise } from "./statistics.mjs";

/**
 * A trial is `{ row, who, run, args }`, where `run` is "file.function" under measurements/. It may add
 * `prepare` (run first, in another process), `once`, `directory`, `twoDatabases` and `slow`.
 * Returns `rows[row][who][figure]`, each figure summarised over the repeats.
 */
export async function runSuite(trials, options) {
  const runs = new Map(trials.map((trial) => [trial, []]));
  const failures = [];
  for (let round = 1; round <= options.repeat; round++) {
    // Reversed every other round, so that nobody always follows the same contestant.
    for (const trial of round % 2 === 1 ? trials : trials.toReversed()) {
      if (trial.once && round > 1) continue;
      const name = `${trial.row}: ${trial.who}`;
      const started = performance.now();
      let outcome;
      try {
        const figures = await runTrial(trial, options);
        runs.get(trial).push(figures);
        outcome = brief(figures);
      } catch (error) {
        failures.push(`${name} (${error.message})`);
        outcome = `FAILED: ${error.message}`;
      }
      const seconds = ((performance.now() - started) / 1000).toFixed(1);
      console.error(`[${round}/${options.repeat}] ${name}: ${outcome} (${seconds} s)`);
    }
  }
  const rows = {};
  for (const [{ row, who }, figures] of runs) {
    if (figures.length > 0) rows[row] = { ...rows[row], [who]: summarise(figures) };
  }
  return { rows, failures };
}

async function runTrial(trial, { url, node, cap, scale, minutes }) {
  const database = `soda_bench_${randomBytes(6).toString("hex")}`;
  const databases = trial.twoDatabases ? [database, `${database}_far`] : [database];
  const [near, farLocation] = databases.map((name) => ({
    url: Object.assign(new URL(url), { pathname: `/${name}` }).href,
  }));
  const directory = trial.directory ? await scratchDirectory() : undefined;
  const location = directory ? { dataDir: `${directory.path}/data` } : near;
  const args = { location, farLocation, cap, scale, minutes, ...trial.args };
  const limitSeconds = trial.slow
    ? 900 * Math.max(scale, 1) + 60 * minutes
    : 90 * Math.max(scale, 1) + 2 * cap;
  for (const name of databases) await execute(url, `create database ${name}`);
  try {
    if (trial.prepare) await inProcess(node, trial.prepare, args, limitSeconds);
    return await inProcess(node, trial.run, args, limitSeconds);
  } finally {
    for (const name of databases) await execute(url, `drop database ${name} with (force)`);
    await directory?.remove();
  }
}

async function inProcess(execPath, run, args, limitSeconds) {
  const child = fork(new URL("./child.mjs", import.meta.url), {
    execPath,
    // Without the TypeScript loader, which would count towards memory and import time.
    execArgv: [],
    stdio: ["ignore", 2, 2, "ipc"],
    timeout: Math.ceil(limitSeconds * 1000),
    killSignal: "SIGKILL",
  });
  let figures;
  child.once("message", (message) => {
    figures = message;
  });
  child.send({ run, args });
  const [code, signal] = await once(child, "close");
  if (signal) throw new Error(`ended by ${signal}; the time limit is ${limitSeconds} s`);
  if (code !== 0 || !figures) throw new Error(`exit code ${code}`);
  return figures;
}

function brief(figures) {
  return Object.entries(figures)
    .filter(([, value]) => value !== false && !Array.isArray(value))
    .map(([name, value]) => (value === true ? name : `${name} ${Number(Number(value).toPrecision(4))}`))
    .join(", ");
}
