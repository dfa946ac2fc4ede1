import pg from "pg";
import type { Census } from "./census.js";
import type { HoldReason } from "./holds.js";
import { awaitingReceiver } from "./receivers.js";
import { msSince, type Queries, type Tally, total } from "./tally.js";
import { BACKLOG_MS, SERVE, type Wait, type WaitReason, wait } from "./wait.js";
import { counted } from "./wording.js";

interface Queue {
  readonly name: string;
  readonly enabled: boolean;
  readonly builtIn: boolean;
  readonly maxReaders: number | null;
  /** Such as "10 per 00:00:01". */
  readonly rateLimit: string | null;
  readonly procedure: string | null;
  readonly activation: boolean;
  /** It was activated, and no receive has followed. */
  readonly unanswered: boolean;
  readonly activationError: string | null;
}

export interface QueuesPart {
  readonly queues: Queue[];
  readonly messages: (Tally & { hold: HoldReason | "unchecked" | null })[];
}

export const QUEUES: Queries<QueuesPart> = {
  queues: `
    select q.name, q.enabled, q.built_in as "builtIn", q.max_readers as "maxReaders", q.procedure, q.activation,
      q.rate_limit || ' per ' || q.rate_period as "rateLimit", m.notified_at is not null as unanswered, m.error as "activationError"
    from soda.queues q left join soda.queue_monitors m on m.queue_name = q.name
    where (q.queue_id = any(soda.visible_queues())) is not false
    order by q.name`,

  messages: `
    select s.queue_name as queue, s.name as service, m.hold_reason as hold, sum(m.messages) as count,
      ${msSince("min(m.oldest_enqueue_time)")} as "oldestMs"
    from soda.message_counts m left join soda.services s using (service_id) group by 1, 2, 3 order by 1, 2, 3`,
};

export function diagnoseQueues(census: Census): Wait[] {
  const { queues, messages, hosts } = census;
  return [
    ...queues.flatMap((queue) => unread(queue, census)),
    ...messages.filter(({ hold }) => hold === "unchecked").map((tally) => unchecked(tally, hosts.length > 0)),
  ];
}

/** Why nothing takes the messages that are ready in a queue. */
function unread(queue: Queue, census: Census): Wait[] {
  const { messages, hosts, bridges, locked } = census;
  const { name, procedure } = queue;
  // A bridge gives its own reasons.
  const isBridged = ({ service }: Tally) => bridges.some(({ fromService }) => fromService === service);
  const ready = messages.filter((tally) => tally.queue === name && tally.hold === null && !isBridged(tally));
  const all = total(name, ready);
  const stopped = (reason: WaitReason, cause: string, fix: string) => [
    wait(reason, all, `${counted(all.count, "message")} in queue "${name}", ${cause}`, fix),
  ];
  const alter = (setting: string) => `select soda.alter_queue(${pg.escapeLiteral(name)}, ${setting})`;

  if (!queue.enabled) return stopped("queue_disabled", "which is disabled", alter("enabled => true"));
  if (queue.maxReaders === 0)
    return stopped("no_readers", "whose max_readers is 0", alter("max_readers => 1"));
  if (all.count === 0) return [];
  if (queue.builtIn) return hosts.length > 0 ? [] : stopped("no_host", "and no host to clear it", SERVE);

  const unserved = ready.filter(
    ({ service }) => !hosts.some((host) => host.services.includes(service ?? "")),
  );
  if (unserved.length > 0) {
    if (procedure === null) return unserved.flatMap((tally) => noHost(tally, census));
    if (!queue.activation)
      return stopped("activation_off", "whose activation is off", alter("activation => true"));
    if (queue.activationError !== null) {
      const cause = `whose procedure ${procedure} failed: ${queue.activationError}`;
      return stopped("procedure_failed", cause, "Fix the procedure. A host runs it again within seconds.");
    }
    if (queue.unanswered) {
      const fix = `Have it call soda.receive on this queue, then: ${alter("activation => true")}`;
      return stopped(
        "procedure_not_receiving",
        `whose procedure ${procedure} returned without receiving`,
        fix,
      );
    }
    if (hosts.length === 0) return stopped("no_host", `and no host to run its procedure ${procedure}`, SERVE);
  }
  if (queue.rateLimit !== null) {
    return stopped(
      "rate_limited",
      `whose rate limit is ${queue.rateLimit}`,
      "Wait, or raise the service's rateLimit.",
    );
  }
  const behindLocks = total(
    name,
    locked.filter((tally) => tally.queue === name),
  );
  if ((all.oldestMs ?? 0) < BACKLOG_MS || behindLocks.count >= all.count) return [];
  return stopped("backlog", "whose readers are behind", "Add readers: soda serve --readers N");
}

function noHost(tally: Tally, census: Census): Wait | Wait[] {
  const summary = `${counted(tally.count, "message")} for service "${tally.service}", which no host serves`;
  const module = census.modules.find(({ services }) => services.includes(tally.service ?? ""));
  if (module) {
    const fix = `Its code is stored in module "${module.name}". ${SERVE}, with no --services that leaves it out`;
    return wait("no_host", tally, summary, fix);
  }
  const fix = "Start a host for it: soda serve <module> (or receive them by hand)";
  return awaitingReceiver(tally, census) ?? wait("no_host", tally, summary, fix);
}

function unchecked(tally: Tally, hasHost: boolean): Wait {
  const summary = `${counted(tally.count, "message")} for service "${tally.service}" unchecked, until a host applies the schema`;
  const fix = hasHost ? "If this lasts, the stored schema is broken: the host's log says how." : SERVE;
  return wait("unchecked", tally, summary, fix);
}
