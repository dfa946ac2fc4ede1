import type { Database } from "../database/database.js";
import { BEGIN } from "../database/session.js";
import type { Contract, InitiatorTypes } from "../definitions/contract.js";
import type { Offering } from "../definitions/handlers.js";
import type { MapOpener } from "../definitions/maps.js";
import type { MessageType } from "../definitions/message-type.js";
import type { OpenDialog, TransactionOption } from "../definitions/messaging.js";
import { nameOf } from "../definitions/name-of.js";
import type { AnyRow, Querier, QueryResult } from "../definitions/query.js";
import type { Service } from "../definitions/service.js";
import type { SubscribeOptions } from "../definitions/topics.js";
import { SodaError } from "../errors.js";
import { CHANNEL, scalar } from "./channel.js";
import { beginDialog, DialogHandle, type RelatedDialogOptions } from "./dialog.js";
import { mapsIn } from "./maps.js";
import { type ReceivedFrom, type ReceiveOptions, receiveIn } from "./receive.js";
import { Scope } from "./scope.js";
import { inCallOrder } from "./send-order.js";
import { Sender } from "./sender.js";
import { selection } from "./topics.js";
import { channelFor } from "./verb-options.js";

/** The verbs of a broker and of a transaction. */
export class Verbs extends Sender {
  /** Creates the initiator's side. The target hears of it with the first message. */
  beginDialog<Used extends Contract, Offered extends Contract>(
    from: Service | string,
    to: Offering<Offered, Used> | string,
    contract: Used,
    options?: RelatedDialogOptions,
  ): Promise<OpenDialog<InitiatorTypes<Used>>> {
    return beginDialog(this[CHANNEL], [nameOf(from), nameOf(to), nameOf(contract)], options);
  }

  /** From its commit on, the service gets what is published to the pattern. The same call again does nothing. */
  subscribe(
    service: Service | string,
    pattern: string,
    options: SubscribeOptions & TransactionOption = {},
  ): Promise<void> {
    const channel = channelFor("subscribe()", options, this[CHANNEL]);
    return inCallOrder(channel, undefined, async () => {
      await channel.query("select soda.subscribe($1, $2, $3::text::jsonb, $4)", [
        nameOf(service),
        ...selection(pattern, options),
      ]);
    });
  }

  /** Without a filter, it removes all of the service's subscriptions to the pattern. False if there was none. */
  unsubscribe(
    service: Service | string,
    pattern: string,
    options: Pick<SubscribeOptions, "filter"> & TransactionOption = {},
  ): Promise<boolean> {
    const channel = channelFor("unsubscribe()", options, this[CHANNEL]);
    return inCallOrder(channel, undefined, () => {
      const values = [nameOf(service), ...selection(pattern, options).slice(0, 2)];
      return scalar<boolean>(channel.query("select soda.unsubscribe($1, $2, $3::text::jsonb)", values));
    });
  }

  /** A dialog that was begun or received earlier, by its handle. */
  dialog<Sendable extends MessageType = MessageType>(handle: string): OpenDialog<Sendable> {
    return new DialogHandle(this[CHANNEL], handle);
  }
}

export class Transaction extends Verbs implements Querier {
  readonly #scope: Scope;

  constructor(scope: Scope) {
    super(scope);
    this.#scope = scope;
  }

  /** A map whose calls are part of this transaction. */
  get map(): MapOpener {
    return mapsIn(this.#scope);
  }

  /** Without values, the text may hold several statements. */
  query<Row = AnyRow>(sql: string, values?: readonly unknown[]): Promise<QueryResult<Row>> {
    return this.#scope.call(sql, [values ?? []], isScript(sql, values) ? "script" : "unnamed");
  }

  queryMany<Row = AnyRow>(
    sql: string,
    valueLists: readonly (readonly unknown[])[],
  ): Promise<QueryResult<Row>> {
    return this.#scope.call(sql, valueLists, "unnamed");
  }

  /** Takes the messages of one group, and keeps the group locked until the transaction ends. */
  async receive<Source extends Service | string>(
    source: Source,
    options: ReceiveOptions = {},
  ): Promise<ReceivedFrom<Source>[]> {
    return (await receiveIn(this.#scope, source, options)) as ReceivedFrom<Source>[];
  }
}

export function isScript(sql: string, values: readonly unknown[] | undefined): boolean {
  return !values?.length && String(sql).includes(";");
}

/** Commits if `work` succeeds, and rolls back if it throws. */
export function inTransaction<T>(database: Database, work: (scope: Scope) => T): Promise<Awaited<T>> {
  const pool = Scope.poolFor(database);
  return pool.use(async (session): Promise<Awaited<T>> => {
    await session.query(BEGIN);
    const scope = new Scope(database, session, pool === database.clients);
    const result = await scope.run(() => work(scope));
    // COMMIT of an aborted transaction answers ROLLBACK, with no error.
    if ((await session.query("commit")).command !== "COMMIT") {
      throw new SodaError(
        "transaction_aborted",
        "the transaction was rolled back, because a statement in it failed",
        {
          hint: "Let the error of that statement propagate, or roll back to a savepoint.",
        },
      );
    }
    return result;
  });
}
