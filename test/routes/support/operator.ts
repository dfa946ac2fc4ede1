import { expect } from "vitest";
import { soda, start } from "../../cli/soda.js";
import { eventually } from "../../support/lab.js";

interface Place {
  readonly options: { url: string } | { dataDir: string };
}

const locate = ({ options }: Place) =>
  "url" in options ? ["--url", options.url] : ["--data-dir", options.dataDir];

export const run = (place: Place, ...args: string[]) => soda([...args, ...locate(place)]);

/** The document of a command that must succeed. */
export async function json(place: Place, ...args: string[]) {
  const { code, stdout, stderr } = await run(place, ...args, "--json");
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

/** Runs a command that must succeed, with `input` on its standard input. */
export async function piped(place: Place, input: string, ...args: string[]): Promise<string> {
  const { child, finished } = start([...args, ...locate(place)]);
  child.stdin.end(input);
  const { code, stdout, stderr } = await finished;
  expect(code, stderr).toBe(0);
  return stdout;
}

/** Starts `soda serve`, and waits until it is ready. */
export async function serve(place: Place, args: string[] = [], cwd?: string) {
  const host = start(["serve", ...args, ...locate(place)], { cwd });
  await eventually(
    () => host.output.stdout || (host.child.exitCode !== null && host.output.stderr),
  ).toBeTruthy();
  expect(host.output.stdout, host.output.stderr).toMatch(/^soda ready/);
  return { ...host, url: /listening on (\S+)/.exec(host.output.stdout)?.[1] ?? "" };
}
