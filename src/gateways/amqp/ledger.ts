import { interval } from "../../broker/channel.js";
import type { Session } from "../../database/session.js";
import type { Queryable } from "../../definitions/query.js";
import { DEFAULT_RETRY } from "../../definitions/settings.js";
import { afterFailure } from "../../runtime/holds.js";
import { LEASE_MS } from "../../runtime/leases.js";
import type { Leased, Loan } from "./loan.js";

const LEASE = interval(LEASE_MS, "lease");

const LEND = `
  select token, id::text, group_id as "group", key, handle, attempts, body, message_type_id as "typeId", is_cut as "isCut",
    headers ->> 'topic' as topic, headers ->> 'properties' as properties,
    headers -> 'crossed' is not null as crossed, date_part('epoch', enqueued_at) * 1000 as "enqueuedMs"
  from soda.lease_messages($1, $2, $3, $4, $5)`;

const END = "soda.end_leases($1, $2, $3, $4, $5, $6)";

/** Leases up to `top` groups, with up to `depth` messages of each. */
export async function lend(
  on: Queryable,
  service: string,
  top: number,
  depth = 1,
  aheadBytes = 0,
): Promise<Leased[]> {
  return (await on.query(LEND, [service, top, LEASE, depth, aheadBytes])).rows;
}

export function renew(on: Queryable, loans: readonly Loan[]): Promise<unknown> {
  const sql = "select count(soda.extend_hold(l.g, l.t, $3)) from unnest($1::uuid[], $2::uuid[]) l (g, t)";
  return on.query(sql, [...leasesOf(loans), LEASE]);
}

/** Issues what each loan's outcome calls for. `receiver` gave the outcomes. */
export function settle(
  session: Session,
  loans: readonly Loan[],
  { queue, queueId, receiver }: { queue: string; queueId: number; receiver: string },
): void {
  const plain: Loan[] = [];
  for (const loan of loans) {
    const { current, outcome } = loan;
    if (!current || !outcome || !("reason" in outcome)) {
      plain.push(loan);
      continue;
    }
    const error = `${receiver} ${outcome.reason}`.slice(0, 4000).replaceAll("\0", "\\0");
    const { reason, delayMs } = afterFailure(
      DEFAULT_RETRY,
      current.attempts,
      error,
      outcome.kind === "rejected",
    );
    // Before its hold, as everyone takes them.
    session.send("select soda.lock_group($1)", [loan.group]);
    session.send(`select soda.hold_group($7, g, $8, $9, $10, $11, 0, $12) from unnest(${END}) g`, [
      ...endOf(queueId, [loan]),
      ...[queue, current.id, reason, interval(delayMs, "delay"), current.attempts + 1, error],
    ]);
  }
  if (plain.length > 0) session.send(`select from ${END}`, endOf(queueId, plain));
}

export function countsOf(loans: readonly Loan[]): { handled: number; failed: number } {
  return {
    handled: loans.reduce((sum, { accepted }) => sum + accepted.length, 0),
    failed: loans.filter(({ outcome }) => outcome && "reason" in outcome).length,
  };
}

function endOf(queueId: number, loans: readonly Loan[]): unknown[] {
  const ids = loans.flatMap(({ accepted }) => accepted);
  const places = loans.flatMap(({ accepted }, i) => accepted.map(() => i + 1));
  const givesBack = loans.some(({ outcome }) => outcome?.kind === "released" || outcome?.kind === "unsent");
  return [queueId, ...leasesOf(loans), `{${ids}}`, `{${places}}`, givesBack];
}

/** As array literals, which UUIDs need no escaping in. */
function leasesOf(loans: readonly Loan[]): string[] {
  return [loans.map(({ group }) => group), loans.map(({ token }) => token)].map((ids) => `{${ids}}`);
}
