import { interval, scalar, typeAndBodies } from "../../broker/channel.js";
import type { Session } from "../../database/session.js";
import { isUuid } from "../../definitions/uuid.js";
import type { Exchange } from "../exchange.js";
import { invalid } from "../method.js";
import { notFound } from "../refusals.js";
import { Operation } from "./operation.js";
import { YEAR_MS } from "./services.js";

const CONVERSATION = `
  select conversation_handle as handle, service_name as service, far_service as "farService",
    service_contract_name as contract, is_initiator as "isInitiator", conversation_group_id as "group",
    lower(state_desc) as state
  from soda.conversation_endpoints where conversation_handle = $1`;

export async function beginConversation(exchange: Exchange, from: string): Promise<void> {
  const operation = new Operation(exchange, ["to", "contract", "lifetime", "type", "properties"]);
  await exchange.site.catalog.receiver(exchange.endpoint, from);
  const to = operation.required("to");
  const { contracts } = await exchange.site.catalog.exposed(exchange.endpoint, "services", to);
  const contract =
    (contracts.length === 1 && (operation.option("contract") ?? contracts[0]?.name)) ||
    operation.required("contract");
  const lifetime = interval(operation.durationMs("lifetime", 60 * YEAR_MS), "lifetime");
  const first =
    operation.option("type") === undefined ? await refuseBody(exchange) : await operation.message();
  const json = await operation.transact(async (session) => {
    const sql = "select soda.begin_dialog($1, $2, $3, lifetime => $4)";
    const handle = await scalar(session.query(sql, [from, to, contract, lifetime]));
    if (first) await sendOn(session, handle, first);
    return find(operation, session, handle);
  });
  exchange.response.setHeader("location", JSON.parse(json).links.self);
  operation.answer(201, "conversation", json);
}

export async function showConversation(exchange: Exchange, handle: string): Promise<void> {
  const operation = new Operation(exchange);
  operation.answer(
    200,
    "conversation",
    await operation.transact((session) => find(operation, session, handle), false),
  );
}

export async function sendMessage(exchange: Exchange, handle: string): Promise<void> {
  const operation = new Operation(exchange, ["type", "properties"]);
  const message = await operation.message();
  const json = await operation.transact(async (session) => {
    const { links } = await find(operation, session, handle);
    await sendOn(session, handle, message);
    return { links: { conversation: links.self } };
  });
  operation.answer(202, "sent", json);
}

export async function endConversation(exchange: Exchange, handle: string): Promise<void> {
  const operation = new Operation(exchange, ["error", "description"]);
  const error = errorIn(operation);
  await operation.transact(async (session) => {
    await find(operation, session, handle);
    await endOn(session, handle, error);
    return null;
  });
  exchange.response.writeHead(204).end();
}

/** The code and description to end a conversation with, or two nulls. */
export function errorIn(operation: Operation): [code: string | null, description: string | null] {
  const [code = null, description = null] = [operation.option("error"), operation.option("description")];
  if ((code === null) !== (description === null) || !/^[1-9]\d{0,8}$/.test(code ?? "1"))
    throw invalid('"error" must be a whole number above zero, and goes with "description".');
  return [code, description];
}

export function sendOn(
  session: Session,
  handle: string,
  { type, wire, properties }: Awaited<ReturnType<Operation["message"]>>,
) {
  return session.query("select soda.send_many($1, $2, $3::bytea[], $4, soda.one_set($5::text::jsonb))", [
    handle,
    ...typeAndBodies(type, [wire]),
    properties,
  ]);
}

export function endOn(session: Session, handle: string, error: ReturnType<typeof errorIn>) {
  return session.query("select soda.end_conversation($1, $2, $3)", [handle, ...error]);
}

/** A body that nothing would read must not pass for one that was sent. */
export async function refuseBody(exchange: Exchange): Promise<undefined> {
  if (/^\s*(\{\s*\}\s*)?$/.test(String(await exchange.body()))) return undefined;
  throw invalid(
    'This takes a body only as a message, with its "type" in the query string. Options go there too.',
  );
}

async function find(operation: Operation, session: Session, handle: string) {
  const [found] = isUuid(handle) ? (await session.query(CONVERSATION, [handle])).rows : [];
  if (!found || !operation.exchange.endpoint.receivers.includes(found.service))
    throw notFound("There is no such conversation. It may have ended.");
  const self = operation.link("conversations", found.handle);
  const deliveries = `${operation.link("services", found.service, "deliveries")}?conversation=${found.handle}`;
  return { ...found, links: { self, messages: `${self}/messages`, deliveries } };
}
