import { msSince, type Queries, type Tally, tallied, UNSORTED } from "./tally.js";

/** The `wait_reason` of `soda.transmission_queue` and `soda.links`. */
export type TransmissionReason =
  | "restored_copy"
  | "broker_disabled"
  | "peer_revoked"
  | "no_host"
  | "peer_unreachable"
  | "credential_refused"
  | "peer_refused"
  | "host_failed"
  | "peer_absent"
  | "with_forwarder"
  | "unknown_service"
  | "no_route"
  | "route_paused"
  | "no_credential"
  | "too_many_services";

/** This database's side of its exchange with another. */
export interface LinkStatus {
  readonly id: number;
  readonly name: string;
  /** "peer" if this database gave the credential. */
  readonly kind: "peer" | "route" | "forwarder";
  /** Null for a peer that calls here. */
  readonly address: string | null;
  readonly brokerInstance: string | null;
  /** The time since the last contact. Null if there has been none. */
  readonly silentMs: number | null;
  /** Why nothing passes. Both are null while all is well. */
  readonly reason: TransmissionReason | null;
  readonly status: string | null;
}

/** Messages in the transmission queue. Those with no reason are on their way. */
export interface Unsent extends Tally {
  readonly reason: TransmissionReason | null;
  readonly status: string;
  readonly link: number | null;
  /** The route that holds them back. */
  readonly route: string | null;
}

export interface LinksPart {
  /** Those here, and those with a route. */
  readonly services: { name: string }[];
  readonly unsent: Unsent[];
  readonly links: LinkStatus[];
  readonly routes: { name: string; address: string; link: number | null }[];
  readonly forwarded: (Tally & { peer: string; senders: string[]; bytes: number })[];
}

export const LINKS = `
  select link_id as id, name, kind, address, broker_instance as "brokerInstance",
    ${msSince("contacted_at")}::float8 as "silentMs", wait_reason as reason, status
  from soda.links order by link_id`;

export const TRANSMISSIONS: Queries<LinksPart> = {
  services: `
    select name from soda.services where not built_in
    union select remote_service_name from soda.routes where remote_service_name is not null order by 1`,

  // The view also shows what was sent to a disabled queue, which is counted with that queue.
  unsent: `
    select s.queue_name as queue, t.*
    from (
      select to_service_name as service, wait_reason as reason, transmission_status as status, link_id as link,
        route_name as route, ${tallied("enqueue_time")}
      from soda.transmission_queue group by 1, 2, 3, 4, 5, ${UNSORTED}
    ) t
    left join soda.services s on s.name = t.service and t.link is null
    where t.reason is distinct from 'queue_disabled' order by t.link, t.service, t.status`,

  links: LINKS,

  routes: "select name, address, link_id as link from soda.routes order by name",

  // The other envelopes only carry acknowledgements.
  forwarded: `
    select null as queue, null as service, to_peer as peer, array_agg(distinct from_peer) as senders,
      sum(bytes) as bytes, ${tallied("stored_at")}
    from soda.forwarded_envelopes where has_messages group by to_peer order by to_peer`,
};
