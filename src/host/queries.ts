import { ownPool, refuseSecondTransaction } from "../broker/client.js";
import type { Listener } from "../broker/listener.js";
import { Scope } from "../broker/scope.js";
import type { Database } from "../database/database.js";
import { Cache } from "../watch/cache.js";
import { Observer } from "../watch/observer.js";
import { Reruns } from "../watch/reruns.js";
import { Subscriptions } from "../watch/subscriptions.js";
import { QueryWatch, type Watch, type Watching, type WatchOptions } from "../watch/watch.js";

/** A broker's watches, cache and query subscriptions, which share one reader of the change log. */
export class WatchedQueries {
  readonly observer: Observer;
  readonly cache: Cache;
  readonly subscriptions: Subscriptions;
  readonly #watching: Watching;

  constructor(
    private readonly database: Database,
    listener: Listener,
    cacheMegabytes: number,
  ) {
    const observer = new Observer(database, listener);
    const reruns = new Reruns(observer.trouble);
    this.observer = observer;
    this.#watching = { observer, reruns, log: database.log, open: new Set(), clients: database.nested };
    this.subscriptions = new Subscriptions(database, listener, observer, reruns);
    this.cache = new Cache(observer, () => ownPool(database), cacheMegabytes * 2 ** 20);
  }

  watch<Row>(
    sql: string,
    values: readonly unknown[],
    callback: ((rows: Row[]) => unknown) | undefined,
    options: WatchOptions,
  ): Promise<Watch<Row>> {
    refuseSecondTransaction(this.database);
    return Scope.outside(() => new QueryWatch(this.#watching, sql, values, callback, options).start());
  }

  async close(): Promise<void> {
    const { observer, reruns, open } = this.#watching;
    reruns.close();
    this.cache.clear();
    await Promise.all([this.subscriptions.stop(), ...[...open].map((watch) => watch.close())]);
    await observer.close();
  }
}
