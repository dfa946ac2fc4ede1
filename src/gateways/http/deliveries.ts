import { interval, scalar } from "../../broker/channel.js";
import { decode, shortTypeName } from "../../broker/received.js";
import { waitFor } from "../../broker/wait-for.js";
import type { Session } from "../../database/session.js";
import { isSystem } from "../../definitions/handler-table.js";
import { ProblemError, problemIn } from "../../definitions/problem.js";
import type { AnyRow } from "../../definitions/query.js";
import { DEFAULT_RETRY } from "../../definitions/settings.js";
import { isUuid } from "../../definitions/uuid.js";
import { describeError } from "../../errors.js";
import type { Counts } from "../../runtime/meter.js";
import { BodyFault } from "../../validation/fault.js";
import { readExactJson } from "../../validation/json-text.js";
import type { Exchange } from "../exchange.js";
import { WebType } from "../message-bodies.js";
import { invalid } from "../method.js";
import { endOn, errorIn, refuseBody, sendOn } from "./conversations.js";
import { Operation } from "./operation.js";

/** Under the minute after which proxies and this server give up on a silent connection. */
const MAX_WAIT_MS = 50_000;
const DEFAULT_LEASE_MS = 30_000;
const MAX_LEASE_MS = 12 * 3_600_000;
const VERBS = ["acknowledge", "reply", "release", "extend"];

const NAMES = `
  (select s.name from soda.services s where s.service_id = m.service_id) as service,
  (select t.name from soda.message_types t where t.message_type_id = m.message_type_id) as type`;

const CHANGE = "select soda.change_lease($1, $2, $3, $4, $5, $6)";

const LEASE = `
  select l.token, m.id::text, m.key, m.handle, m.group_id as "group", m.sequence::float8, m.attempts,
    soda.body_of(m.body, m.headers) as body, ${NAMES},
    m.headers ->> 'topic' as topic, coalesce(m.headers ->> 'properties', '{}') as properties,
    m.headers -> 'crossed' is not null as crossed,
    (select t.validation from soda.message_types t where t.message_type_id = m.message_type_id),
    to_char(m.enqueued_at at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"') as enqueued
  from soda.lease_message($1, $2, $3, $4) l, lateral (select (l.message).*) m`;

/** Lends the next message. It comes again unless it is acknowledged before its lease lapses. */
export async function deliver(exchange: Exchange, service: string): Promise<void> {
  const operation = new Operation(exchange, ["wait", "lease", "conversation"]);
  const { queue, queueId } = await exchange.site.catalog.receiver(exchange.endpoint, service);
  await refuseBody(exchange);
  const conversation = operation.option("conversation");
  if (conversation !== undefined && !isUuid(conversation)) throw invalid('"conversation" must be a handle.');
  const values = [queue, conversation, leaseIn(operation), DEFAULT_RETRY.attempts];
  const deadline = performance.now() + (operation.durationMs("wait", MAX_WAIT_MS) ?? 0);
  const { ended, site } = exchange;

  const look = async () => {
    // Nobody would get it, and its group would wait out the lease.
    if (ended.aborted) return undefined;
    const json = await operation.transact(async (session) => {
      for (;;) {
        const [row] = (await session.query(LEASE, values)).rows;
        const delivery = row
          ? await describe(operation, session, row).catch((error) => park(session, row, error))
          : null;
        if (delivery !== undefined) return delivery;
      }
    }, false);
    return json === "null" ? undefined : json;
  };
  const { listener, whileWaiting } = site.resources;
  const leftMs = () => (ended.aborted ? 0 : deadline - performance.now());
  // Even a single look must find a lease that has lapsed, which takes a host's timers.
  const json = await whileWaiting(() => waitFor(listener.doorbell(queueId), leftMs, look));
  if (json === undefined) exchange.response.writeHead(204).end();
  else operation.answer(201, "delivery", json);
}

/** A body that cannot be sent must hold up its own group, and no other. */
async function park(session: Session, { group, token }: AnyRow, error: unknown): Promise<undefined> {
  if (!(error instanceof BodyFault) && problemIn(error)?.code !== "result_too_large") throw error;
  await session.query(CHANGE, [
    group,
    token,
    "parked",
    null,
    `it cannot be delivered over HTTP: ${describeError(error)}`,
    false,
  ]);
}

async function describe(operation: Operation, session: Session, row: AnyRow) {
  if (!operation.exchange.endpoint.receivers.includes(row.service)) {
    const detail = "The next message is for another service on the same queue, which callers may not act as.";
    throw new ProblemError(409, detail, { code: "shared_queue" });
  }
  const type = shortTypeName(row.type);
  const web = new WebType({ name: type, validation: row.validation });
  const id = `${row.group}.${row.token}`;
  const verbs = VERBS.filter((verb) => verb !== "reply" || row.handle);
  return {
    id: row.id,
    delivery: id,
    service: row.service,
    type,
    form: isSystem(type) ? "json" : web.form,
    body: isSystem(type)
      ? (decode({ type, wire: row.body }, undefined, session) ?? null)
      : await web.toValue(row.body, session),
    key: row.key,
    topic: row.topic,
    properties: readExactJson(row.properties),
    group: row.group,
    conversation: row.handle,
    sequence: row.sequence,
    crossed: row.crossed,
    enqueuedAt: row.enqueued,
    attempt: row.attempts,
    links: {
      ...Object.fromEntries(verbs.map((verb) => [verb, operation.link("deliveries", id, verb)])),
      conversation: row.handle ? operation.link("conversations", row.handle) : undefined,
    },
  };
}

export async function acknowledge(exchange: Exchange, id: string): Promise<void> {
  await finish(new Operation(exchange, ["end", "error", "description"]), id, await refuseBody(exchange));
}

export async function reply(exchange: Exchange, id: string): Promise<void> {
  const operation = new Operation(exchange, ["type", "properties", "end", "error", "description"]);
  await finish(operation, id, await operation.message());
}

/** Takes the message, replies and ends, all in one transaction. */
async function finish(
  operation: Operation,
  id: string,
  answer: Parameters<typeof sendOn>[2] | undefined,
): Promise<void> {
  const error = errorIn(operation);
  const ends = operation.flag("end") || error[0] !== null;
  // Stays unset if it is a repeat, whose answer is on record.
  let service: string | undefined;
  await operation.transact(async (session) => {
    const [taken] = (await session.query(`select m.handle, ${NAMES} from soda.resume($1, $2) m`, leaseOf(id)))
      .rows;
    if (!taken || !operation.exchange.endpoint.receivers.includes(taken.service)) throw lapsed();
    if (!taken.handle && (answer || ends))
      throw new ProblemError(409, "That message came on no conversation, so it can only be acknowledged.", {
        code: "no_dialog",
      });
    if (answer) await sendOn(session, taken.handle, answer);
    if (ends || /^(end|error)$/.test(shortTypeName(taken.type))) await endOn(session, taken.handle, error);
    service = taken.service;
    return null;
  });
  await count(operation, service, { handled: 1 });
  operation.exchange.response.writeHead(204).end();
}

/** With a `failure` it costs the attempt, as a lapse would. */
export function release(exchange: Exchange, id: string): Promise<void> {
  const operation = new Operation(exchange, ["delay", "failure", "park"]);
  const failure = operation.option("failure")?.slice(0, 4000);
  const delayMs =
    operation.durationMs("delay", MAX_LEASE_MS) ?? (failure === undefined ? 0 : DEFAULT_RETRY.delayMs);
  const hold = operation.flag("park") ? ["parked", null] : ["retrying", interval(delayMs, "delay")];
  const error = failure ?? "a receiver over HTTP gave it back";
  return change(operation, id, [...hold, error, failure === undefined], failure !== undefined);
}

export function extend(exchange: Exchange, id: string): Promise<void> {
  const operation = new Operation(exchange, ["lease"]);
  return change(operation, id, ["running", leaseIn(operation), null, false]);
}

async function change(operation: Operation, id: string, hold: unknown[], hasFailed = false): Promise<void> {
  const { exchange } = operation;
  await refuseBody(exchange);
  let service: string | undefined;
  await operation.transact(async (session) => {
    service = await scalar<string>(session.query(CHANGE, [...leaseOf(id), ...hold]));
    if (!exchange.endpoint.receivers.includes(service)) throw lapsed();
    return null;
  });
  if (hasFailed) await count(operation, service, { failed: 1 });
  exchange.response.writeHead(204).end();
}

/** It has committed, so nothing that goes wrong here may fail the call. */
async function count(
  { exchange }: Operation,
  service: string | undefined,
  counts: Partial<Counts>,
): Promise<void> {
  const found =
    service && (await exchange.site.catalog.receiver(exchange.endpoint, service).catch(() => undefined));
  if (found) exchange.site.resources.count(found.queue, counts);
}

function leaseIn(operation: Operation): string | undefined {
  return interval(operation.durationMs("lease", MAX_LEASE_MS) ?? DEFAULT_LEASE_MS, "lease");
}

function leaseOf(id: string): string[] {
  const parts = id.split(".");
  if (parts.length === 2 && parts.every(isUuid)) return parts;
  throw lapsed();
}

function lapsed(): ProblemError {
  const detail =
    "The delivery is over: it was acknowledged or released, or its lease lapsed and it will come again.";
  return new ProblemError(410, detail, { code: "lease_lapsed" });
}
