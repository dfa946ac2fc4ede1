import { nextTime } from "../broker/schedules.js";
import { BEGIN, type Session } from "../database/session.js";
import { describeError } from "../errors.js";

interface DueSchedule {
  name: string;
  cron: string;
  time_zone: string;
  after_ms: string;
}

/** Posts for each schedule that is due, and sets its next time. Returns whether there were any. */
export async function runSchedules(session: Session): Promise<boolean> {
  session.send(BEGIN);
  const { rows } = await session.query<DueSchedule>("select * from soda.due_schedules()");
  for (const { name, cron, time_zone, after_ms } of rows) {
    const outcome = await nextTime(cron, time_zone, new Date(Number(after_ms))).then(
      (next) => [next, null],
      (error) => [null, describeError(error)],
    );
    await session.query("select soda.advance_schedule($1, $2, $3)", [name, ...outcome]);
  }
  await session.query("commit");
  return rows.length > 0;
}
