import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { MARKER } from "../database/embedded/directory.js";
import { type Location, locate } from "../database/engine.js";
import { type Broker, type ConnectOptions, connect } from "../index.js";
import { CommandError } from "./failure.js";
import { note, withProgress } from "./output.js";

/** The options of a command that reports on a database. */
export interface ReportOptions extends Location {
  json?: boolean;
}

/** Connects for the length of `work`. Creates the data directory and the schema if they are missing. */
export async function withBroker<T>(
  options: ConnectOptions,
  work: (broker: Broker) => Promise<T>,
): Promise<T> {
  const location = locate(options);
  if (location.dataDir !== undefined && !holdsDatabase(location.dataDir)) {
    const where = location.dataDir === "memory://" ? "memory" : resolve(location.dataDir);
    note(`Creating an embedded database in ${where}. This takes several seconds.`);
  }
  // A command passes all of its flags.
  const { migrate, connections, readerConnections, log, tls, cacheMegabytes } = options;
  const settings = { migrate, connections, readerConnections, log, tls, cacheMegabytes };
  const broker = await withProgress("opening the database", connect({ ...settings, ...location }));
  try {
    return await work(broker);
  } finally {
    await broker.close();
  }
}

/** The same, but it creates and upgrades nothing. */
export async function withExistingBroker<T>(
  options: Location & Pick<ConnectOptions, "tls" | "log">,
  doing: string,
  work: (broker: Broker) => Promise<T>,
): Promise<T> {
  const location = locate(options);
  if (location.dataDir !== undefined && !holdsDatabase(location.dataDir)) {
    throw new CommandError(
      "no_database",
      `there is no Soda database in ${resolve(location.dataDir)}`,
      'Name one with --url, --data-dir or DATABASE_URL, or create one with "soda migrate".',
    );
  }
  const { tls, log } = options;
  return withBroker({ ...location, tls, log, migrate: false }, (broker) => withProgress(doing, work(broker)));
}

function holdsDatabase(dataDir: string): boolean {
  return existsSync(join(dataDir, MARKER));
}
