import { checkTallies, MEASUREMENTS, type Measurement, type Run } from "../bench/measurements.js";
import { createRig } from "../bench/rig.js";
import { type ReportOptions, withBroker } from "../database.js";
import { note, print, printJson, table, withProgress } from "../output.js";
import { stopSignal } from "../signals.js";

export async function bench(options: ReportOptions & { messages: number }): Promise<void> {
  const { messages } = options;
  const rig = createRig();
  const stop = stopSignal();
  let connected = false;

  const report = await withBroker(options, async (broker) => {
    connected = true;
    if (broker.migration.outcome !== "unchanged")
      note(`The soda schema was ${broker.migration.outcome}, and stays.`);
    await rig.install(broker);
    const results = [];
    for (const measurement of MEASUREMENTS)
      results.push(await measure(measurement, { broker, rig, messages, stop }));
    await checkTallies(broker, rig, messages);
    return { engine: broker.engine, messages, results };
  }).finally(async () => {
    // On a new connection, because a host cannot give up a service that it has started.
    if (!connected || options.dataDir === "memory://") return;
    await withBroker(options, (broker) => withProgress("cleaning up", rig.remove(broker)));
  });

  if (options.json) return printJson(report);
  const rows = report.results.map(({ name, count, perSecond, p50Ms, p99Ms, how }) => [
    name,
    count,
    perSecond,
    p50Ms ?? "-",
    p99Ms ?? "-",
    how,
  ]);
  print(
    table(["", "COUNT", "PER SECOND", "P50 MS", "P99 MS", "HOW"], rows),
    "",
    `Engine: ${report.engine}. Every message took effect once and in order, and every reply matched.`,
  );
}

async function measure({ name, how, run }: Measurement, setting: Run) {
  note(`Measuring ${name}: ${how}.`);
  const started = performance.now();
  const { count, latenciesMs } = await withProgress(`measuring ${name}`, run(setting));
  const perSecond = Math.round((count * 1000) / (performance.now() - started));
  const sorted = latenciesMs?.toSorted();
  const percentile = (share: number) =>
    sorted ? Number(sorted[Math.ceil(count * share) - 1]?.toFixed(1)) : null;
  return { name, how, count, perSecond, p50Ms: percentile(0.5), p99Ms: percentile(0.99) };
}
