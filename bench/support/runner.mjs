import { fork } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { execute, scratchDirectory } from "../../test/support/cluster.ts";
import { summarise } from "./statistics.mjs";
import { watchSteal } from "./steal.mjs";

const MAX_STEAL = 0.02;
const MAX_TRIES = 5;

/**
 * A trial is `{ row, who, run, args }`, where `run` is "file.function" under measurements/. It may add
 * `prepare` (run first, in another process), `once`, `directory`, `twoDatabases` and `slow`. Each has
 * a new process and database, except that neighbours with the same `shares` have one between them until one fails.
 * Returns `rows[row][who][figure]`, each figure summarised over the repeats.
 */
export async function runSuite(trials, options) {
  const runs = new Map(trials.map((trial) => [trial, []]));
  const failures = [];
  const place = workplace(options);
  for (let round = 1; round <= options.repeat; round++) {
    // Reversed every other round, so that nobody always follows the same contestant.
    const order = (round % 2 === 1 ? trials : trials.toReversed()).filter(({ once }) => !once || round === 1);
    for (const [i, trial] of order.entries()) {
      const name = `${trial.row}: ${trial.who}`;
      const started = performance.now();
      let outcome;
      let isKept = trial.shares !== undefined && trial.shares === order[i + 1]?.shares;
      try {
        const figures = await undisturbed(place, trial);
        runs.get(trial).push(figures);
        outcome = brief(figures);
      } catch (error) {
        failures.push(`${name} (${error.message})`);
        outcome = `FAILED: ${error.message}`;
        isKept = false;
      }
      if (!isKept) await place.clear();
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

/** A virtual machine that loses a tenth of its time can lose half its rate of round trips, so such a run is made again. */
async function undisturbed(place, trial) {
  for (let tries = 1; ; tries++) {
    const stolen = watchSteal();
    const figures = await place.run(trial);
    const share = stolen();
    if (!(share > MAX_STEAL)) return figures;
    const isKept = tries === MAX_TRIES || trial.slow || trial.shares !== undefined;
    console.error(
      `The hypervisor took ${(100 * share).toFixed()}% of this run, which is ${isKept ? "kept" : "made again"}.`,
    );
    if (isKept) return figures;
    await place.clear();
  }
}

/** A trial's databases and process. They are made on first use, so that a failure is the trial's. */
function workplace({ url, node, cap, scale, minutes }) {
  const database = `soda_bench_${randomBytes(6).toString("hex")}`;
  const databases = [];
  const [near, farLocation] = [database, `${database}_far`].map((name) => ({
    url: Object.assign(new URL(url), { pathname: `/${name}` }).href,
  }));
  let [directory, child] = [];
  return {
    async run(trial) {
      if (!child) {
        for (const name of trial.twoDatabases ? [database, `${database}_far`] : [database]) {
          await execute(url, `create database ${name}`);
          databases.push(name);
        }
        if (trial.directory) directory = await scratchDirectory();
      }
      const location = directory ? { dataDir: `${directory.path}/data` } : near;
      const args = { location, farLocation, cap, scale, minutes, ...trial.args };
      const limitSeconds = trial.slow
        ? 900 * Math.max(scale, 1) + 60 * minutes
        : 90 * Math.max(scale, 1) + 2 * cap;
      if (trial.prepare) {
        child = startChild(node);
        await child.call(trial.prepare, args, limitSeconds);
        await child.end();
        child = undefined;
      }
      child ??= startChild(node);
      return child.call(trial.run, args, limitSeconds);
    },
    async clear() {
      await child?.end();
      for (const name of databases.splice(0)) await execute(url, `drop database ${name} with (force)`);
      await directory?.remove();
      [directory, child] = [];
    },
  };
}

function startChild(execPath) {
  const child = fork(new URL("./child.mjs", import.meta.url), {
    execPath,
    // Without the TypeScript loader, which would count towards memory and import time.
    execArgv: [],
    stdio: ["ignore", 2, 2, "ipc"],
  });
  const exited = once(child, "exit");
  return {
    async call(run, args, limitSeconds) {
      const limit = setTimeout(() => child.kill("SIGKILL"), 1000 * limitSeconds);
      const failed = exited.then(([code, signal]) => {
        throw new Error(
          signal ? `ended by ${signal}; the time limit is ${limitSeconds} s` : `exit code ${code}`,
        );
      });
      child.send({ run, args }, () => {});
      const [figures] = await Promise.race([once(child, "message"), failed]).finally(() =>
        clearTimeout(limit),
      );
      return figures;
    },
    end() {
      if (child.connected) child.disconnect();
      return exited;
    },
  };
}

function brief(figures) {
  return Object.entries(figures)
    .filter(([, value]) => value !== false && !Array.isArray(value))
    .map(([name, value]) => (value === true ? name : `${name} ${Number(Number(value).toPrecision(4))}`))
    .join(", ");
}
