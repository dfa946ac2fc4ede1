import { scalar } from "../broker/channel.js";
import type { Listener } from "../broker/listener.js";
import type { Database } from "../database/database.js";
import { hasCode, sqlstateOf } from "../database/translate-error.js";
import { Duty } from "../runtime/duty.js";
import type { Observer } from "./observer.js";
import { bind } from "./parameters.js";
import { isPassing, type Reruns } from "./reruns.js";
import { BEGIN_READING, IMPATIENTLY } from "./result.js";
import type { Cause, Shape } from "./shape.js";

const LOOK_MS = 1_000;
/** Where a new subscription would be announced. */
const IDLE_MS = 5_000;
/** A subscriber often subscribes again at once, and should find the triggers still there. */
const LINGER_MS = 2_000;

interface Stored {
  readonly id: string;
  readonly query: string;
  readonly parameters: (string | null)[];
  readonly tables: string[] | null;
  readonly settings: Record<string, string>;
  readonly digest: Buffer;
}

/** A host's watch over the subscriptions made in SQL. Several hosts may each keep one: a subscription fires once. */
export class Subscriptions {
  readonly #followed = new Map<string, Subscription>();
  readonly #duty = new Duty(() => this.look().catch(() => LOOK_MS));
  #tally: string | null = null;

  constructor(
    private readonly database: Database,
    private readonly listener: Listener,
    private readonly observer: Observer,
    private readonly reruns: Reruns,
  ) {
    listener.onSignal((signal) => {
      if (signal === "subscriptions") this.#duty.runSoon();
    });
  }

  start(): void {
    this.observer.isHost = true;
    this.#duty.start();
  }

  stop(): Promise<void> {
    return this.#duty.stop();
  }

  /** Returns the milliseconds until it should look again. */
  async look(): Promise<number> {
    const hears = !(await this.listener.session()).pooled;
    const { upkeep } = this.database;
    const [{ tally, ids, due_ms, untidy }] = (
      await upkeep.query("select * from soda.serve_subscriptions($1)", [this.#tally])
    ).rows;
    if (ids) {
      const stored = new Set<string>(ids);
      for (const [id, subscription] of this.#followed) {
        if (stored.delete(id)) continue;
        subscription.stop();
        this.#followed.delete(id);
      }
      for (const row of stored.size > 0
        ? (await upkeep.query<Stored>("select * from soda.read_subscriptions($1)", [[...stored]])).rows
        : []) {
        if (!this.#followed.has(row.id))
          this.#followed.set(row.id, new Subscription(row, this.observer, this.reruns));
      }
    }
    this.#tally = tally;
    if (untidy) await this.observer.tend();
    return Math.min(Math.max(due_ms, 20), hears && this.#followed.size === 0 ? IDLE_MS : LOOK_MS);
  }
}

class Subscription {
  #following: { shape: Shape; leave(): void } | undefined;
  #cause: Cause;
  #stopped = false;

  constructor(
    private readonly stored: Stored,
    private readonly observer: Observer,
    private readonly reruns: Reruns,
  ) {
    // The result may have changed before any host was watching.
    reruns.request(this);
  }

  stop(): void {
    this.#stopped = true;
    this.#following?.leave();
  }

  async run(): Promise<void> {
    if (this.#stopped) return;
    const cause = this.#cause;
    this.#cause = undefined;
    try {
      const verdict = await this.#check(cause).catch(blame);
      if (!verdict) return;
      const sql = "select soda.fire_subscription($1, $2, $3, $4)";
      if (await scalar<boolean>(this.observer.pool.query(sql, [this.stored.id, ...verdict])))
        return this.stop();
    } catch (error) {
      // Nothing was sent, so it is tried again.
      this.observer.trouble.note(error);
    }
    this.#cause ??= cause;
    this.reruns.retry(this);
  }

  async #check(cause: Cause): Promise<Verdict | undefined> {
    const { query: sql, parameters, tables, settings, digest } = this.stored;
    const stale = (next: Cause) => {
      this.#cause ??= next;
      this.reruns.request(this);
    };
    this.#following ??= await this.observer.follow(
      { sql, tables: tables ?? undefined, settings },
      { parameters: bind(parameters), stale },
      LINGER_MS,
    );
    const { shape, leave } = this.#following;
    if (this.#stopped) return void leave();
    if (shape.error) throw shape.error;
    const { rows } = await this.observer.pool.use((session) => {
      session.send(BEGIN_READING);
      session.send(IMPATIENTLY);
      shape.applySettings(session);
      const result = session.query("select digest, row_count::text from soda.query_result($1, $2, $3)", [
        sql,
        parameters,
        shape.inputs.ordered,
      ]);
      return Promise.all([result, session.query("rollback")]).then(([first]) => first);
    });
    if (digest.equals(rows[0].digest)) return undefined;
    return [cause === "alter" ? "object" : "data", cause, rows[0].row_count];
  }
}

type Verdict = [source: string, info: string | undefined, rowCount: string | undefined];

/** A query that no longer runs has changed too. */
function blame(error: unknown): Verdict {
  if (isPassing(error)) throw error;
  const sqlstate = sqlstateOf(error) ?? "";
  if (sqlstate === "42P01") return ["object", "drop", undefined];
  const isDefinition = sqlstate.startsWith("42") || hasCode(error, "unwatchable_query");
  return isDefinition ? ["object", "alter", undefined] : ["execution", "error", undefined];
}
