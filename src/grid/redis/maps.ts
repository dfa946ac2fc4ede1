import { Scope } from "../../broker/scope.js";
import { closed } from "../../database/pool.js";
import { toMs } from "../../definitions/duration.js";
import type { RedisMapOptions } from "../../definitions/maps.js";
import { SodaError } from "../../errors.js";
import type { Grid } from "../grid.js";
import { checkKey } from "../values.js";
import { type Address, parseAddress } from "./address.js";
import { RedisBacking, TIMEOUT_MS } from "./backing.js";
import { probe } from "./client.js";
import type { Recorded } from "./partition.js";
import { RECEIPT_MS } from "./scripts.js";
import { Server } from "./server.js";

/** Enough to spread evenly over a few dozen primaries, and few enough to poll. A single server needs one. */
const CLUSTER_PARTITIONS = 64;
/** Opening takes several round trips, for which a timeout that suits one call can be too short. */
const LEAST_OPENING_MS = 1_000;

/** The Redis maps of one process, and its connections to their servers. */
export class RedisMaps {
  readonly #servers = new Map<string, Promise<Server>>();
  /** By timeout and URL, so that no call waits as long as a more patient one. */
  readonly #probes = new Map<string, ReturnType<typeof probe>>();
  /** By prefix, since a name may be dropped and used again. */
  readonly #backings = new Map<string, RedisBacking>();
  /** The address that this process has been given for a map, which it prefers to the recorded one. */
  readonly #given = new Map<string, Address>();
  readonly #verified = new Map<string, number>();
  #closed = false;

  constructor(private readonly grid: Grid) {}

  get backings(): RedisBacking[] {
    return [...this.#backings.values()];
  }

  async open(name: string, options: RedisMapOptions): Promise<RedisBacking> {
    const { redis, placeBy, backups, timeout } = options;
    const given = redis === true ? undefined : parseAddress(redis);
    if (placeBy !== undefined && checkKey(placeBy, "placeBy") === "")
      throw invalid("placeBy is empty", 'Pass a separator, such as ":".');
    if (backups !== undefined && !(Number.isInteger(backups) && backups >= 0))
      throw invalid(`backups is ${backups}`, "Use a whole number, 0 or more.");
    const timeoutMs = timeout === undefined ? undefined : Math.min(toMs(timeout, "timeout"), RECEIPT_MS / 2);
    const openingMs = Math.max(timeoutMs ?? TIMEOUT_MS, LEAST_OPENING_MS);

    const recorded: Recorded =
      (await this.grid.lookUp(name, true)) ?? (await this.#create(name, given, options, openingMs));
    if (placeBy !== undefined && placeBy !== recorded.placeBy)
      throw mismatch(
        name,
        recorded.placeBy === null ? "has no placeBy" : `has placeBy ${JSON.stringify(recorded.placeBy)}`,
        "It is fixed when a map is created.",
      );
    if (backups !== undefined && backups !== recorded.backups)
      throw mismatch(
        name,
        `has backups ${recorded.backups}`,
        "Change it with soda.alter_map(name, backups => n).",
      );
    const address =
      given ?? this.#given.get(recorded.prefix) ?? parseAddress(recorded.url ?? recorded.address);
    const server = await this.#connect(address, openingMs);
    await this.#verify(name, server, recorded, openingMs);
    if (given && given.url !== recorded.url) this.#given.set(recorded.prefix, given);

    const reload = () => this.open(name, { redis: true });
    const backing =
      this.#backings.get(recorded.prefix) ??
      new RedisBacking(name, this.grid.database, server, recorded, options.nearCacheMegabytes, reload);
    this.#backings.set(recorded.prefix, backing);
    return Object.assign(backing, { server, recorded, timeoutMs: timeoutMs ?? backing.timeoutMs });
  }

  async close(): Promise<void> {
    this.#closed = true;
    const servers = [...this.#servers.values()].map(async (server) => (await server).close());
    await Promise.allSettled([...this.backings.map((backing) => backing.close()), ...servers]);
  }

  async #create(
    name: string,
    address: Address | undefined,
    { placeBy, backups }: RedisMapOptions,
    timeoutMs: number,
  ): Promise<Recorded> {
    if (!address)
      throw new SodaError("unknown_object", `map "${name}" does not exist`, {
        hint: "Pass its server's URL as redis, to create it.",
      });
    const { isCluster, topology } = await this.#connect(address, timeoutMs);
    // A single server forgets a replica that is down, so that it has one is recorded.
    const least = backups ?? (topology.backups.get("") ? 1 : null);
    const values = [name, address.url, isCluster ? CLUSTER_PARTITIONS : 1, placeBy, least];
    await this.grid.administer("select soda.record_redis_map($1, $2, $3, $4, $5)", values);
    return this.grid.lookUp(name, true);
  }

  /**
   * One server has many addresses, and "localhost" is many servers. So the store has a marker, which any other
   * address must show. If the recorded one has none it gets the next generation, and the last is then refused.
   */
  async #verify(
    name: string,
    server: Server,
    { address, prefix, generation, mayWrite }: Recorded,
    timeoutMs: number,
  ): Promise<void> {
    const seen = `${prefix} ${server.shown}`;
    if (this.#verified.get(seen) === generation) return;
    const { database } = this.grid;
    const isRecorded = server.shown === address;
    const marker = `${prefix}:map`;
    const found = await server.persist(performance.now() + Math.min(timeoutMs, 10_000), async () => {
      const known = await server.client.get(marker);
      if (known !== null || !isRecorded) return Number(known ?? -1);
      if (mayWrite && (await server.client.set(marker, generation + 1, "NX")) && generation > 0)
        database.log({
          level: "warn",
          message: `map "${name}" starts empty: Redis at ${address} has lost its data, or is another server than before`,
        });
      return Number((await server.client.get(marker)) ?? generation);
    });
    if (found < generation)
      throw mismatch(
        name,
        `is kept in Redis at ${address}, and the server that answers at ${server.shown} is another, or an old copy`,
        "Open it with { redis: true }. To go on with this server: select soda.alter_map(name, redis => url).",
      );
    if (found > generation && mayWrite) {
      const recorded = database.clients.query("select soda.record_map_generation($1, $2)", [name, found]);
      // A transaction may have the only connection. Whoever opens the map next would record it too.
      if (Scope.isInside(database)) recorded.catch(() => {});
      else await recorded;
    }
    this.#verified.set(seen, found);
  }

  async #connect(address: Address, timeoutMs: number): Promise<Server> {
    if (this.#closed) throw closed();
    const known = this.#servers.get(address.url);
    if (known) return known;
    const key = `${timeoutMs} ${address.url}`;
    const probing =
      this.#probes.get(key) ?? probe(address, timeoutMs).finally(() => this.#probes.delete(key));
    this.#probes.set(key, probing);
    const { isCluster } = await probing;
    if (this.#closed) throw closed();
    let server = this.#servers.get(address.url);
    if (!server) {
      server = Scope.outside(() => Server.connect(address, isCluster, this.grid.database.log));
      this.#servers.set(address.url, server);
      server.catch(() => this.#servers.delete(address.url));
    }
    return server;
  }
}

function invalid(problem: string, hint: string): SodaError {
  return new SodaError("invalid_argument", problem, { hint });
}

function mismatch(name: string, problem: string, hint: string): SodaError {
  return new SodaError("store_mismatch", `map "${name}" ${problem}`, { hint });
}
