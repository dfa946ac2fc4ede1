import { once } from "node:events";
import type { Location } from "../../database/engine.js";
import { type Log, printable } from "../../log.js";
import { withBroker } from "../database.js";
import { loadServices } from "../load-services.js";
import { note, print, withProgress } from "../output.js";
import { stopSignal } from "../signals.js";
import { usersFrames } from "../stack.js";

const log: Log = ({ level, message, error }) => note(`soda ${level}: ${message}`, ...usersFrames(error));

export async function serve(
  module: string | undefined,
  options: Location & { readers?: number },
): Promise<void> {
  // First, so that a broken module leaves no database behind.
  const services = module === undefined ? [] : await withProgress("loading the module", loadServices(module));
  const stop = stopSignal();
  const stopped = once(stop, "abort");
  await withBroker({ ...options, log }, async (broker) => {
    if (stop.aborted) return;
    await withProgress("deploying", broker.start(services, options));
    const names = services.filter(({ hasHandlers }) => hasHandlers).map(({ name }) => name);
    const duties = names.join(", ") || "timers, checks and activated procedures";
    print(printable(`soda ready: serving ${duties} (${broker.engine}, pid ${process.pid})`));
    await stopped;
  });
}
