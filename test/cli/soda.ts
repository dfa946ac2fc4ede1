import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, mkdtemp, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";

export const ROOT = fileURLToPath(new URL("../../", import.meta.url));

/** The start of a module for `soda serve`. */
export const PREAMBLE = `import { contract, external, messageType, service, SodaError } from "pg-soda";
const contracts = [contract("Notes", { initiator: [messageType("Note", "json")] })];
const idle = (name) => service(name, { contracts, on: { Note() {} } });
`;

interface Setting {
  cwd?: string;
  env?: Record<string, string>;
}

/** Starts the built command. It never inherits DATABASE_URL, and does not outlive the test. */
export function start(args: string[], { cwd, env }: Setting = {}) {
  const { DATABASE_URL: _, FORCE_COLOR: __, ...inherited } = process.env;
  const child = spawn(process.execPath, [join(ROOT, "dist/cli/main.js"), ...args], {
    cwd,
    env: { ...inherited, ...env },
  });
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      output[stream] += text;
    });
  }
  const finished = once(child, "close").then(([code]) => ({ code: code as number | null, ...output }));
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await finished;
  });
  return { child, output, finished };
}

export function soda(args: string[], setting?: Setting) {
  return start(args, setting).finished;
}

/** A directory with these files, in which `pg-soda` can be imported. */
export async function project(files: Record<string, string | Buffer> = {}): Promise<string> {
  const directory = await emptyDirectory();
  await mkdir(join(directory, "node_modules"));
  await symlink(ROOT, join(directory, "node_modules/pg-soda"));
  for (const [name, content] of Object.entries({ "package.json": "{}", ...files })) {
    await writeFile(join(directory, name), content);
  }
  return directory;
}

export async function emptyDirectory(): Promise<string> {
  const directory = await mkdtemp(join(tmpdir(), "soda-cli-"));
  onTestFinished(() => rm(directory, { recursive: true, force: true }));
  return directory;
}
