import { once } from "node:events";
import type { Location } from "../../database/engine.js";
import { printable } from "../../log.js";
import { withBroker } from "../database.js";
import { CommandError } from "../failure.js";
import { loadServices } from "../load-services.js";
import { log, print, withProgress } from "../output.js";
import { readTls, type TlsFiles } from "../pem-files.js";
import { stopSignal } from "../signals.js";

interface Options extends Location, TlsFiles {
  readers?: number;
  port?: number;
  host?: string;
}

export async function serve(module: string | undefined, options: Options): Promise<void> {
  const { port, host } = options;
  if (host !== undefined && port === undefined)
    throw new CommandError("usage", "--host needs --port", "Without --port, it listens on nothing.");
  // First, so that a broken module or certificate leaves no database behind.
  const tls = await readTls(options);
  const services = module === undefined ? [] : await withProgress("loading the module", loadServices(module));
  const stop = stopSignal();
  const stopped = once(stop, "abort");
  await withBroker({ ...options, tls, log }, async (broker) => {
    if (stop.aborted) return;
    await withProgress("deploying", broker.start(services, options));
    // After deploying, because a message that its service does not take yet would be rejected.
    const listening = port === undefined ? "" : `, listening on ${await broker.listen({ port, host })}`;
    const names = services.filter(({ hasHandlers }) => hasHandlers).map(({ name }) => name);
    const duties = names.join(", ") || "timers, checks and activated procedures";
    print(printable(`soda ready: serving ${duties} (${broker.engine}, pid ${process.pid})${listening}`));
    await stopped;
  });
}
