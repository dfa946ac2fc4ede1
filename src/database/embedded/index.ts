import type { Duplex } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { SodaError } from "../../errors.js";
import { Connection } from "./connection.js";
import { prepareDirectory } from "./directory.js";
import { type Link, socketLink } from "./link.js";
import { dialOwner } from "./lock.js";
import { EngineThread } from "./thread.js";

interface EmbeddedEngine {
  /** A new PostgreSQL wire connection, for `new pg.Client({ stream: () => duplex })`. */
  connect(): Promise<Duplex>;
  close(): Promise<void>;
}

export interface EmbeddedOptions {
  /** For tests: one number in shared memory, by which the database's clock runs ahead. */
  readonly clockAheadMs?: Float64Array;
  /** Never becomes the owner, and waits for another process to. */
  readonly asGuest?: boolean;
}

/** Long enough for an owner to create or recover the database on a busy machine. */
const OWNER_TIMEOUT_MS = 60_000;
const RETRY_MS = 25;

/**
 * Opens the database in `dataDir`, as its owner or as a guest of the process that owns it.
 * `memory://` gives a throwaway database.
 */
export async function openEmbedded(dataDir: string, options: EmbeddedOptions = {}): Promise<EmbeddedEngine> {
  const engine = new Engine(dataDir === "memory://" ? undefined : await prepareDirectory(dataDir), options);
  await engine.open();
  return engine;
}

class Engine implements EmbeddedEngine {
  readonly #directory: string | undefined;
  readonly #connections = new Set<Connection>();
  #thread: EngineThread | undefined;
  #closed: Promise<void> | undefined;

  constructor(
    directory: string | undefined,
    private readonly options: EmbeddedOptions,
  ) {
    this.#directory = directory;
  }

  async open(): Promise<void> {
    (await this.#reach())?.destroy();
  }

  async connect(): Promise<Duplex> {
    const deadline = performance.now() + OWNER_TIMEOUT_MS;
    do {
      const link = await this.#reach();
      const connection = link && (await this.#greet(link, deadline));
      if (connection) return connection;
      await sleep(RETRY_MS);
    } while (performance.now() < deadline);
    throw new SodaError(
      "database_unreachable",
      `the engine of "${this.#name}" did not answer in ${OWNER_TIMEOUT_MS / 1000} s`,
      { hint: "The process that owns it is suspended or in a long query. Resume it, end it, or try again." },
    );
  }

  close(): Promise<void> {
    this.#closed ??= this.#close();
    return this.#closed;
  }

  get #name(): string {
    return this.#directory ?? "memory://";
  }

  /** A link to the owner, which this engine becomes if there is none. Nothing if another got there first. */
  async #reach(): Promise<Link | undefined> {
    const socket = this.#thread?.running ? undefined : await this.#dial();
    if (this.#closed) {
      socket?.destroy();
      throw new SodaError("database_unreachable", `the engine of "${this.#name}" is closed`, {
        hint: "Open it again.",
      });
    }
    if (socket) return socketLink(socket);
    if (this.options.asGuest) return undefined;

    if (!this.#thread?.running) this.#thread = this.#newThread();
    const thread = this.#thread;
    if (await thread.started) return thread.running ? thread.connect() : undefined;
    if (thread.failure) throw this.#failedTo("open", thread.failure.error);
    return undefined;
  }

  async #dial(): ReturnType<typeof dialOwner> {
    if (this.#directory === undefined) return undefined;
    return dialOwner(this.#directory).catch((error: Error) => {
      throw this.#failedTo("open", error);
    });
  }

  #newThread(): EngineThread {
    if (this.#directory !== undefined || !this.#thread)
      return new EngineThread({ directory: this.#directory, clockAheadMs: this.options.clockAheadMs });
    // Starting afresh would pass an empty database off as the old one.
    const cause = this.#thread.failure?.error;
    throw new SodaError("database_unreachable", `the in-memory database crashed: ${cause?.message}`, {
      hint: "Its data is gone. Open a new one, or use a data directory, which recovers.",
      cause,
    });
  }

  async #greet(link: Link, deadline: number): Promise<Connection | undefined> {
    const connection = new Connection(link);
    this.#connections.add(connection);
    connection.once("close", () => this.#connections.delete(connection));
    const timer = setTimeout(() => connection.destroy(), Math.max(deadline - performance.now(), 0));
    const answered = !this.#closed && (await connection.answered);
    clearTimeout(timer);
    if (answered) return connection;
    connection.destroy();
    return undefined;
  }

  async #close(): Promise<void> {
    const thread = this.#thread;
    await thread?.close();
    for (const connection of this.#connections) connection.destroy();
    if (thread?.failure?.step === "close") throw this.#failedTo("close", thread.failure.error);
  }

  #failedTo(verb: string, cause: Error): SodaError {
    return new SodaError(
      "data_directory",
      `cannot ${verb} the database in "${this.#name}": ${cause.message}`,
      {
        hint: "Check the directory's permissions and free space. If its files are damaged, restore a backup.",
        cause,
      },
    );
  }
}
