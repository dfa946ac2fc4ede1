import pg from "pg";
import type { Tally } from "./tally.js";
import { type Wait, wait } from "./wait.js";
import { counted } from "./wording.js";

// Not an anti-join, which would read every message.
export const noMessage = (condition: string) => `
  (select true from soda.messages m where m.conversation_handle = e.conversation_handle and ${condition} limit 1) is null`;

// While the far side's last message waits, the reason for that wait is the one to give.
export const HALF_CLOSED = `
  select s.queue_name as queue, s.name as service, count(*) as count, null as "oldestMs"
  from soda.conversation_endpoints e join soda.services s on s.name = e.service_name
  where case when e.state in ('DI', 'ER') and not e.is_system then ${noMessage("true")} end
  group by 1, 2 order by 1, 2`;

export function halfClosed(tally: Tally): Wait {
  const summary = `${counted(tally.count, "dialog")} half-closed: over for the far side, but not ended by service "${tally.service}"`;
  const fix =
    "select soda.end_conversation(conversation_handle) from soda.conversation_endpoints " +
    `where service_name = ${pg.escapeLiteral(tally.service ?? "")} and state in ('DI', 'ER')`;
  return wait("half_closed", tally, summary, fix);
}
