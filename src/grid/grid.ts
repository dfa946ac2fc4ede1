import { refuseSecondTransaction } from "../broker/client.js";
import type { Listener } from "../broker/listener.js";
import { mapOpeners } from "../broker/maps.js";
import type { Requests } from "../broker/requests.js";
import { Scope } from "../broker/scope.js";
import type { Database } from "../database/database.js";
import { closed } from "../database/pool.js";
import { needingRight } from "../database/translate-error.js";
import type { MapOptions, RedisMapOptions } from "../definitions/maps.js";
import { checkName } from "../definitions/message-type.js";
import { checkCall, type OptionNames } from "../definitions/options.js";
import { SodaError } from "../errors.js";
import { within } from "../within.js";
import { DatabaseBacking } from "./database/backing.js";
import { DatabaseFeed } from "./database/feed.js";
import { Keeper } from "./keeper.js";
import { MapHandle } from "./map.js";
import type { RedisBacking } from "./redis/backing.js";
import type { RedisMaps } from "./redis/maps.js";

type Options = MapOptions & Partial<RedisMapOptions>;

/** The maps of one process. */
export class Grid {
  readonly #feed: DatabaseFeed;
  readonly #inDatabase = new Map<string, DatabaseBacking>();
  readonly #keeper: Keeper;
  #inRedis: Promise<RedisMaps> | undefined;
  #closed = false;

  constructor(
    readonly database: Database,
    listener: Listener,
    readonly requests: Requests,
  ) {
    this.#feed = new DatabaseFeed(database.watching, listener);
    this.#keeper = new Keeper(this, listener);
    mapOpeners.set(database, (scope, name, options: Options = {}) => {
      if (options.redis !== undefined) return this.open(name, options);
      check(name, options);
      return new MapHandle(this, name, this.inDatabase(name, options).boundTo(scope), options);
    });
  }

  async open(name: string, options: Options = {}): Promise<MapHandle> {
    check(name, options);
    if (options.redis !== undefined)
      return new MapHandle(this, name, await this.inRedis(name, options as RedisMapOptions), options);
    await this.lookUp(name, false);
    return new MapHandle(this, name, this.inDatabase(name, options), options);
  }

  /** What is recorded of a map. In a transaction, a new one is recorded only by its first write. */
  async lookUp(name: string, inRedis: boolean) {
    const scope = Scope.isInside(this.database) ? Scope.current() : undefined;
    const sql = "select soda.open_map($1, $2, $3) as map";
    return (await (scope ?? this.database.clients).query(sql, [name, inRedis, !scope])).rows[0].map;
  }

  /** Runs one of the owner's statements, as its own transaction. */
  async administer(sql: string, values: unknown[]): Promise<void> {
    refuseSecondTransaction(this.database);
    await needingRight("change the definitions of maps", "Do it as the role that owns the soda schema.", () =>
      Scope.poolFor(this.database).query(sql, values),
    );
  }

  inDatabase(name: string, { nearCacheMegabytes }: MapOptions = {}): DatabaseBacking {
    const backing =
      this.#inDatabase.get(name) ?? new DatabaseBacking(name, this.database, this.#feed, nearCacheMegabytes);
    this.#inDatabase.set(name, backing);
    return backing;
  }

  async inRedis(name: string, options: RedisMapOptions): Promise<RedisBacking> {
    if (this.#closed) throw closed();
    this.#inRedis ??= import("./redis/maps.js").then(({ RedisMaps }) => new RedisMaps(this));
    return (await this.#inRedis).open(name, options);
  }

  /** From now on this process helps to bring changes to their sinks. */
  keepSinks(): void {
    this.#keeper.start();
  }

  /** Lets writes finish for up to `graceMs`. */
  async close(graceMs: number): Promise<void> {
    const redis = await this.#inRedis;
    const locals = [...this.#inDatabase.values(), ...(redis?.backings ?? [])].map(({ local }) => local);
    const drained = locals.map(({ turns }) => turns.drained());
    await within(graceMs, Promise.all([this.#keeper.stop(), this.#feed.close(), ...drained]));
    this.#closed = true;
    for (const local of locals) local.close();
    await within(
      1_000,
      Promise.resolve(this.#inRedis).then((maps) => maps?.close()),
    );
  }
}

const OPTIONS: OptionNames<Options> = {
  schema: true,
  ttl: true,
  nearCacheMegabytes: true,
  redis: true,
  placeBy: true,
  backups: true,
  timeout: true,
};

function check(name: string, options: Options): void {
  checkName("map", name);
  checkCall(`map "${name}"`, options, OPTIONS);
  const { nearCacheMegabytes: megabytes = 0, placeBy, backups, timeout } = options;
  // Usually an environment variable that is not set. Processes that have it would be using another map.
  if ("redis" in options && options.redis === undefined)
    throw new SodaError("invalid_argument", `the redis option of map "${name}" is undefined`, {
      hint: "Pass a URL, or leave the option out for a map in the database.",
    });
  if (!("redis" in options) && (placeBy ?? backups ?? timeout) !== undefined)
    throw new SodaError("invalid_argument", `map "${name}" has options for Redis, and no redis`, {
      hint: "Pass redis too, or leave out placeBy, backups and timeout.",
    });
  if (!(Number.isFinite(megabytes) && megabytes >= 0))
    throw new SodaError("invalid_argument", `nearCacheMegabytes is ${megabytes}`, { hint: "Use 0 or more." });
}
