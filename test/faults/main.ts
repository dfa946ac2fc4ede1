import { randomInt } from "node:crypto";
import { Argument, Command, InvalidArgumentError } from "commander";
import { explainFailure, runWithFaults } from "./harness/run.js";
import { runRoutesWithFaults } from "./routes/run.js";

function wholeNumber(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError("It must be a whole number.");
  return Number(text);
}

const command = new Command("npm run faults --")
  .description("Sends messages through real workers and PostgreSQL under faults, and checks the history.")
  .addArgument(
    new Argument("[scope]", "one database, or routes between several")
      .choices(["local", "routes"])
      .default("local"),
  )
  .option("--messages <count>", "messages to send, replies included", wholeNumber, 100_000)
  .option("--faults <count>", "faults to inject", wholeNumber, 30)
  .option("--seed <number>", "fixes the faults and the workload", wholeNumber, randomInt(2 ** 31))
  .parse();
const options = command.opts<{ messages: number; faults: number; seed: number }>();

console.log(`seed ${options.seed}`);
const runner = command.args[0] === "routes" ? runRoutesWithFaults : runWithFaults;
const run = await runner({ ...options, onProgress: console.log });
const failure = await explainFailure(run);
if (failure) {
  console.error(failure);
  process.exitCode = 1;
} else {
  const { sends, effects } = run.history;
  const handled = effects.reduce((sum, { tokens }) => sum + tokens.length, 0);
  const inDoubt = sends.filter(({ outcome }) => outcome === "in doubt").length;
  const besides =
    "network" in run
      ? `${Object.values(run.network.struck).reduce((sum, count) => sum + count, 0)} spoiled requests of ${run.network.requests}`
      : `${inDoubt} sends in doubt`;
  console.log(
    `${handled} messages, ${run.faults.length} faults and ${besides} in ${Math.round(process.uptime())} s: ` +
      "none lost, duplicated, reordered, overlapped or parked",
  );
}
