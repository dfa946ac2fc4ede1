import { printable } from "../../log.js";
import { Checker, type Finding } from "../../tsql/check/check.js";
import { CommandError } from "../failure.js";
import { print, printJson } from "../output.js";
import { readScripts, type Script } from "./sql-files.js";

interface Options {
  json?: boolean;
  all?: boolean;
}

type Placed = Finding & { file: string };

export function findingsOf(scripts: readonly Script[]): Placed[] {
  const checker = new Checker();
  return scripts.flatMap(({ file, text }) => checker.check(text).map((finding) => ({ file, ...finding })));
}

export function describeFinding({ file, line, verdict, what, advice }: Placed): string {
  return `${file}:${line}: ${verdict}: ${what}${advice ? `${what.endsWith(".") ? "" : "."} ${advice}` : ""}`;
}

export async function check(paths: string[], { json, all }: Options): Promise<void> {
  if (paths.length === 0)
    throw new CommandError("usage", "--check needs a file or a folder", "Name one, or - for standard input.");
  const scripts = await readScripts(paths);
  const statements = findingsOf(scripts);
  const count = (wanted: Finding["verdict"]) => statements.filter(({ verdict }) => verdict === wanted).length;
  const totals = {
    supported: count("supported"),
    skipped: count("skipped"),
    unsupported: count("unsupported"),
  };
  const failed = new Set(
    statements.flatMap(({ file, verdict }) => (verdict === "unsupported" ? [file] : [])),
  );
  if (failed.size > 0) process.exitCode = 1;
  if (json)
    return printJson({
      files: scripts.map(({ file }) => ({ file, passed: !failed.has(file) })),
      ...totals,
      statements,
    });
  for (const finding of statements)
    if (all || finding.verdict !== "supported") print(printable(describeFinding(finding)));
  const passed = `${scripts.length - failed.size} of ${scripts.length} ${scripts.length === 1 ? "file passes" : "files pass"}`;
  print(
    `${passed}: ${totals.supported} statements supported, ${totals.skipped} skipped, ${totals.unsupported} unsupported.`,
  );
}
