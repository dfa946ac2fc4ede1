import { inspectModules, type ModuleStatus } from "../broker/administration/modules.js";
import { ownPool, refuseSecondTransaction } from "../broker/client.js";
import type { Listener } from "../broker/listener.js";
import type { Database } from "../database/database.js";
import { closed } from "../database/pool.js";
import { checkCount } from "../definitions/count.js";
import { SodaError } from "../errors.js";
import type { DeployModuleOptions, Deployment, ModuleVersion, Prepared } from "../modules/store.js";
import type { Procedures } from "../runtime/procedures.js";

export interface ServeModulesOptions {
  /** Runs only these services and procedures. */
  services?: readonly string[] | undefined;
  /** The most readers each queue gets in a module's process. */
  readers?: number | undefined;
  /** Runs this file in place of the stored modules, and again whenever it changes. */
  watch?: string | undefined;
}

interface Server {
  start(): Promise<string[]>;
  stop(graceMs: number): Promise<void>;
}

/** Code that is stored in the database. What does the work loads on first use. */
export class Modules {
  #server: Promise<Server> | undefined;
  #stopped = false;

  constructor(
    private readonly database: Database,
    private readonly listener: Listener,
    private readonly procedures: Procedures,
    private readonly becomeHost: () => Promise<void>,
  ) {}

  /** Bundles a file, and stores it with its definitions. Its top level runs in this process. */
  async deploy(module: string | Prepared, options: DeployModuleOptions = {}): Promise<Deployment> {
    const { prepare, storeModule } = await this.#store();
    const prepared = typeof module === "string" ? await prepare(module, options.external) : module;
    return storeModule(this.database, prepared, options);
  }

  /** Goes back to the version before, or to the one whose hash begins with `to`. Its top level runs in this process. */
  async rollback(name: string, to?: string): Promise<Deployment> {
    return (await this.#store()).rollBack(this.database, name, to);
  }

  /** Removes every version. Its services and their messages stay. */
  async remove(name: string): Promise<void> {
    return (await this.#store()).remove(this.database, name);
  }

  async versions(name: string): Promise<ModuleVersion[]> {
    return (await this.#store()).versions(this.database, name);
  }

  async list(): Promise<ModuleStatus[]> {
    return inspectModules(ownPool(this.database));
  }

  /**
   * Becomes a host, and runs each stored module in a child process until the broker closes. Resolves once
   * each has started or failed to, with the names of the services and procedures that run.
   */
  async serve(options: ServeModulesOptions = {}): Promise<string[]> {
    checkCount(options.readers, "readers");
    if (this.database.engine.locate().dataDir === "memory://") {
      throw new SodaError("invalid_argument", "a module's process cannot reach a database in memory", {
        hint: "Use a data directory, or a server.",
      });
    }
    if (this.#server)
      throw new SodaError("invalid_argument", "this broker already serves modules", {
        hint: "Call serve() once.",
      });
    if (this.#stopped) throw closed();
    this.#server = this.#open(options);
    const [server] = await Promise.all([this.#server, this.becomeHost()]);
    return this.#stopped ? [] : server.start();
  }

  async stop(graceMs: number): Promise<void> {
    this.#stopped = true;
    await (await this.#server?.catch(() => undefined))?.stop(graceMs);
  }

  async #open({ services, readers, watch }: ServeModulesOptions): Promise<Server> {
    const site = {
      database: this.database,
      procedures: this.procedures,
      program: new URL("./module-process.js", import.meta.url),
      readers,
    };
    if (watch !== undefined)
      return new (await import("../modules/reloader.js")).Reloader(site, watch, services);
    return new (await import("../modules/fleet.js")).Fleet(site, this.listener, services);
  }

  #store() {
    refuseSecondTransaction(this.database);
    return import("../modules/store.js");
  }
}
