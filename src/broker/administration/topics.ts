import pg from "pg";
import { msSince, type Queries, type Tally } from "./tally.js";
import { type Wait, wait } from "./wait.js";

export interface TopicsPart {
  readonly skipped: (Tally & { type: string; topic: string })[];
  readonly suspended: (Tally & { pattern: string; role: string })[];
  readonly unheard: Tally[];
}

export const TOPICS: Queries<TopicsPart> = {
  skipped: `
    select null as queue, service_name as service, 0 as count, ${msSince("since")} as "oldestMs", message_type_name as type, topic
    from soda.skipped_types`,

  suspended: `
    select null as queue, service_name as service, 0 as count, null as "oldestMs", min(pattern) as pattern,
      coalesce((select r.rolname from pg_roles r where r.oid::regrole::text = role), role) as role
    from soda.topic_subscriptions where suspended group by service_name, topic_subscriptions.role order by 2, 6`,

  unheard: `
    select queue_name as queue, name as service, 0 as count, null as "oldestMs" from soda.services s
    where at_most_once and not exists (select from soda.followers f where f.service_name = s.name) order by 2`,
};

/** What subscribers do not get. None of it is stored, so there is nothing to count. */
export function diagnoseTopics({ skipped, suspended, unheard }: TopicsPart): Wait[] {
  return [
    ...skipped.map((tally) =>
      wait(
        "type_skipped",
        tally,
        `service "${tally.service}" does not get "${tally.type}", published to "${tally.topic}", since its contracts do not take that type`,
        "Add the type to one of its contracts, or subscribe it with a narrower pattern or a list of types.",
      ),
    ),
    ...suspended.map((tally) =>
      wait(
        "subscription_suspended",
        tally,
        `service "${tally.service}" was subscribed to "${tally.pattern}" by role "${tally.role}", which may no longer read all of that`,
        `select soda.grant_subscribe(${pg.escapeLiteral(tally.pattern)}, ${pg.escapeLiteral(tally.role)}) (or unsubscribe it)`,
      ),
    ),
    ...unheard.map((tally) =>
      wait(
        "no_listener",
        tally,
        `service "${tally.service}" is at-most-once and no process runs it, so posts to it are lost`,
        "Start a host for it: soda serve <module>",
      ),
    ),
  ];
}
