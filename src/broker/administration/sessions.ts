import pg from "pg";
import type { Census } from "./census.js";
import { msSince, type Tally } from "./tally.js";
import { type Wait, wait } from "./wait.js";
import { counted } from "./wording.js";

interface Backend {
  readonly kind: "session";
  readonly pid: number;
  readonly role: string;
  readonly application: string;
  /** Null for another role's session, unless the caller has pg_read_all_stats. */
  readonly state: string | null;
}

type Holder = Backend | { readonly kind: "prepared transaction" | "replication slot"; readonly name: string };

/** Messages whose groups one transaction has locked. */
export type Locked = Tally & Holder & { readonly groups: number; readonly example: string };

/** The oldest thing that keeps vacuum from removing the rows of received messages. */
export type Horizon = Holder & { readonly oldestMs: number | null; readonly transactions: number };

export const LOCKED = `
  select queue_name as queue, service_name as service, pid, role, application_name as application, state,
    prepared_transaction as name, case when pid is null then 'prepared transaction' else 'session' end as kind,
    sum(messages) as count, count(*) as groups, ${msSince("min(waiting_since)")} as "oldestMs",
    coalesce('key "' || min(message_key) || '"', 'group ' || min(conversation_group_id::text)) as example
  from soda.locked_groups group by 1, 2, 3, 4, 5, 6, 7 order by 1, 2, 3`;

// Where its start is not known, its age in transactions has to do. Those that began later share its horizon.
export const HORIZON = `
  select kind, name, pid, role, application, state, transactions, ${msSince("since")} as "oldestMs"
  from (
    select 'session', null, pid, usename, application_name, state, greatest(age(backend_xid), age(backend_xmin)), xact_start
    from pg_stat_activity
    where (datname = current_database() or datname is null) and usename is not null and pid <> pg_backend_pid()
    union all
    select 'prepared transaction', gid, null, null, null, null, age(transaction), prepared
    from pg_prepared_xacts where database = current_database()
    union all
    select 'replication slot', slot_name, null, null, null, null, age(xmin), null from pg_replication_slots
  ) h (kind, name, pid, role, application, state, transactions, since)
  where transactions is not null and coalesce(since < now() - interval '1 minute', transactions > 50000)
  order by transactions desc, since limit 1`;

/** What other sessions hold up. */
export function diagnoseSessions(census: Census): Wait[] {
  return [...census.locked.map(locked), ...census.horizon.map(longTransaction)];
}

function locked(tally: Locked): Wait {
  const groups =
    tally.groups === 1 ? tally.example : `${counted(tally.groups, "group")}, such as ${tally.example},`;
  const summary = `${counted(tally.count, "message")} for service "${tally.service}": ${groups} locked by ${named(tally)}`;
  return wait("locked", tally, summary, release(tally));
}

function longTransaction(horizon: Horizon): Wait {
  const summary = `${named(horizon)} holds back vacuum by ${counted(horizon.transactions, "transaction")}, so received messages keep their space`;
  const tally = { queue: null, service: null, count: 1, oldestMs: horizon.oldestMs };
  return wait("long_transaction", tally, summary, release(horizon));
}

function release(holder: Holder): string {
  if (holder.kind === "session")
    return `Let it finish, or roll it back: select pg_terminate_backend(${holder.pid})`;
  const name = pg.escapeLiteral(holder.name);
  return holder.kind === "prepared transaction"
    ? `Commit it, or: rollback prepared ${name}`
    : `Let its standby catch up, or if that is gone: select pg_drop_replication_slot(${name})`;
}

function named(holder: Holder): string {
  if (holder.kind !== "session") return `${holder.kind} "${holder.name}"`;
  const { pid, role, application, state } = holder;
  const details = [`role "${role}"`, application && `application "${application}"`, state];
  return `session ${pid} (${details.filter(Boolean).join(", ")})`;
}
