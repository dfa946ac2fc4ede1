import pg from "pg";
import { shortTypeName } from "../received.js";
import type { Census } from "./census.js";
import { isLentOut } from "./receivers.js";
import { msSince, type Queries, type Tally, tallied, UNSORTED } from "./tally.js";
import { type Wait, wait } from "./wait.js";
import { counted, shellWord } from "./wording.js";

/** How many of a service's held groups a status lists. The rest are only counted. */
const LISTED_GROUPS = 5;

export type HoldReason = "parked" | "retrying" | "unhandled" | "running";

export interface HeldGroup {
  readonly group: string;
  readonly key: string | null;
  /** The message that holds it up. */
  readonly messageId: string;
  readonly type: string;
  readonly attempts: number;
  readonly error: string | null;
  readonly heldMs: number;
}

export interface HoldsPart {
  readonly holds: (Tally & { hold: HoldReason; groups: HeldGroup[] })[];
  readonly discarded: (Tally & { why: string; error: string | null })[];
}

export const HOLDS: Queries<HoldsPart> = {
  // One group of each error comes first, so that an outage's thousands do not hide the odd one out.
  holds: `
    select queue_name as queue, service_name as service, reason as hold, ${tallied("held_at")},
      json_agg(json_build_object(
        'group', conversation_group_id, 'key', message_key, 'messageId', queuing_order::text,
        'type', message_type_name, 'attempts', attempts, 'error', error, 'heldMs', ${msSince("held_at")}
      ) order by place) filter (where place <= ${LISTED_GROUPS}) as groups
    from (
      select *, row_number() over (partition by service_name, reason order by repeats, queuing_order) as place
      from (
        select *, row_number() over (partition by service_name, reason, md5(error) order by queuing_order) as repeats
        from soda.held_groups
      ) h
    ) h
    group by 1, 2, 3 order by 1, 2, 3`,

  discarded: `
    select queue_name as queue, case when queue_name is null then service_name end as service, reason as why,
      min(error) as error, ${tallied("discarded_at")}
    from soda.discarded_messages group by 1, 2, 3, ${UNSORTED} order by 1, 2, 3`,
};

export function held(tally: Census["holds"][number], census: Census): Wait {
  const groups = tally.groups.map((group) => ({ ...group, type: shortTypeName(group.type) }));
  const subject = `${counted(tally.count, "group")} of service "${tally.service}"`;
  const which = tally.count === 1 ? groups[0]?.group : `--queue ${shellWord(tally.queue ?? "")}`;
  const advice: Record<HoldReason, [state: string, fix: string]> = {
    parked: ["parked", `Fix the cause, then: soda retry ${which} (or give up: soda discard ${which})`],
    retrying: ["backing off after a failure", `Wait, or skip the delay: soda retry ${groups[0]?.group}`],
    unhandled: ["waiting with no handler for the message", "Start a host that has one: soda serve <module>"],
    running: isLentOut(tally, census)
      ? ["waiting for a receiver's outcome", "Wait: the receiver settles it, or its lease lapses."]
      : ["waiting for a handler that runs outside a transaction", "Wait: it ends or reaches its deadline."],
  };
  const [state, fix] = advice[tally.hold];
  return { ...wait(tally.hold, tally, `${subject} ${state}`, fix), groups };
}

export function discarded(tally: Census["discarded"][number]): Wait {
  const { queue, why, error } = tally;
  const name = queue ?? tally.service ?? "";
  const [place, parameter] = queue === null ? ["for service", "to_service"] : ["from queue", "queue"];
  const example = error === null ? "" : `, such as for: ${error}`;
  const summary = `${counted(tally.count, `${why} message`)} kept ${place} "${name}"${example}`;
  const purge = `select soda.purge_discarded(${parameter} => ${pg.escapeLiteral(name)}, reason => ${pg.escapeLiteral(why)})`;
  const isOurs = queue === null && why !== "duplicate";
  const resend = isOurs
    ? ` Send the posts again: select soda.resend(${pg.escapeLiteral(name)}, ${pg.escapeLiteral(why)}).`
    : "";
  return wait(
    "discarded",
    tally,
    summary,
    `Look: soda peek ${shellWord(name)} --discarded.${resend} Remove them: ${purge}`,
  );
}
