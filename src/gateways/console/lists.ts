import { HOSTS, type HostStatus } from "../../broker/administration/hosts.js";
import { LINKS, type LinkStatus } from "../../broker/administration/links.js";
import { MODULES, type ModuleStatus } from "../../broker/administration/modules.js";
import { shortTypeName } from "../../broker/received.js";
import type { AnyRow } from "../../definitions/query.js";
import type { Parameters } from "./parameters.js";
import { PAGE_SIZE, type Page, pageOf, type Reader } from "./reader.js";

/** The rows of each plain list. */
export interface Lists {
  hosts: HostStatus;
  modules: ModuleStatus;
  links: LinkStatus;
  bridges: {
    name: string;
    address: string;
    outward: string | null;
    inward: string | null;
    state: string;
    problem: string | null;
  };
  "topic-subscriptions": {
    service: string;
    pattern: string;
    filter: string | null;
    types: string[] | null;
    deployed: boolean;
    suspended: boolean;
  };
  "query-subscriptions": {
    service: string;
    query: string;
    role: string;
    watched: boolean;
    expiresAt: string;
  };
  schedules: {
    name: string;
    cron: string;
    timeZone: string;
    service: string;
    type: string;
    dueAt: string | null;
    error: string | null;
  };
  "delayed-posts": { id: string; service: string; type: string; key: string | null; dueAt: string };
  maps: {
    name: string;
    store: string;
    address: string | null;
    entries: number | null;
    hasMore: boolean;
    sinks: string[];
    error: string | null;
  };
}

const MAX_COUNTED = 10_000;

const byText = (sql: string, cursor: string) => `
  select * from (select *, ${cursor} collate "C" as cursor from (${sql}) t) t
  where $1::text is null or cursor > $1 order by cursor`;

/** Each query has the column `cursor`, which it is ordered by, and starts after $1 if that is not null. */
const LISTS: Record<keyof Lists, string> = {
  hosts: byText(HOSTS, "concat(name, ' ', md5(services::text))"),
  modules: byText(MODULES, "name"),
  links: byText(LINKS, "concat(name, ' ', id)"),

  bridges: `
    select name, address, from_service || ' → ' || to_address as outward,
      from_address || ' → ' || coalesce(to_service, to_topic) as inward, state, problem, name as cursor
    from soda.bridges where $1::text is null or name > $1 order by name`,

  "topic-subscriptions": byText(
    `select service_name as service, pattern, filter::text, message_types as types, deployed, suspended
     from soda.topic_subscriptions`,
    "concat_ws(' ', service, pattern, md5(concat(filter, types)))",
  ),

  "query-subscriptions": `
    select service_name as service, left(query, 2000) as query, role::text, watched, expires_at as "expiresAt", id::text as cursor
    from soda.query_subscriptions where $1::bigint is null or id > $1 order by id`,

  schedules: `
    select name, cron, time_zone as "timeZone", service_name as service, message_type_name as type, due_at as "dueAt",
      error, name as cursor
    from soda.schedules where $1::text is null or name > $1 order by name`,

  "delayed-posts": `
    select d.id::text, service, message_type as type, key, due_at as "dueAt",
      (extract(epoch from due_at) * 1e6)::bigint || '_' || d.id as cursor
    from soda.delayed_post d
    where $1::text is null or (due_at, d.id) > (
      timestamptz 'epoch' + split_part($1, '_', 1)::bigint * interval '1 microsecond', split_part($1, '_', 2)::bigint)
    order by due_at, d.id`,

  maps: `
    select m.name, m.store, m.address, m.relay_error as error, m.name as cursor,
      case when m.store = 'database' then c.count end as entries, c.count = ${MAX_COUNTED} as "hasMore",
      array(select coalesce(s.service_name, s.table_name) from soda.map_sinks s where s.map_name = m.name) as sinks
    from (select * from soda.maps where $1::text is null or name > $1 order by name limit ${PAGE_SIZE + 1}) m, lateral (
      select count(*) from (
        select from soda.map_entry e
        where e.map_id = (select x.id from soda.map x where x.name = m.name) and coalesce(e.expires_at > now(), true)
        limit ${MAX_COUNTED}) e) c
    order by m.name`,
};

export function isListName(name: string): name is keyof Lists {
  return Object.hasOwn(LISTS, name);
}

export async function readList(
  reader: Reader,
  name: keyof Lists,
  parameters: Parameters,
): Promise<Page<AnyRow>> {
  const rows = await reader.select(`${LISTS[name]} limit ${PAGE_SIZE + 1}`, [parameters.text("after")]);
  for (const row of rows) row.type &&= shortTypeName(row.type);
  return pageOf(rows, ({ cursor }) => cursor);
}
