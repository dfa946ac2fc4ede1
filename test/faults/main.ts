import { randomInt } from "node:crypto";
import { Command, InvalidArgumentError } from "commander";
import { explainFailure, runWithFaults } from "./harness/run.js";

function wholeNumber(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError("It must be a whole number.");
  return Number(text);
}

const options = new Command("npm run faults --")
  .description("Sends messages through real workers and PostgreSQL under faults, and checks the history.")
  .option("--messages <count>", "messages to send, replies included", wholeNumber, 100_000)
  .option("--faults <count>", "faults to inject", wholeNumber, 30)
  .option("--seed <number>", "fixes the faults and the workload", wholeNumber, randomInt(2 ** 31))
  .parse()
  .opts<{ messages: number; faults: number; seed: number }>();

console.log(`seed ${options.seed}`);
const run = await runWithFaults({ ...options, onProgress: console.log });
const failure = await explainFailure(run);
if (failure) {
  console.error(failure);
  process.exitCode = 1;
} else {
  const { sends, effects } = run.history;
  const handled = effects.reduce((sum, { tokens }) => sum + tokens.length, 0);
  const inDoubt = sends.filter(({ outcome }) => outcome === "in doubt").length;
  console.log(
    `${handled} messages, ${run.faults.length} faults and ${inDoubt} sends in doubt in ${Math.round(process.uptime())} s: ` +
      "none lost, duplicated, reordered, overlapped or parked",
  );
}
