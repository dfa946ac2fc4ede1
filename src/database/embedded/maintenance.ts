import { type Backend, QueryError } from "./backend.js";
import type { Session } from "./session.js";

const MEGABYTE = 1024 * 1024;
/** Also about the most log that a restart after a crash must replay. */
const CHECKPOINT_WAL_BYTES = 32 * MEGABYTE;
const SURVEY_WAL_BYTES = 2 * MEGABYTE;
/** Unlogged and temporary tables fill with dead rows while writing almost no log. */
const SURVEY_WORK_MS = 1000;
/** ANALYZE reads up to 30,000 rows however few have changed, so it is held to a share of the time. */
const ANALYZE_SHARE = 0.05;

const TABLES_DUE = `
  select c.oid::regclass, due.to_vacuum, due.to_analyze
  from pg_class c
  left join (
    select i.indrelid, sum(x.relpages) as pages
    from pg_index i join pg_class x on x.oid = i.indexrelid group by i.indrelid
  ) indexes on indexes.indrelid = c.oid,
  lateral (
    select greatest(c.reltuples, 0) as live, pg_stat_get_dead_tuples(c.oid) as dead,
      500 + 4 * coalesce(indexes.pages, 0) as overhead,
      not exists (
        select from pg_options_to_table(c.reloptions)
        where case when option_name = 'autovacuum_enabled' then not option_value::boolean end
      ) as enabled
  ) t,
  lateral (
    select
      -- Autovacuum's defaults against wraparound.
      age(c.relfrozenxid) > 200000000 or mxid_age(c.relminmxid) > 400000000
      or t.enabled and (
        -- A vacuum reads the table and its indexes, which do not shrink when a backlog drains.
        -- Waiting for changes in proportion to both keeps the cost per row constant.
        t.dead > t.overhead + 0.2 * t.live
        or pg_stat_get_ins_since_vacuum(c.oid) > t.overhead + t.live
        -- An exit without close() erases the counts, so this table may hold any number of dead rows.
        or t.dead > 0 and pg_stat_get_last_vacuum_time(c.oid) is null and pg_relation_size(c.oid) > 512 * 1024
      ) as to_vacuum,
      t.enabled and c.relkind <> 't' and c.oid <> 'pg_statistic'::regclass
        and pg_stat_get_mod_since_analyze(c.oid) > 500 + 0.1 * t.live as to_analyze
  ) due
  where c.relkind in ('r', 'm', 't') and (due.to_vacuum or due.to_analyze)
  order by pg_stat_get_last_analyze_time(c.oid) nulls first`;

/** Does the work of autovacuum and the checkpointer, which PGlite lacks. It has no timer: work drives it. */
export class Maintenance {
  readonly #backend: Backend;
  readonly #session: Session;
  readonly #warned = new Set<string>();
  #checkpointedAt: number;
  #surveyedAt: number;
  #workMs = 0;
  #analyzeBudgetMs = 0;

  constructor(backend: Backend, session: Session) {
    this.#backend = backend;
    this.#session = session;
    this.#checkpointedAt = this.#surveyedAt = backend.walBytes;
  }

  recordWork(durationMs: number): void {
    this.#workMs += durationMs;
    this.#analyzeBudgetMs += durationMs * ANALYZE_SHARE;
  }

  /** Call between transactions. */
  runIfDue(): void {
    const backend = this.#backend;
    // Fixed marks in the log, not a distance from the start, so that many short runs add up to a survey.
    const mark = Math.ceil(this.#surveyedAt / SURVEY_WAL_BYTES) * SURVEY_WAL_BYTES;
    if (backend.walBytes <= mark && this.#workMs < SURVEY_WORK_MS) return;
    this.#session.vacate();
    this.#tendTables();
    if (backend.walBytes - this.#checkpointedAt >= CHECKPOINT_WAL_BYTES) {
      this.#attempt("checkpoint");
      this.#checkpointedAt = backend.walBytes;
    }
    this.#surveyedAt = backend.walBytes;
    this.#workMs = 0;
  }

  #tendTables(): void {
    // Otherwise the session publishes its counts at most once a second.
    this.#attempt("select pg_stat_force_next_flush()");
    for (const [table, vacuum, analyze] of this.#attempt<[string, string, string]>(TABLES_DUE)) {
      // A TOAST table is surveyed in its own right.
      if (vacuum === "t") this.#attempt(`vacuum (process_toast false) ${table}`);
      if (analyze === "t" && this.#analyzeBudgetMs > 0) {
        const started = performance.now();
        this.#attempt(`analyze ${table}`);
        this.#analyzeBudgetMs -= performance.now() - started;
      }
    }
  }

  /** One table that cannot be tended must not stop the engine, nor fail in silence. */
  #attempt<Row extends string[]>(sql: string): Row[] {
    try {
      return this.#backend.query<Row>(sql);
    } catch (error) {
      if (!(error instanceof QueryError)) throw error;
      if (!this.#warned.has(sql)) process.emitWarning(`"${sql}" failed: ${error.message}`, "SodaWarning");
      this.#warned.add(sql);
      return [];
    }
  }
}
