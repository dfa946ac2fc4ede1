import pg from "pg";
import { describeError, SodaError } from "../errors.js";

export interface Location {
  /** A PostgreSQL connection URL. */
  url?: string | undefined;
  /** The embedded engine's directory, or `"memory://"`. */
  dataDir?: string | undefined;
}

/** Where connections come from. Everything above this is the same for both engines. */
export interface Engine {
  readonly kind: "postgres" | "embedded";
  /** For messages: never holds a password. */
  readonly description: string;
  readonly Client: new () => pg.Client;
  unreachable(cause: unknown): SodaError;
  close(): Promise<void>;
}

export async function openEngine({ url, dataDir }: Location): Promise<Engine> {
  if (url !== undefined && dataDir !== undefined) {
    throw new SodaError("invalid_argument", "both a URL and a data directory are given", {
      hint: "Pass a URL for a PostgreSQL server, or a data directory for the embedded engine.",
    });
  }
  if (dataDir !== undefined) return embedded(dataDir);
  const server = url ?? (process.env.DATABASE_URL || undefined);
  return server === undefined ? embedded(".soda") : postgres(server);
}

/** A connection can fail before its owner listens, which would be an uncaught exception. Its next statement reports it. */
class QuietClient extends pg.Client {
  constructor(config: pg.ClientConfig) {
    super(config);
    this.on("error", () => {});
  }
}

function postgres(connectionString: string): Engine {
  class Client extends QuietClient {
    constructor() {
      super({
        connectionString,
        fallback_application_name: "soda",
        connectionTimeoutMillis: 10_000,
        keepAlive: true,
        keepAliveInitialDelayMillis: 10_000,
      });
    }
  }
  const description = describeServer(connectionString, Client);
  return {
    kind: "postgres",
    description,
    Client,
    unreachable: (cause) =>
      unreachable(
        description,
        cause,
        "Check that the server is running, and the URL's host, port, database and credentials.",
      ),
    close: async () => {},
  };
}

function describeServer(url: string, Client: Engine["Client"]): string {
  try {
    // The driver reads any other text as a database on a host named "base".
    if (!/^(postgres(ql)?:\/\/|socket:|\/)/i.test(url)) throw new Error("it does not start with postgres://");
    const { host, port, database } = new Client();
    return `PostgreSQL at ${host}:${port}/${database}`;
  } catch (cause) {
    throw new SodaError("invalid_argument", `the database URL is not valid: ${describeError(cause)}`, {
      hint: "Use postgres://user:password@host:5432/database, with special characters percent-encoded.",
    });
  }
}

async function embedded(dataDir: string): Promise<Engine> {
  const { openEmbedded } = await import("./embedded/index.js");
  const engine = await openEmbedded(dataDir);
  const description = `the embedded database in ${dataDir}`;

  class Client extends QuietClient {
    constructor() {
      super({ user: "postgres", database: "postgres", ssl: false });
    }

    override connect(): Promise<pg.Client>;
    override connect(done: (error: Error) => void): void;
    override connect(done?: (error: Error) => void): Promise<pg.Client> | undefined {
      const connected = engine.connect().then((stream) => {
        Object.assign(this.connection, { stream });
        return super.connect();
      });
      if (!done) return connected;
      connected.then(() => (done as () => void)(), done);
      return undefined;
    }
  }
  return {
    kind: "embedded",
    description,
    Client,
    unreachable: (cause) =>
      unreachable(description, cause, "Try again: the process that held it may have just stopped."),
    close: () => engine.close(),
  };
}

function unreachable(description: string, cause: unknown, hint: string): SodaError {
  if (cause instanceof SodaError) return cause;
  return new SodaError("database_unreachable", `cannot connect to ${description}: ${describeError(cause)}`, {
    hint,
    cause,
  });
}
