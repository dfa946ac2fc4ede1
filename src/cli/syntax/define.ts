import { type Command, Option } from "commander";

export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  ${line}\n`).join("")}`;
}

export function command(parent: Command, name: string, description: string, ...usage: string[]): Command {
  return parent
    .command(name)
    .description(description)
    .addHelpText("after", examples(...usage));
}

/** A command with a result. */
export const report: typeof command = (...definition) =>
  command(...definition).option("--json", "print one JSON document");

/** A command whose subcommands take a name, and perhaps lists. */
export const family: typeof command = (...definition) =>
  command(...definition).hook("preSubcommand", ({ args: [, first = ""] }, subcommand) => {
    // A list that comes before the name would swallow it, so each flag then takes one value.
    if (first.startsWith("-")) for (const option of subcommand.options) option.variadic = false;
  });

/** Repeatable, and never split, because a name may hold any character. */
export function listOption(flags: string, description: string): Option {
  return new Option(flags, description).argParser((value, earlier?: string[] | false) => [
    ...(earlier || []),
    value,
  ]);
}

export function withTls(command: Command): Command {
  return command
    .option("--cert <file>", "this process's certificate (PEM), for listening and for peers that ask for one")
    .option("--key <file>", "the certificate's key (PEM)")
    .option(
      "--ca <file>",
      "the only authority to trust (PEM); a listener then demands its certificate of every caller",
    );
}

export function withCredential(command: Command): Command {
  return command
    .addOption(
      new Option("--credential <text>", 'what "soda peer add" printed on the far side').conflicts(
        "credentialFile",
      ),
    )
    .option(
      "--credential-file <path>",
      "the same from a file, or - for standard input, so that ps does not show it",
    );
}
