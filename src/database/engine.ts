import { resolve } from "node:path";
import type pg from "pg";
import { describeError, SodaError } from "../errors.js";
import { DriverClient } from "./driver-client.js";
import type { EmbeddedOptions } from "./embedded/index.js";
import { postgres } from "./postgres.js";

export interface Location {
  /** A PostgreSQL connection URL. It may list several servers: `postgres://user@a:5432,b:5432/db`. */
  url?: string | undefined;
  /** The embedded engine's directory, or `"memory://"`. */
  dataDir?: string | undefined;
}

/** Where connections come from. Everything above this is the same for both engines. */
export interface Engine {
  readonly kind: "postgres" | "embedded";
  /** For messages: never holds a password. */
  readonly description: string;
  /** For another process. A function, so that printing a broker shows no password. */
  locate(): Location;
  readonly Client: new () => pg.Client;
  /** Runs `attempt`, which connects a `Client`, for each server until one will do. */
  reach<T>(attempt: () => Promise<T>): Promise<T>;
  /** Cuts every connection over a network, and makes no more. */
  sever(): void;
  close(): Promise<void>;
}

/** With neither given: `DATABASE_URL`, or else `.soda/`. */
export function locate({
  url,
  dataDir,
}: Location): { url: string; dataDir?: undefined } | { url?: undefined; dataDir: string } {
  if (url !== undefined && dataDir !== undefined) {
    throw new SodaError("invalid_argument", "both a URL and a data directory are given", {
      hint: "Pass a URL for a PostgreSQL server, or a data directory for the embedded engine.",
    });
  }
  if (dataDir === undefined) {
    const server = url ?? (process.env.DATABASE_URL || undefined);
    return server === undefined ? { dataDir: ".soda" } : { url: server };
  }
  // These would become directories on disk, and a URL's would have its password in its name.
  const isPath = typeof dataDir === "string" && !/^$|^:?memory:|^\w+:\/\//i.test(dataDir);
  if (isPath || dataDir === "memory://") return { dataDir };
  throw new SodaError("invalid_argument", "the data directory is not a path", {
    hint: 'Give a directory, or "memory://" for a throwaway database. A server is given as the URL.',
  });
}

export async function openEngine(location: Location, options?: EmbeddedOptions): Promise<Engine> {
  const { url, dataDir } = locate(location);
  return url === undefined ? embedded(dataDir, options) : postgres(url);
}

async function embedded(dataDir: string, options?: EmbeddedOptions): Promise<Engine> {
  const { openEmbedded } = await import("./embedded/index.js");
  const engine = await openEmbedded(dataDir, options);
  const location = { dataDir: dataDir === "memory://" ? dataDir : resolve(dataDir) };
  const description = `the embedded database in ${dataDir}`;

  class Client extends DriverClient {
    constructor() {
      super({ user: "postgres", database: "postgres", ssl: false });
    }

    protected async open(connect: () => Promise<unknown>): Promise<void> {
      Object.assign(this.connection, { stream: await engine.connect() });
      await connect();
    }
  }
  return {
    kind: "embedded",
    description,
    locate: () => location,
    Client,
    reach: (attempt) =>
      attempt().catch((cause) => {
        if (cause instanceof SodaError) throw cause;
        throw new SodaError(
          "database_unreachable",
          `cannot connect to ${description}: ${describeError(cause)}`,
          {
            hint: "Try again: the process that held it may have just stopped.",
            cause,
          },
        );
      }),
    sever() {},
    close: () => engine.close(),
  };
}
