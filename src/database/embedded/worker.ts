// The engine's thread. It holds the directory's lock as well as the database, so the lock cannot outlive
// the writer or the reverse, and guests are served even while the main thread is blocked.

import assert from "node:assert/strict";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { Backend } from "./backend.js";
import { type Link, portLink, socketLink } from "./link.js";
import { claim, type Ownership } from "./lock.js";
import { Multiplexer } from "./multiplexer.js";

export interface Setup {
  /** With none, the database is in memory. */
  directory: string | undefined;
  clockAheadMs: Float64Array | undefined;
}

export type Command = { type: "connect"; port: MessagePort } | { type: "close" };
export type Report = { type: "ready" } | { type: "failed"; step: Step; reason: string };
export type Step = "open" | "run" | "close";

assert(parentPort);
const parent = parentPort;
const { directory, clockAheadMs } = workerData as Setup;
if (clockAheadMs) {
  // This thread's Date.now is where PostgreSQL gets its time.
  const { now } = Date;
  Date.now = () => now() + (clockAheadMs[0] ?? 0);
}

const earlyGuests: Link[] = [];
let accept = (link: Link): void => void earlyGuests.push(link);

let ownership: Ownership | undefined;
if (directory !== undefined) {
  ownership = await claim(directory, (socket) => accept(socketLink(socket))).catch(failTo("open"));
  if (!ownership) await exit();
}

const multiplexer = await start().catch(failTo("open"));
accept = (link) => multiplexer.accept(link);
for (const link of earlyGuests.splice(0)) accept(link);
parent.on("message", (command: Command) => {
  if (command.type === "connect") accept(portLink(command.port));
  else close().catch(failTo("close"));
});
parent.postMessage({ type: "ready" } satisfies Report);

async function start(): Promise<Multiplexer> {
  // Loaded late, so that losing the claim is cheap.
  const { startCluster } = await import("./cluster.js");
  return new Multiplexer(new Backend(await startCluster(directory)), failTo("run"));
}

async function close(): Promise<void> {
  multiplexer.close();
  await exit();
}

function failTo(step: Step): (error: Error) => Promise<never> {
  return (error) => {
    parent.removeAllListeners("message");
    parent.postMessage({ type: "failed", step, reason: error.message } satisfies Report);
    return exit();
  };
}

/** Ends this thread only, closing its files and sockets. */
async function exit(): Promise<never> {
  await ownership?.release();
  process.exit();
}
