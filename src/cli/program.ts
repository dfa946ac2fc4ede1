import { createRequire } from "node:module";
import { Command, InvalidArgumentError, Option } from "commander";
import { bench } from "./commands/bench.js";
import { demo } from "./commands/demo.js";
import { deploy } from "./commands/deploy.js";
import { migrate } from "./commands/migrate.js";
import { peek } from "./commands/peek.js";
import { discard, retry } from "./commands/resolve.js";
import { serve } from "./commands/serve.js";
import { status } from "./commands/status.js";

const { version } = createRequire(import.meta.url)("../../package.json");

const FOOTER = `
With neither --url nor --data-dir, commands use DATABASE_URL, or else the
embedded database in .soda/. Exit codes: 0 success, 1 failure, 2 wrong usage.`;

export function createProgram(): Command {
  const program = new Command("soda")
    .description("Services that live inside PostgreSQL.")
    .version(version)
    .addOption(new Option("--url <url>", "a PostgreSQL server, as postgres://...").conflicts("dataDir"))
    .option("--data-dir <path>", "an embedded database", directory)
    .addHelpText("after", examples("soda demo", "soda serve services.ts", "soda status") + FOOTER)
    .configureHelp({ showGlobalOptions: true })
    // Usage errors are thrown, and then reported like any other.
    .configureOutput({ outputError: () => {} })
    .exitOverride();

  const command = (name: string, description: string, ...usage: string[]) =>
    program
      .command(name)
      .description(description)
      .addHelpText("after", examples(...usage));
  const report: typeof command = (...definition) =>
    command(...definition).option("--json", "print one JSON document");
  const resolving = (verb: string, description: string) =>
    report(
      verb,
      description,
      `soda ${verb} <group id>`,
      `soda ${verb} --queue ledger --key 7`,
      `soda ${verb} --all`,
    )
      .argument("[group-or-queue]", "a group's id, or a queue's name")
      .option("--queue <name>", "the parked groups of this queue")
      .option("--key <key>", "only the group of this key, with a queue")
      .option("--all", "every parked group");

  report(
    "demo",
    "run a small shop and check its books",
    "soda demo",
    "soda demo --url postgres://localhost/scratch",
  )
    .addHelpText("after", "With neither --url nor --data-dir, it uses a throwaway database in memory.")
    .action((_, self) => demo(self.optsWithGlobals()));

  report(
    "migrate",
    "install or upgrade the soda schema",
    "soda migrate --url postgres://localhost/app",
  ).action((_, self) => migrate(self.optsWithGlobals()));

  report(
    "deploy",
    "store a module's definitions",
    "soda deploy services.ts",
    "soda deploy services.ts --check",
  )
    .argument("<module>", "TypeScript or JavaScript that exports services")
    .option("--check", "change nothing: list the differences, and exit 1 if there are any")
    .action((module, _, self) => deploy(module, self.optsWithGlobals()));

  command(
    "serve",
    "run a module's services until stopped",
    "soda serve services.ts --readers 16",
    "soda serve",
  )
    .argument(
      "[module]",
      "TypeScript or JavaScript that exports services; with none, it only fires timers, checks bodies and runs activated procedures",
    )
    .option("--readers <n>", "the most readers for each queue in this process", countUpTo(10_000))
    .action((module, _, self) => serve(module, self.optsWithGlobals()));

  report(
    "status",
    "show the queues, the hosts, and why anything waits",
    "soda status",
    "soda status --json",
  ).action((_, self) => status(self.optsWithGlobals()));

  report("peek", "show a queue's messages, removing none", "soda peek ledger", "soda peek ledger --discarded")
    .argument("<queue>", "the queue's name")
    .option("--limit <n>", "the most messages to show", countUpTo(10_000), 20)
    .option("--discarded", "show what was discarded or invalid instead")
    .action((queue, _, self) => peek(queue, self.optsWithGlobals()));

  resolving("retry", "try parked groups again (all, unless some are selected)").action((target, _, self) =>
    retry(target, self.optsWithGlobals()),
  );

  resolving("discard", "set a parked group's failed message aside").action((target, _, self) =>
    discard(target, self.optsWithGlobals()),
  );

  report("bench", "measure this installation", "soda bench", "soda bench --messages 100000 --json")
    .option("--messages <n>", "messages in each measurement", countUpTo(10_000_000), 5_000)
    .action((_, self) => bench(self.optsWithGlobals()));

  return program;
}

function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  ${line}\n`).join("")}`;
}

function countUpTo(most: number): (text: string) => number {
  return (text) => {
    if (/^[1-9]\d*$/.test(text) && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Use a whole number from 1 to ${most}.`);
  };
}

function directory(path: string): string {
  if (path === "") throw new InvalidArgumentError("Name a directory.");
  if (/^postgres(ql)?:/i.test(path)) throw new InvalidArgumentError("Use --url for a server.");
  return path;
}
