import { once } from "node:events";
import type { Location } from "../../database/engine.js";
import type { Broker } from "../../index.js";
import { printable } from "../../log.js";
import { contentsOf, namesIn, placed } from "../../modules/contents.js";
import { loadFile } from "../../modules/load.js";
import { readSource } from "../../modules/source-text.js";
import { printConsoleLink } from "../console-link.js";
import { withBroker } from "../database.js";
import { CommandError } from "../failure.js";
import { log, print, useJsonLogs, withProgress } from "../output.js";
import { readTls, type TlsFiles } from "../pem-files.js";
import { stopSignal } from "../signals.js";

interface Options extends Location, TlsFiles {
  readers?: number;
  port?: number;
  amqpPort?: number;
  host?: string;
  services?: string[];
  watch?: boolean;
  jsonLogs?: boolean;
  modules: boolean;
}

/** Starts the handlers, and returns the names of what runs. */
type Start = (broker: Broker) => Promise<string[]>;

export async function serve(module: string | undefined, options: Options): Promise<void> {
  const { port, amqpPort, host } = options;
  if (options.jsonLogs) useJsonLogs();
  if (host !== undefined && (port ?? amqpPort) === undefined)
    throw new CommandError("usage", "--host needs --port", "Without --port, it listens on nothing.");
  // First, so that a broken module or certificate leaves no database behind.
  const tls = await readTls(options);
  const start = module === undefined ? fromDatabase(options) : await fromFile(module, options);
  const stop = stopSignal();
  const stopped = once(stop, "abort");
  await withBroker({ ...options, tls, log }, async (broker) => {
    if (stop.aborted) return;
    const names = await Promise.race([start(broker), stopped]);
    if (stop.aborted) return;
    // After deploying, because a message that its service does not take yet would be rejected.
    const address = port === undefined ? undefined : await broker.listen({ port, host });
    const urls = [
      ...(address === undefined ? [] : [address]),
      ...(amqpPort === undefined ? [] : [await broker.listenAmqp({ port: amqpPort, host })]),
    ];
    const listening = urls.length === 0 ? "" : `, listening on ${urls.join(" and ")}`;
    const duties = names.join(", ") || "timers, checks and activated procedures";
    print(printable(`soda ready: serving ${duties} (${broker.engine}, pid ${process.pid})${listening}`));
    // With JSON logs, the output is read by a collector.
    if (address && broker.engine === "embedded" && !options.jsonLogs) await printConsoleLink(broker, address);
    await stopped;
  });
}

function fromDatabase({ services, readers, watch, modules, dataDir }: Options): Start {
  if (watch)
    throw new CommandError("usage", "--watch needs a module", "Stored modules are followed without it.");
  if (!modules && (services || readers)) {
    const flag = services ? "--services" : "--readers";
    throw new CommandError("usage", `${flag} cannot be used with --no-modules`, "Leave one out.");
  }
  // A new database in memory has none, and nothing can deploy to it.
  if (!modules || dataDir === "memory://") return (broker) => broker.start().then(() => []);
  return (broker) => withProgress("starting the modules", broker.modules.serve({ services, readers }));
}

async function fromFile(path: string, { services, readers, watch }: Options): Promise<Start> {
  if (watch) {
    await readSource(path);
    return (broker) => broker.modules.serve({ services, readers, watch: path });
  }
  const all = await withProgress("loading the module", loadFile(path));
  const definitions = placed(path, all, services);
  const start = async (broker: Broker) => {
    // What runs here may send to what runs elsewhere.
    if (services) await broker.deploy(all);
    await broker.start(definitions, { readers });
    return namesIn(contentsOf(definitions));
  };
  return (broker) => withProgress("deploying", start(broker));
}
