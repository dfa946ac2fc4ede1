import { type ChildProcess, fork } from "node:child_process";
import { onTestFinished } from "vitest";
import { type ConnectOptions, connect, type LogEntry } from "../../../dist/index.js";
import { startCluster } from "../../support/cluster.js";
import { startProxy, viaPorts } from "./proxy.js";

// Each of these lasts until its test ends.

export async function ownCluster() {
  const cluster = await startCluster();
  onTestFinished(() => cluster.stop());
  return cluster;
}

export async function ownBroker(url: string, options: ConnectOptions = {}) {
  const logged: LogEntry[] = [];
  const broker = await connect({ url, log: (entry) => logged.push(entry), ...options });
  onTestFinished(() => broker.close({ timeout: 0 }));
  return Object.assign(broker, { logged });
}

/** A proxy to the URL's server, and the URL that goes through it. */
export async function ownProxy(url: string) {
  const proxy = await startProxy(Number(new URL(url).port));
  onTestFinished(() => proxy.close());
  return Object.assign(proxy, { url: viaPorts(url, proxy.port) });
}

/** Runs a file of `fixtures`, which finds `argument` as JSON in its environment. */
export function ownProcess(fixture: string, argument: object): ChildProcess {
  const env = { ...process.env, ARGUMENT: JSON.stringify(argument) };
  const child = fork(new URL(`../fixtures/${fixture}.mjs`, import.meta.url), { env, execArgv: [] });
  onTestFinished(() => void child.kill("SIGKILL"));
  return child;
}
