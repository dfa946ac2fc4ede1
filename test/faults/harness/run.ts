import { mkdtemp, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Broker, connect } from "../../../dist/index.js";
import { check, type Violation } from "./checker.js";
import { ambush, FAULTS, type FaultName, PRODUCER } from "./faults.js";
import type { History } from "./history.js";
import { Observer } from "./observer.js";
import { Producers } from "./producers.js";
import { Random } from "./random.js";
import { Servers } from "./servers.js";
import { EFFECTS_TABLE, services } from "./services.mjs";
import { Workers } from "./workers.js";

const WORKERS = 3;
/** Varies where in a transaction a fault strikes. */
const MAX_SKIPPED = 20;

export interface RunOptions {
  /** At least this many are acknowledged, replies included. */
  readonly messages: number;
  readonly faults: number;
  /** Fixes the faults and each producer's choices, but not how the processes interleave. */
  readonly seed: number;
  /** SQL that breaks the scratch database on purpose. */
  readonly sabotage?: string;
  readonly onProgress?: (line: string) => void;
}

export interface Run<Fault = FaultName> {
  readonly seed: number;
  /** Those that struck. */
  readonly faults: Fault[];
  /** The faults, and what the workers logged. */
  readonly log: string[];
  history: History;
  violations: Violation[];
  /** Why the run could not be finished. */
  error?: string;
}

/** Runs the workload under faults, on servers and workers of its own, and checks what happened. */
export async function runWithFaults(options: RunOptions): Promise<Run> {
  const { messages, seed, onProgress } = options;
  const run: Run = {
    seed,
    faults: [],
    log: [],
    history: { sends: [], effects: [], parked: [] },
    violations: [],
  };
  const began = performance.now();
  const log = (line: string) => run.log.push(`${((performance.now() - began) / 1000).toFixed(2)} s ${line}`);
  const random = new Random(seed, "faults");
  const plan = random.dealt(Object.keys(FAULTS) as FaultName[], options.faults);
  const share = Math.ceil(messages / (plan.length + 1));

  const servers = await Servers.start();
  const workers = new Workers(servers.url, log);
  const observer = new Observer(servers);
  let broker: Broker | undefined;
  try {
    if (plan.includes("promotion")) await servers.replicate();
    broker = await connect({
      url: `${servers.url}?application_name=${PRODUCER}`,
      log: ({ message }) => log(`${PRODUCER} ${message}`),
    });
    await broker.deploy(services);
    await broker.query(`${EFFECTS_TABLE}; ${options.sabotage ?? ""}`);
    await Promise.all(Array.from({ length: WORKERS }, () => workers.start()));

    const producers = Producers.local(broker, seed);
    run.history = { ...run.history, sends: producers.sends };
    for (const [i, name] of plan.entries()) {
      const fault = ambush(name, random.below(MAX_SKIPPED), { servers, workers });
      await Promise.all([fault.done, producers.sendUpTo((i + 1) * share, () => !fault.struck)]);
      run.faults.push(name);
      log(`fault ${i + 1}: ${name}, ${producers.acknowledged} messages acknowledged`);
      onProgress?.(run.log.at(-1) as string);
      // Left to run ahead, the producers would use up the faults before most messages were handled.
      await workers.awaitRunning(WORKERS - 2);
      await observer.backlogDownTo(share);
    }
    await producers.sendUpTo(messages);
    await workers.awaitRunning(0);
    await observer.drained();
    await workers.awaitRunning(0);

    const parkedOnce = run.log.filter((line) => line.includes(" is parked "));
    const parked = [...(await observer.parked()), ...parkedOnce];
    run.history = { sends: producers.sends, effects: await observer.effects(), parked };
    run.violations = check(run.history);
  } catch (error) {
    run.error = error.stack ?? String(error);
  } finally {
    await Promise.all([workers.killAll(), broker?.close({ timeout: 0 })]);
    await servers.stop();
  }
  return run;
}

/** Undefined for a run that kept every promise. Otherwise saves the run, and says what went wrong. */
export async function explainFailure(run: Run<string>): Promise<string | undefined> {
  if (run.violations.length === 0 && !run.error) return undefined;
  const file = join(await mkdtemp(join(tmpdir(), "soda-faults-")), `seed-${run.seed}.json`);
  await writeFile(file, JSON.stringify(run));
  return [
    run.error ?? `${run.violations.length} violations, beginning with:`,
    ...run.violations.slice(0, 10).map(({ kind, detail }) => `  ${kind}: ${detail}`),
    `The seed was ${run.seed}, and the history is in ${file}.`,
  ].join("\n");
}
