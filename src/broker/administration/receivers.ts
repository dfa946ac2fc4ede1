import pg from "pg";
import type { Census } from "./census.js";
import type { Tally } from "./tally.js";
import { BACKLOG_MS, type Wait, wait } from "./wait.js";
import { counted } from "./wording.js";

/** A service whose messages are taken over HTTP or AMQP. */
export interface Received {
  readonly service: string;
  /** Null for the subscriber of an AMQP link. */
  readonly endpoint: string | null;
}

export const RECEIVED = `
  select name as service, min(endpoint) as endpoint from soda.exposures
  where kind = 'service' and (definition ->> 'receive')::boolean group by name
  union all select name, null from soda.services where starts_with(name, 'soda/amqp/')`;

/** Why messages wait that no host's handler is meant to take. Undefined if the service has no outside receivers. */
export function awaitingReceiver(tally: Tally, { received, holds }: Census): Wait[] | undefined {
  const found = received.find(({ service }) => service === tally.service);
  if (!found) return undefined;
  const { service, endpoint } = found;
  const whose = endpoint === null ? `the AMQP subscriber "${service}"` : `service "${service}"`;
  const subject = `${counted(tally.count, "message")} for ${whose}`;
  if (holds.some((held) => held.service === service && held.hold === "running")) {
    const fix = "Add receivers, give them more credit, or have them settle sooner.";
    return (tally.oldestMs ?? 0) < BACKLOG_MS
      ? []
      : [wait("backlog", tally, `${subject}, whose receivers are behind`, fix)];
  }
  const fix =
    endpoint === null
      ? `Have it receive them, or: select soda.drop_amqp_subscriber(${pg.escapeLiteral(service)})`
      : `Receive them over HTTP or AMQP, from ${endpoint}/services/${service}`;
  return [wait("awaiting_receiver", tally, `${subject}, waiting for a receiver to ask`, fix)];
}

/** Whether what runs outside a transaction for this service is with a receiver or a bridge, and not with a handler. */
export function isLentOut({ service }: Tally, { received, bridges, hosts }: Census): boolean {
  return (
    (received.some((one) => one.service === service) || bridges.some((one) => one.fromService === service)) &&
    !hosts.some(({ services }) => services.includes(service ?? ""))
  );
}
