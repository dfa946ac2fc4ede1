import { type Command, Option } from "commander";
import { report } from "./define.js";

export function addSqlCommand(program: Command): void {
  report(
    program,
    "sql",
    "run Service Broker scripts in T-SQL, or check them",
    "soda sql setup.sql",
    "soda sql --check scripts/",
    "soda sql",
  )
    .argument("[paths...]", "scripts, folders of .sql files, or - for standard input; with none, a prompt")
    .option("--check", "report what would run, be skipped or be refused, with no database")
    .addOption(new Option("--all", "check, and list the supported statements too").implies({ check: true }))
    .option("--bail", "stop after the first batch that has an error")
    .action(async (paths: string[], _, self) => {
      const options = self.optsWithGlobals();
      if (options.check) await (await import("../commands/sql-check.js")).check(paths, options);
      else await (await import("../commands/sql.js")).sql(paths, options);
    });
}
