import { Client, ownPool, refuseSecondTransaction } from "../broker/client.js";
import type { DescribeOptions } from "../broker/discovery/describe.js";
import { Scope } from "../broker/scope.js";
import type { Transaction } from "../broker/transaction.js";
import type { Database } from "../database/database.js";
import type { Migration } from "../database/migrate.js";
import { closed } from "../database/pool.js";
import type { Contract, InitiatorTypes } from "../definitions/contract.js";
import { checkCount } from "../definitions/count.js";
import { byKind, type Definition } from "../definitions/definition.js";
import { type Duration, toMs } from "../definitions/duration.js";
import type { DatabaseMap, MapOptions, RedisMap, RedisMapOptions } from "../definitions/maps.js";
import type { MessageType } from "../definitions/message-type.js";
import type { Addressee } from "../definitions/messaging.js";
import { nameOf } from "../definitions/name-of.js";
import { checkCall } from "../definitions/options.js";
import type { Caller, Procedure } from "../definitions/procedure.js";
import type { AnyRow, QueryResult } from "../definitions/query.js";
import type { LiveMessage } from "../definitions/topics.js";
import { SodaError } from "../errors.js";
import { Grid } from "../grid/grid.js";
import type { ListenOptions } from "../net/server.js";
import type { TlsOptions } from "../net/tls.js";
import { Host } from "../runtime/host.js";
import type { Follow, FollowOptions } from "../runtime/live/follower.js";
import type { Procedures } from "../runtime/procedures.js";
import { type Flushed, type FlushOptions, flush } from "../transport/flush.js";
import { Transport } from "../transport/transport.js";
import type { TsqlOutput } from "../tsql/run/output.js";
import type { TsqlSession } from "../tsql/session.js";
import { type AsyncTriggerOptions, creation } from "../watch/async-triggers.js";
import type { Cache } from "../watch/cache.js";
import type { Watch, WatchOptions } from "../watch/watch.js";
import { Bridges } from "./bridges.js";
import { Listening } from "./listening.js";
import { Modules } from "./modules.js";
import { WatchedQueries } from "./queries.js";

export interface StartOptions {
  /**
   * The most readers each queue gets in this process. A queue's `maxReaders` caps all processes together,
   * and is the default. With neither, a queue gets 8 (3 for `onBatch`), and more while those are all stuck.
   */
  readers?: number | undefined;
}

export interface BrokerOptions {
  /** For listening, and for talking to other databases' hosts. The database's own TLS is set in its URL. */
  tls?: TlsOptions | undefined;
  /** About how much `broker.cache` may hold. The default is 64. */
  cacheMegabytes?: number | undefined;
}

/** What `connect` returns: a client that can also run services, watch queries and talk to other databases. */
export class Broker extends Client {
  readonly cache: Omit<Cache, "noteWrite">;
  readonly modules: Omit<Modules, "stop">;
  readonly bridges: Omit<Bridges, "start" | "stop">;
  protected readonly host: Host;
  readonly #bridges: Bridges;
  readonly #modules: Modules;
  readonly #grid: Grid;
  readonly #queries: WatchedQueries;
  readonly #transport: Transport;
  readonly #listening: Listening;
  #closed: Promise<void> | undefined;

  constructor(
    database: Database,
    /** What `connect` did to the schema. */
    readonly migration: Migration,
    { tls, cacheMegabytes = 64 }: BrokerOptions = {},
  ) {
    super(database);
    this.host = new Host(database, this.listener, async (run) =>
      (await import("../tsql/activation.js")).activate({ ...run, listener: this.listener }),
    );
    this.#transport = new Transport(database, this.listener, tls);
    checkCount(cacheMegabytes, "cacheMegabytes");
    this.#queries = new WatchedQueries(database, this.listener, cacheMegabytes);
    const { observer, cache } = this.#queries;
    this.cache = cache;
    this.#grid = new Grid(database, this.listener, this.requests);
    this.#modules = new Modules(database, this.listener, this.host.procedures, () => this.start());
    this.modules = this.#modules;
    const { listener, requests, procedures } = this;
    const whileWaiting = this.whileWaiting.bind(this);
    const count = this.host.count.bind(this.host);
    const resources = { database, listener, requests, procedures, observer, count, whileWaiting };
    this.#listening = new Listening(resources, this.#transport, tls);
    this.#bridges = new Bridges(resources, tls);
    this.bridges = this.#bridges;
  }

  /**
   * Deploys the definitions, and runs their handlers and procedures in this process. From then on it is a host: it
   * also fires timers, checks bodies, runs activated procedures and dials routes, even with no services.
   */
  async start(definitions: readonly Definition[] = [], options: StartOptions = {}): Promise<void> {
    checkCall("start()", options, { readers: true });
    const { readers } = options;
    checkCount(readers, "readers");
    await this.deploy(definitions);
    if (this.#closed) throw closed();
    const { services, ...callable } = byKind(definitions);
    this.procedures.add(callable);
    await this.host.start(services, readers);
    if (this.#closed) return;
    this.#queries.subscriptions.start();
    this.#grid.keepSinks();
    this.#bridges.start();
    await this.#transport.dial();
  }

  /** Runs a procedure in this process, as a call over HTTP would. It rejects with what the procedure threw. */
  async call<Input, Output>(
    procedure: Procedure<Input, Output>,
    input: NoInfer<Input>,
    options: { caller?: Caller } = {},
  ): Promise<Output> {
    checkCall("call()", options, { caller: true });
    const call = { input: JSON.stringify(input ?? {}), caller: options.caller, timeoutMs: 30_000 };
    const outcome = await this.#writing(this.procedures.run(procedure, call, ownPool(this.database)));
    return JSON.parse((outcome as { json: string }).json);
  }

  /** @internal For hosts of deployed modules. */
  get procedures(): Procedures {
    return this.host.procedures;
  }

  /**
   * Opens a connection that runs T-SQL. With `host`, this process becomes a host when a script first
   * waits, so that the procedures it is waiting for are activated.
   */
  async openTsql(output: TsqlOutput = {}, { host = false } = {}): Promise<TsqlSession> {
    refuseSecondTransaction(this.database);
    const { openSession } = await import("../tsql/session.js");
    return openSession(this.database, this.listener, output, (wait) =>
      host ? this.start() : this.whileWaiting(wait),
    );
  }

  /** What `describe` finds, as an AsyncAPI 3 document. */
  async asyncApi(search: DescribeOptions = {}): Promise<object> {
    const description = await this.describe(search);
    return (await import("../gateways/asyncapi.js")).asyncApi(description);
  }

  /** Calls back with a query's rows now, and whenever they have changed. */
  async watch<Row = AnyRow>(
    sql: string,
    values: readonly unknown[] = [],
    callback?: (rows: Row[]) => unknown,
    options: WatchOptions = {},
  ): Promise<Watch<Row>> {
    return this.#queries.watch(sql, values, callback, options);
  }

  /** Opens a map, and creates it if it is new: in the database, or with `redis` in Redis. */
  map<Value = unknown, Input = Value>(
    name: string,
    options: RedisMapOptions<Value, Input>,
  ): Promise<RedisMap<Value, Input>>;
  map<Value = unknown, Input = Value>(
    name: string,
    options?: MapOptions<Value, Input>,
  ): Promise<DatabaseMap<Value, Input>>;
  map(name: string, options?: MapOptions): Promise<unknown> {
    return this.#grid.open(name, options);
  }

  /**
   * Calls back with what is published to a pattern from now on, at most once and in order. Nothing is stored for
   * it, so it misses what is published while this process is not connected.
   */
  async follow<Type extends MessageType>(
    pattern: string,
    types: Type | readonly Type[],
    callbackOrOptions?: ((message: LiveMessage<Type>) => unknown) | FollowOptions,
    options?: FollowOptions,
  ): Promise<Follow<LiveMessage<Type>>> {
    refuseSecondTransaction(this.database);
    const [call, settings] =
      typeof callbackOrOptions === "function"
        ? [callbackOrOptions as (message: LiveMessage) => unknown, options]
        : [undefined, callbackOrOptions ?? options];
    const follow: Follow = await Scope.outside(() =>
      this.host.following.follow(pattern, [types].flat() as Type[], call, settings ?? {}),
    );
    return follow as Follow<LiveMessage<Type>>;
  }

  /** Posts each change of a table's rows to a service, in the writer's transaction. The same call again does nothing. */
  async createAsyncTrigger<Offered extends Contract>(
    to: Addressee<Offered> | string,
    type: InitiatorTypes<Offered>,
    options: AsyncTriggerOptions,
  ): Promise<void> {
    await this.query(...creation(nameOf(to), nameOf(type), options));
  }

  async dropAsyncTrigger(name: string): Promise<void> {
    await this.query("select soda.drop_async_trigger($1)", [name]);
  }

  override query<Row = AnyRow>(sql: string, values?: readonly unknown[]): Promise<QueryResult<Row>> {
    // Even a SELECT may have written.
    return this.#writing(super.query<Row>(sql, values));
  }

  override transaction<T>(work: (tx: Transaction) => T): Promise<Awaited<T>> {
    return this.#writing(super.transaction(work));
  }

  /** Serves the web endpoints and answers peers, until the broker closes. Returns the address. */
  listen(options: ListenOptions): Promise<string> {
    return this.#listening.listen(options);
  }

  /** Serves the endpoints' services and topics over AMQP 1.0, until the broker closes. Returns the address. */
  listenAmqp(options: ListenOptions): Promise<string> {
    return this.#listening.listenAmqp(options);
  }

  /** Waits until other databases have all that was committed for them before the call. It dials them if no host does. */
  async flush(options: FlushOptions = {}): Promise<Flushed> {
    checkCall("flush()", options, { timeout: true, forwarded: true });
    if (Scope.isInside(this.database)) {
      throw new SodaError("inside_transaction", "flush() cannot be used inside a transaction", {
        hint: "Its messages leave only at commit. Call it afterwards.",
      });
    }
    await this.stored();
    const hangUp = await this.#transport.dial();
    try {
      return await flush(this.database.clients, options);
    } finally {
      await hangUp();
    }
  }

  /** Lets calls and handlers finish for up to `timeout`, rolls back the rest, and closes every connection. */
  async close(options: { timeout?: Duration | undefined } = {}): Promise<void> {
    checkCall("close()", options, { timeout: true });
    const graceMs = Math.min(toMs(options.timeout ?? "10s", "timeout"), 2 ** 30);
    const deadline = performance.now() + graceMs;
    const leftMs = () => Math.max(deadline - performance.now(), 0);
    this.#closed ??= this.#listening
      // First, since a call may be waiting for a handler.
      .finishCalls(graceMs)
      .then(() =>
        Promise.all([this.host.stop(leftMs()), this.#modules.stop(leftMs()), this.#bridges.stop(leftMs())]),
      )
      // After the handlers, which may be waiting for an answer from another database.
      .then(() => this.#transport.drain(leftMs()))
      .then(() => Promise.all([this.#transport.close(), this.#listening.close(), this.#queries.close()]))
      .then(() => this.#grid.close(leftMs()))
      .then(() => this.disconnect(Math.max(leftMs(), 500)));
    return this.#closed;
  }

  /** Lets the cache show this process its own writes. */
  #writing<T>(work: Promise<T>): Promise<T> {
    return work.finally(() => this.#queries.cache.noteWrite());
  }

  protected override whileWaiting<T>(wait: () => Promise<T>): Promise<T> {
    return this.host.during(wait);
  }
}
