// The engine's thread. It holds the directory's lock as well as the database, so the lock cannot outlive
// the writer or the reverse, and guests are served even while the main thread is blocked.

import assert from "node:assert/strict";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { Backend } from "./backend.js";
import { type Link, portLink, socketLink } from "./link.js";
import { claim } from "./lock.js";
import { Multiplexer } from "./multiplexer.js";

export type Command = { type: "connect"; port: MessagePort } | { type: "close" };
export type Report = { type: "ready" } | { type: "failed"; reason: string };

assert(parentPort);
const parent = parentPort;
const directory = workerData as string | undefined;

const earlyGuests: Link[] = [];
let accept = (link: Link): void => void earlyGuests.push(link);
const ownership = directory && (await claim(directory, (socket) => accept(socketLink(socket))));
if (directory && !ownership) process.exit();

/** Ends this thread only, closing its files and sockets. */
async function exit(failure?: Error): Promise<never> {
  if (failure) parent.postMessage({ type: "failed", reason: failure.message } satisfies Report);
  if (ownership) await ownership.release();
  process.exit();
}

async function start(): Promise<Multiplexer> {
  // Loaded late, so that losing the claim is cheap.
  const { startCluster } = await import("./cluster.js");
  return new Multiplexer(new Backend(await startCluster(directory)), crash);
}

function crash(error: Error): void {
  parent.removeAllListeners("message");
  void exit(error);
}

const multiplexer = await start().catch(exit);
accept = (link) => multiplexer.accept(link);
earlyGuests.splice(0).forEach(accept);
parent.on("message", (command: Command) => {
  if (command.type === "connect") accept(portLink(command.port));
  else multiplexer.close().then(() => exit(), exit);
});
parent.postMessage({ type: "ready" } satisfies Report);
