import pg from "pg";
import type { Census } from "./census.js";
import { noMessage } from "./dialogs.js";
import { type Queries, type Tally, tallied } from "./tally.js";
import { SERVE, type Wait, wait } from "./wait.js";
import { counted } from "./wording.js";

export interface TimersPart {
  readonly dueTimers: Tally[];
  readonly brokenSchedules: (Tally & { name: string; error: string })[];
}

export const TIMERS: Queries<TimersPart> = {
  dueTimers: `
    select null as queue, null as service, ${tallied("due_at")}
    from (
      select due_at from soda.group_timers
      union all select due_at from soda.delayed_posts
      union all select coalesce(due_at, now()) from soda.schedules where error is null
      union all select until from soda.held_groups
      union all select dialog_timer from soda.conversation_endpoints
      union all select e.lifetime from soda.conversation_endpoints e
      where case when e.state = 'ER' then ${noMessage("m.message_sequence_number = -1")} end
    ) t
    where due_at <= now() having count(*) > 0`,

  brokenSchedules: `
    select null as queue, service_name as service, 1 as count, null as "oldestMs", name, error
    from soda.schedules where error is not null order by name`,
};

export function diagnoseTimers({ hosts, dueTimers, brokenSchedules }: Census): Wait[] {
  // A host fires them within a second.
  return [...(hosts.length > 0 ? [] : dueTimers.map(timersDue)), ...brokenSchedules.map(brokenSchedule)];
}

function timersDue(tally: Tally): Wait {
  return wait("timers_due", tally, `${counted(tally.count, "timer")} due, and no host to fire timers`, SERVE);
}

function brokenSchedule(tally: Census["brokenSchedules"][number]): Wait {
  const fix = `Set it again, or: select soda.drop_schedule(${pg.escapeLiteral(tally.name)})`;
  return wait("schedule_broken", tally, `schedule "${tally.name}" has stopped: ${tally.error}`, fix);
}
