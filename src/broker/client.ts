import type { Database } from "../database/database.js";
import { closed, type Pool } from "../database/pool.js";
import { BEGIN } from "../database/session.js";
import type { BrokerClaims } from "../definitions/claims.js";
import type { Contract, InitiatorTypes } from "../definitions/contract.js";
import type { Definition } from "../definitions/definition.js";
import { type Duration, toMs } from "../definitions/duration.js";
import type { BodyIn } from "../definitions/message-type.js";
import type { Addressee, BodyAnd, Properties, ReplyTo, TransactionOption } from "../definitions/messaging.js";
import { nameOf } from "../definitions/name-of.js";
import { checkCall } from "../definitions/options.js";
import type { AnyRow, QueryResult } from "../definitions/query.js";
import type { Service } from "../definitions/service.js";
import { SodaError } from "../errors.js";
import { type PeekedMessage, type PeekOptions, peek } from "./administration/peek.js";
import { type GroupSelector, type ResolvedGroup, resolve } from "./administration/resolve.js";
import { type Status, status } from "./administration/status.js";
import { CHANNEL, type Channel, scalar } from "./channel.js";
import { claimOf } from "./claims.js";
import { type DeployOptions, deploy } from "./deploy.js";
import { type DescribeOptions, type Description, describe } from "./discovery/describe.js";
import { Listener } from "./listener.js";
import { LoneDialogs } from "./lone-dialogs.js";
import { Merger } from "./merger.js";
import { PayloadObservers } from "./payload-observers.js";
import { issueMerged, issuePosts, type Posts } from "./post.js";
import {
  QUEUE_NAME,
  type ReceivedFrom,
  type ReceiveOptions,
  receive,
  receiveIn,
  sourceValues,
} from "./receive.js";
import { Requests } from "./requests.js";
import { type ScheduleOptions, schedule } from "./schedules.js";
import { isStatement, notAStatement, Scope } from "./scope.js";
import { allIssued } from "./send-order.js";
import { requestInTransaction } from "./sender.js";
import { inTransaction, isScript, Transaction, Verbs } from "./transaction.js";
import { RECEIVE_OPTIONS } from "./verb-options.js";
import { waitFor } from "./wait-for.js";

/** A `tx` is refused with its own reason. */
const REQUEST_OPTIONS = { timeout: true, properties: true, tx: true } as const;

/** What shares commits on one pool. */
interface Sharing {
  readonly posts: Merger<Posts>;
  readonly dialogs: LoneDialogs;
}

/** A connection to a broker: everything but running handlers. */
export class Client extends Verbs {
  protected readonly listener: Listener;
  protected readonly requests: Requests;
  protected closing = false;
  readonly #sharing: ReadonlyMap<Pool, Sharing>;
  readonly #observers: PayloadObservers;

  constructor(protected readonly database: Database) {
    const sharing = new Map(
      [database.clients, database.nested].map((pool) => [
        pool,
        { posts: new Merger(pool, issueMerged), dialogs: new LoneDialogs(pool) },
      ]),
    );
    super(ownTransactions(database, (pool) => sharing.get(pool) as Sharing));
    this.#sharing = sharing;
    this.listener = new Listener(database);
    this.#observers = new PayloadObservers(database, this.listener);
    this.requests = new Requests(database.clients, this.listener);
  }

  override get claims(): BrokerClaims {
    const claims = super.claims;
    const observe: BrokerClaims["observe"] = async (ticket, callback, options) => {
      checkCall("observe()", options, { since: true });
      const { version } = await claims.describe(ticket);
      if (this.closing) throw closed();
      return this.#observers.add(claimOf(ticket), options?.since ?? version, callback);
    };
    return { ...claims, observe };
  }

  get engine(): "postgres" | "embedded" {
    return this.database.engine.kind;
  }

  /** Stores services and endpoints, and what they need. Returns what it changed. */
  async deploy(definitions: readonly Definition[], options: DeployOptions = {}): Promise<string[]> {
    checkCall("deploy()", options, { check: true, revert: true });
    return ownPool(this.database).use((session) => deploy(session, definitions, options, this.database.log));
  }

  /** Runs SQL as its own transaction. Without values, the text may hold several statements. */
  async query<Row = AnyRow>(sql: string, values?: readonly unknown[]): Promise<QueryResult<Row>> {
    if (!isStatement(sql, [values ?? []])) throw notAStatement();
    return ownPool(this.database).use((session) =>
      isScript(sql, values) ? session.script<Row>(sql) : session.call<Row>(sql, [values ?? []], "unnamed"),
    );
  }

  /** Commits when `work` resolves, and rolls back when it throws. */
  async transaction<T>(work: (tx: Transaction) => T): Promise<Awaited<T>> {
    refuseSecondTransaction(this.database);
    return inTransaction(this.database, (scope) => work(new Transaction(scope)));
  }

  /** A whole dialog: sends one message, waits for the reply, ends, and returns the reply's body. */
  override async request<Offered extends Contract, Type extends InitiatorTypes<Offered>>(
    to: Addressee<Offered>,
    type: Type,
    ...[body, options]: BodyAnd<Type, { timeout?: Duration; properties?: Properties }>
  ): Promise<ReplyTo<Offered, Type>> {
    if (Scope.isInside(this.database) || (options as TransactionOption | undefined)?.tx !== undefined)
      throw requestInTransaction();
    checkCall("request()", options, REQUEST_OPTIONS);
    const timeoutMs = toMs(options?.timeout ?? "30s", "timeout");
    return (await this.requests.request(to, type, body, timeoutMs, options?.properties)) as ReplyTo<
      Offered,
      Type
    >;
  }

  /**
   * Takes the messages of one group. With `work`, they are acknowledged only if it succeeds, in its
   * transaction; with neither `work` nor `tx`, at once. While it waits it holds no connection.
   */
  async receive<Source extends Service | string>(
    source: Source,
    options: ReceiveOptions = {},
    work?: (messages: ReceivedFrom<Source>[], tx: Transaction) => unknown,
  ): Promise<ReceivedFrom<Source>[]> {
    type Messages = ReceivedFrom<Source>[];
    checkCall("receive()", options, RECEIVE_OPTIONS);
    const home = this[CHANNEL];
    if (options.tx !== undefined) {
      if (!work) return (await receiveIn(home, source, options)) as Messages;
      throw new SodaError("invalid_argument", "receive() got both a tx and a function", {
        hint: "Pass one.",
      });
    }
    refuseSecondTransaction(this.database);
    const deadline = performance.now() + toMs(options.timeout ?? 0, "timeout");
    const look = () =>
      inTransaction(this.database, async (scope) => {
        if (this.closing) throw closed();
        // A zero timeout passes over a locked group, where none would wait for it.
        const patience = options.timeout === undefined ? undefined : "0";
        const messages = (await receive(scope, source, options, patience, work ? scope : home)) as Messages;
        if (messages.length === 0) return undefined;
        await work?.(messages, new Transaction(scope));
        return messages;
      });
    const first = await look();
    if (first || performance.now() >= deadline) return first ?? [];

    const sql = `select queue_id from soda.queues where name = ${QUEUE_NAME}`;
    const doorbell = this.listener.doorbell(Number(await scalar(home.query(sql, sourceValues(source)))));
    return (await this.whileWaiting(() => waitFor(doorbell, () => deadline - performance.now(), look))) ?? [];
  }

  /** Creates or replaces a schedule, which posts once at each of its times, however many hosts run. */
  schedule<Offered extends Contract, Type extends InitiatorTypes<Offered>>(
    name: string,
    to: Addressee<Offered> | string,
    type: Type,
    body: BodyIn<Type>,
    options: ScheduleOptions,
  ): Promise<void> {
    return schedule(this[CHANNEL], name, nameOf(to), type, body, options);
  }

  async unschedule(name: string): Promise<void> {
    await this.query("select soda.drop_schedule($1)", [name]);
  }

  /** Posts a service's archived posts to it again, in their first order. Returns how many. */
  async replay(
    service: Service | string,
    options: { since?: Date; until?: Date; key?: string } = {},
  ): Promise<number> {
    checkCall("replay()", options, { since: true, until: true, key: true });
    const { since, until, key } = options;
    return Number(
      await scalar(this.query("select soda.replay($1, $2, $3, $4)", [nameOf(service), since, until, key])),
    );
  }

  /** The queues, the hosts, and every reason that something waits. */
  async status(): Promise<Status> {
    return status(ownPool(this.database));
  }

  /** The services, contracts, types and policies, or those that a search finds. */
  async describe(search: DescribeOptions = {}): Promise<Description> {
    return describe(ownPool(this.database), search);
  }

  /** The first messages of a queue. It locks and removes nothing. */
  async peek(queue: string, options: PeekOptions = {}): Promise<PeekedMessage[]> {
    checkCall("peek()", options, { limit: true, discarded: true });
    return peek(ownPool(this.database), queue, options);
  }

  /** Gives each selected group's failed message a fresh set of attempts, in its old place. */
  async retry(selector: GroupSelector): Promise<ResolvedGroup[]> {
    return resolve(ownPool(this.database), "retry", selector);
  }

  /** Moves each selected group's failed message to `soda.discarded_messages`, and lets the rest go on. */
  async discard(selector: GroupSelector): Promise<ResolvedGroup[]> {
    return resolve(ownPool(this.database), "discard", selector);
  }

  /** Wraps a wait for messages, which may depend on timers or schema checks. */
  protected whileWaiting<T>(wait: () => Promise<T>): Promise<T> {
    return wait();
  }

  /** Waits for the sends that were called but not awaited. */
  protected async stored(): Promise<void> {
    await allIssued(this[CHANNEL]);
    await Promise.all(
      [...this.#sharing.values()].flatMap(({ posts, dialogs }) => [posts.drained(), dialogs.drained()]),
    );
  }

  protected async disconnect(graceMs: number): Promise<void> {
    this.closing = true;
    await this.#observers.close();
    await allIssued(this[CHANNEL]);
    // Together, since a post may need the connection of a receiver that still waits.
    await Promise.all([this.stored(), this.requests.close(), this.listener.close()]);
    await this.database.close(graceMs);
  }
}

/** The channel on which each verb is a transaction of its own. */
function ownTransactions(database: Database, sharingOf: (pool: Pool) => Sharing): Channel {
  return {
    track: (verb) => verb,
    admit: () => refuseSecondTransaction(database),
    transact: (work) => inTransaction(database, work),
    query: (sql, values) => Scope.poolFor(database).query(sql, values),
    dialogs: () => sharingOf(Scope.poolFor(database)).dialogs,
    post(posts) {
      const pool = Scope.poolFor(database);
      const merger = sharingOf(pool).posts;
      // An idempotency key can wait for another transaction, and must not take other posts with it.
      if (posts.wires.length === 1 && !posts.idempotencyKeys)
        return merger.add(posts, posts.wires[0]?.length ?? 0).then(() => 1);
      return pool.use(async (session) => {
        session.send(BEGIN);
        const [stored] = await Promise.all([issuePosts(session, posts), session.query("commit")]);
        return stored;
      });
    },
  };
}

/** Where the running code gets a transaction of its own. */
export function ownPool(database: Database): Pool {
  refuseSecondTransaction(database);
  return Scope.poolFor(database);
}

export function refuseSecondTransaction(database: Database): void {
  if (!database.singleSession || !Scope.isInside(database)) return;
  throw new SodaError(
    "inside_transaction",
    "the embedded engine has one session, and this code is already using it",
    {
      hint: "Use the handler's ctx, or the tx of broker.transaction(), in place of the broker.",
    },
  );
}
