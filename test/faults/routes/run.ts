import { setTimeout as sleep } from "node:timers/promises";
import { check } from "../harness/checker.js";
import { downTo } from "../harness/observer.js";
import { Random } from "../harness/random.js";
import type { Run, RunOptions } from "../harness/run.js";
import { SITE_FAULTS, type SiteFault } from "./faults.js";
import { backlog, inspect, rowsLeft } from "./inspection.js";
import { Network } from "./network.js";
import { Sites } from "./sites.js";
import { Traffic } from "./traffic.js";

/** Left to run ahead, the producers would use up the faults before most messages had left. */
const MAX_BACKLOG = 10_000;
/** Past their share, producers only keep the wires busy until a fault is over. */
const TRICKLE_MS = 100;
const QUIET_MS = 500;
const MAX_IDLE_REQUESTS = 10;

export interface RoutesOptions extends RunOptions {
  /** With no progress for this long, what is left is stuck. */
  readonly stuckMs?: number;
}

export interface RoutesRun extends Run<SiteFault> {
  readonly network: Pick<Network, "requests" | "struck">;
}

/** Runs traffic between databases under faults, on servers and hosts of its own, and checks what happened. */
export async function runRoutesWithFaults(options: RoutesOptions): Promise<RoutesRun> {
  const { messages, seed, stuckMs, onProgress } = options;
  const network = new Network(seed);
  const history = { sends: [], effects: [], parked: [] };
  const run: RoutesRun = { seed, faults: [], log: [], history, violations: [], network };
  const began = performance.now();
  const log = (line: string) => run.log.push(`${((performance.now() - began) / 1000).toFixed(2)} s ${line}`);
  const progress = (line: string) => log(line) && onProgress?.(run.log.at(-1) as string);
  const random = new Random(seed, "faults");
  const plan = random.dealt(Object.keys(SITE_FAULTS) as SiteFault[], options.faults);
  const share = Math.ceil(messages / (plan.length + 1));

  const sites = new Sites(log);
  const awaitHosts = () => Promise.all(sites.all.map(({ hosts }) => hosts.awaitRunning(0)));
  try {
    await sites.start(network, options.sabotage);
    progress("started");
    const traffic = new Traffic(sites, seed);
    for (const [i, name] of plan.entries()) {
      await traffic.sendUpTo(i * share + random.below(share));
      let isOver = false;
      const fault = SITE_FAULTS[name](sites, new Random(seed, `fault ${i}`)).finally(() => {
        isOver = true;
      });
      const sending = async () => {
        await traffic.sendUpTo((i + 1) * share);
        while (!isOver) await traffic.sendUpTo(traffic.acknowledged + 1).then(() => sleep(TRICKLE_MS));
      };
      await Promise.all([fault, sending()]);
      run.faults.push(name);
      progress(`fault ${i + 1}: ${name}, ${traffic.acknowledged} messages acknowledged`);
      if (!(await downTo(MAX_BACKLOG, () => backlog(sites), stuckMs))) break;
    }
    if (run.faults.length === plan.length) await traffic.sendUpTo(messages);
    await traffic.endDialogs();
    await awaitHosts();
    const { findings } = traffic;
    const drained = await downTo(0, () => backlog(sites), stuckMs);
    progress(drained ? "drained" : "stuck");
    await network.mend();
    if (await downTo(0, () => rowsLeft(sites), stuckMs)) {
      const before = network.requests;
      await sleep(QUIET_MS);
      const idle = network.requests - before;
      if (idle > MAX_IDLE_REQUESTS)
        findings.push({ kind: "restless", detail: `${idle} requests with nothing to send` });
      await downTo(0, () => rowsLeft(sites), stuckMs);
    }
    await awaitHosts();

    const found = await inspect(sites);
    run.history = {
      sends: traffic.sends,
      effects: found.effects,
      parked: [...found.parked, ...run.log.filter((line) => line.includes(" is parked "))],
      findings: [...found.findings, ...findings],
    };
    run.violations = check(run.history);
  } catch (error) {
    run.error = error.stack ?? String(error);
  } finally {
    network.close();
    await sites.stop();
  }
  return run;
}
