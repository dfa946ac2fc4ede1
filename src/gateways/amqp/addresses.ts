import { isUuid } from "../../definitions/uuid.js";
import type { Access } from "../../net/access.js";
import type { Credentials } from "../../net/authenticator.js";
import type { WebEndpoint } from "../catalog.js";
import type { Gateway } from "../gateway.js";
import { notFound } from "../refusals.js";
import {
  type Actor,
  CONVERSATION,
  type Conversation,
  type Destination,
  toConversation,
  toService,
  toTopic,
} from "./destinations.js";

/** An address that a client may use now. */
export interface Place {
  readonly access: Access;
  readonly actor: Actor;
  readonly endpoint: WebEndpoint;
  readonly kind: "services" | "topics" | "conversations";
  readonly name: string;
}

const ADDRESS = /^\/?([^/]+)\/(services|topics|conversations)\/(.+)$/s;

export async function placeOf(gateway: Gateway, credentials: Credentials, address: unknown): Promise<Place> {
  const [, endpointName, kind, name] = ADDRESS.exec(typeof address === "string" ? address : "") ?? [];
  if (!endpointName || !name)
    throw notFound("An address is ENDPOINT/services/NAME or ENDPOINT/topics/TOPIC.");
  const { access, endpoint } = await gateway.admit(credentials, endpointName, { isCall: false });
  const actor = { caller: access.caller, timeoutMs: endpoint.timeoutMs, maxBodyBytes: endpoint.maxBodyBytes };
  return { access, actor, endpoint, kind: kind as Place["kind"], name };
}

export async function destinationAt(
  gateway: Gateway,
  { actor, endpoint, kind, name }: Place,
): Promise<Destination> {
  if (kind === "services")
    return toService(actor, name, await gateway.catalog.exposed(endpoint, "services", name));
  const { lookups } = gateway.resources.database;
  if (kind === "topics") {
    await gateway.catalog.requireTopic(endpoint, name);
    return toTopic(actor, name, lookups);
  }
  const [found] = isUuid(name) ? (await lookups.query<Conversation>(CONVERSATION, [name])).rows : [];
  if (found && endpoint.receivers.includes(found.service)) return toConversation(actor, found);
  throw notFound("There is no such conversation. It may have ended.");
}
