import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

const SODA = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

/** Runs `soda`, and returns what it printed. A command cannot be stopped halfway, so one far past the cap fails. */
export async function soda({ url, cap }, args, input = "") {
  const running = promisify(execFile)(process.execPath, [SODA, ...args, "--json"], {
    env: { ...process.env, DATABASE_URL: url },
    maxBuffer: Number.POSITIVE_INFINITY,
    timeout: Math.ceil(1000 * Math.max(30, 6 * cap)),
  });
  running.child.stdin.end(input);
  return JSON.parse((await running).stdout);
}
