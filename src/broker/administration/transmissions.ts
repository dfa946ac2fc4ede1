import { didYouMean } from "../../definitions/nearest-name.js";
import type { Census } from "./census.js";
import type { LinkStatus, TransmissionReason, Unsent } from "./links.js";
import { total } from "./tally.js";
import { BACKLOG_MS, RECONNECT, SERVE, type Wait, wait } from "./wait.js";
import { counted, shellWord } from "./wording.js";

type Cause = Pick<Unsent, "reason" | "status" | "link" | "route">;
type Reason = TransmissionReason | null;

/** These hold every link at once. */
const OF_THE_DATABASE: Reason[] = ["restored_copy", "broker_disabled"];
/** A link with one of these also receives nothing, so it is reported even with nothing to send. */
const FAILURES: Reason[] = ["peer_unreachable", "credential_refused", "peer_refused", "host_failed"];

const ADDRESS = "--address <address>";
const CREDENTIAL = "--credential-file <file>";

/** Why messages have not reached their service's queue, here or in another database. */
export function diagnoseTransmissions(census: Census): Wait[] {
  const causes = new Map<string, { cause: Cause; tallies: Unsent[] }>();
  const talliesOf = ({ reason, status, link, route }: Cause) => {
    const isShared = OF_THE_DATABASE.includes(reason);
    const key = JSON.stringify(isShared ? reason : [reason, status, link]);
    const entry = causes.get(key) ?? {
      cause: { reason, status, route, link: isShared ? null : link },
      tallies: [],
    };
    causes.set(key, entry);
    return entry.tallies;
  };
  for (const { id, reason, status } of census.links) {
    if (OF_THE_DATABASE.includes(reason) || FAILURES.includes(reason))
      talliesOf({ reason, status: status ?? "", link: id, route: null });
  }
  for (const tally of census.unsent) if (isHeldUp(tally, census)) talliesOf(tally).push(tally);
  return [
    ...[...causes.values()].map(({ cause, tallies }) => explain(cause, tallies, census)),
    ...census.forwarded.map(keptForPeer),
  ];
}

function isHeldUp({ reason, link, oldestMs }: Unsent, { hosts }: Census): boolean {
  if (reason === null) return (oldestMs ?? 0) >= BACKLOG_MS;
  // A host delivers to a new service within a second.
  return !(reason === "no_host" && link === null && hosts.length > 0);
}

function explain(cause: Cause, tallies: Unsent[], census: Census): Wait {
  const link = census.links.find(({ id }) => id === cause.link);
  const services = new Set(tallies.map(({ service }) => service));
  const only = services.size === 1 ? tallies[0] : undefined;
  const tally = { ...total(only?.queue ?? null, tallies), service: only?.service ?? null };
  const destination = only ? `service "${only.service}"` : counted(services.size, "service");
  const why = cause.status || `The link to "${link?.name}" works, but is behind.`;
  const summary = tally.count === 0 ? why : `${counted(tally.count, "message")} for ${destination}: ${why}`;
  const fix = link ? fixForLink(cause.reason, link, census) : fixHere(cause, tally.service, census);
  return { ...wait(cause.reason ?? "backlog", tally, summary, fix), ...(link && { link: link.id }) };
}

function fixHere({ reason, route }: Cause, service: string | null, { routes, services }: Census): string {
  const alter = `soda route alter ${shellWord(route ?? "")}`;
  const address = routes.find(({ name }) => name === route)?.address ?? "";
  switch (reason) {
    case "restored_copy":
    case "broker_disabled":
      return RECONNECT[reason];
    case "route_paused":
      return `Resume it: ${alter} --resume`;
    case "no_credential":
      // A new identity drops the peers that such routes led to.
      return address.startsWith("peer:")
        ? `Add the peer again: soda peer add ${shellWord(address.slice("peer:".length))}, then: ${alter} --address ${shellWord(address)}`
        : `Get one from "soda peer add" on the far side, then: ${alter} ${CREDENTIAL}`;
    case "no_route":
      return route === null
        ? `Add a route: ${addRoute(service)}`
        : `Renew it: ${alter} --lifetime <duration>`;
    case "unknown_service":
      return `${didYouMean(service ?? "", services)}Create it: soda serve <module>. Or route it: ${addRoute(service)}. If the name is wrong, end the dialogs in soda.transmission_queue.`;
    default:
      return SERVE;
  }
}

function fixForLink(reason: Reason, link: LinkStatus, census: Census): string {
  const name = shellWord(link.name);
  const move = redial(link, census, ADDRESS);
  switch (reason) {
    case "peer_revoked":
      return `Let it back in: soda peer rotate ${name} (or give up: soda peer remove ${name})`;
    case "no_host":
      return "Start a host as the schema's owner: soda serve (or send once: soda flush)";
    case "peer_unreachable":
      return `It is tried again. Check "soda serve --port" there, and --ca, --cert and --key here. If it has moved: ${move}`;
    case "credential_refused":
      return `Get a new one from "soda peer rotate" there, then: ${redial(link, census, CREDENTIAL)}. If it asks for a certificate: soda serve --cert <file> --key <file>`;
    case "peer_refused":
      return `It is tried again. Run there: soda status. If the address is wrong: ${move}`;
    case "host_failed":
      return "It is tried again. If this lasts, look for a long transaction here: see pg_stat_activity.";
    case "peer_absent":
    case "with_forwarder":
      return `Start a host there: soda serve${link.kind === "peer" ? ` (if it is gone for good: soda link remove ${link.id})` : ""}`;
    case "unknown_service":
      return "Create it there: soda serve <module>";
    case "too_many_services":
      return `Give it a link of its own: "soda peer add" there, then here remove its route, and: ${addRoute(null)}`;
    default:
      return "Wait: soda flush. If the count does not fall, run there: soda status";
  }
}

/** The command that changes one setting of what is dialled for a link. */
function redial(link: LinkStatus, { routes }: Census, setting: string): string {
  const forwarder =
    link.kind === "forwarder" ? link.name : /^forwarder:([^/]+)/.exec(link.address ?? "")?.[1];
  if (forwarder !== undefined) return `soda forwarder alter ${shellWord(forwarder)} ${setting}`;
  // A link keeps the name of its first route, and outlives it.
  const route = routes.find((route) => route.link === link.id);
  return route ? `soda route alter ${shellWord(route.name)} ${setting}` : addRoute(null);
}

function addRoute(service: string | null): string {
  return `soda route add <name> --service ${service === null ? "<service>" : shellWord(service)} ${ADDRESS} ${CREDENTIAL}`;
}

function keptForPeer(tally: Census["forwarded"][number]): Wait {
  const { peer, senders, bytes } = tally;
  const from = senders.length === 1 ? `"${senders[0]}"` : counted(senders.length, "peer");
  const summary = `${counted(tally.count, "envelope")} (${counted(bytes, "byte")}) from ${from}, kept until "${peer}" collects`;
  const fix = `Start a host there: soda serve (if it is gone for good: soda peer remove ${shellWord(peer)})`;
  return wait("kept_for_peer", tally, summary, fix);
}
