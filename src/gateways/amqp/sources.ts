import { hash, randomUUID } from "node:crypto";
import { scalar } from "../../broker/channel.js";
import { BEGIN } from "../../database/session.js";
import { actAs, retrying } from "../../runtime/call.js";
import { commitAsHost } from "../bookkeeping.js";
import type { Gateway } from "../gateway.js";
import { notFound } from "../refusals.js";
import type { Place } from "./addresses.js";
import type { Actor } from "./destinations.js";
import { lend } from "./ledger.js";
import type { Ending } from "./wire/link.js";
import type { Terminus } from "./wire/performatives.js";
import type { Sender } from "./wire/sender.js";

const RENEW_MS = 15_000;

/** Where the messages of a client's link come from. */
interface Source {
  readonly service: string;
  readonly queue: string;
  readonly queueId: number;
  /** What the client is told of it, besides its address. */
  readonly terms?: object;
  /** Throws unless the client may still receive, at its place as that is now. */
  admit(place: Place): Promise<Actor>;
  /** After the link has ended, and has given everything back. */
  leave?(ending: Ending): Promise<unknown>;
}

export function sourceAt(gateway: Gateway, place: Place, link: Sender, asked: Terminus): Promise<Source> {
  if (place.kind === "conversations")
    throw notFound("A conversation's messages are received from its service.");
  return place.kind === "services" ? ofService(gateway, place) : ofTopics(gateway, place, link, asked);
}

async function ofService(site: Gateway, { actor, endpoint, name: service }: Place): Promise<Source> {
  const { queue, queueId } = await site.catalog.currentReceiver(endpoint, service);
  // Leasing nothing shows whether the role may, before the link is said to be open.
  await retrying(site.resources.database.calls, actor, (session) => {
    session.send(BEGIN);
    actAs(session, actor);
    return lend(session, service, 0);
  });
  return {
    service,
    queue,
    queueId,
    async admit({ actor, endpoint }) {
      if ((await site.catalog.receiver(endpoint, service)).queueId === queueId) return actor;
      throw notFound("The service has moved to another queue. Attach again.");
    },
  };
}

/** A subscription with a queue of its own. A durable one is known by its caller, container id and link name. */
async function ofTopics(site: Gateway, place: Place, link: Sender, asked: Terminus): Promise<Source> {
  const { access, actor, endpoint, name: pattern } = place;
  const { calls } = site.resources.database;
  const run = <T>(sql: string, ...values: unknown[]) =>
    scalar<T>(commitAsHost(calls, actor.timeoutMs, sql, values));
  await site.catalog.requireTopic({ topics: endpoint.subscriptions }, pattern);
  const isDurable = Boolean(asked.durable) || asked.expiry_policy === "never";
  // With the pattern, or a link could come by the backlog of topics that it may no longer read.
  const identity = [access.id, endpoint.name, pattern, link.session.connection.peer, link.name];
  const digest = hash("sha256", isDurable ? JSON.stringify(identity) : randomUUID());
  const service = `soda/amqp/${access.caller.name.replace(/[^\w.@-]/g, "_").slice(0, 60)}/${digest.slice(0, 24)}`;
  const values = [service, access.id, access.caller.role, pattern, isDurable];
  const queueId = await run<number>("select soda.open_subscriber($1, $2, $3, $4, $5)", ...values);
  let renewedAt = performance.now();
  return {
    service,
    queue: service,
    queueId,
    terms: isDurable ? { durable: 1, expiry_policy: "never" } : { expiry_policy: "link-detach" },
    async admit({ endpoint: { subscriptions, timeoutMs } }) {
      await site.catalog.requireTopic({ topics: subscriptions }, pattern);
      if (performance.now() - renewedAt > RENEW_MS) {
        if (!(await run("select soda.renew_subscriber($1)", service)))
          throw notFound("The subscription has been removed.");
        renewedAt = performance.now();
      }
      // The queue is the host's. The role is on the subscription, which gets only what that role may read.
      return { caller: undefined, timeoutMs };
    },
    leave: async ({ isClosed }) =>
      (isClosed || !isDurable) && run("select soda.drop_amqp_subscriber($1)", service),
  };
}
