import type { Pool } from "../../database/pool.js";
import type { Validation } from "../../definitions/message-type.js";
import { nameOf } from "../../definitions/name-of.js";
import { checkCall } from "../../definitions/options.js";
import type { Protocol } from "../../definitions/protocol.js";
import type { Filter } from "../../definitions/topics.js";
import { inSnapshot } from "../administration/snapshot.js";
import { PUBLISHES } from "./changes.js";

type Named = { readonly name: string } | string;

/** A service must pass all that is given. */
export interface DescribeOptions {
  service?: Named | undefined;
  /** It offers this contract, which is described even if no service here does. */
  contract?: Named | undefined;
  /** It, or a contract that it offers, or a type of that, has this concept, the same one or a kind of it. */
  concept?: Named | undefined;
}

interface Described {
  readonly name: string;
  readonly description: string | null;
  readonly concepts: string[];
}

export interface ServiceDescription extends Described {
  readonly queue: string;
  readonly contracts: string[];
  readonly subscriptions: {
    pattern: string;
    filter: Filter | null;
    types: string[] | null;
    deployed: boolean;
  }[];
  readonly publishes: { pattern: string; types: string[] }[];
  readonly policy: {
    readonly atMostOnce: boolean;
    readonly maxReaders: number | null;
    readonly rateLimit: number | null;
    readonly ratePeriodMs: number | null;
    readonly archiveMs: number | null;
    readonly retention: boolean;
    readonly disableOnPoison: boolean;
  };
}

export interface ContractDescription extends Described {
  readonly initiator: string[];
  readonly target: string[];
  /** It is `contested` if the order of messages that cross can matter. */
  readonly protocol: (Protocol & { readonly contested: boolean }) | null;
}

export interface TypeDescription extends Described {
  readonly validation: Validation;
  readonly jsonSchema: object | null;
  readonly xsd: string[] | null;
}

/** A database's definitions, as plain JSON. A search gives its services, with only the contracts and types that they offer or publish. */
export interface Description {
  readonly services: ServiceDescription[];
  readonly contracts: ContractDescription[];
  readonly types: TypeDescription[];
  readonly relations: { concept: string; relation: "same as" | "kind of"; other: string }[];
  readonly priorities: {
    name: string;
    level: number;
    contract: string | null;
    localService: string | null;
    remoteService: string | null;
  }[];
  readonly endpoints: {
    name: string;
    timeoutMs: number;
    maxBodyBytes: number;
    origins: string[];
    requireSequence: boolean;
    /** Names and patterns, by the option of `endpoint()` that gives them. `sendTo` includes `receiveAs`. */
    exposes: Record<"methods" | "queries" | "sendTo" | "receiveAs" | "publishTo" | "subscribeTo", string[]>;
  }[];
}

const ms = (column: string) => `(extract(epoch from ${column}) * 1000)::float8`;
const ABOUT = "x.name, a.description, coalesce(a.concepts, '{}') as concepts";
const annotated = (view: string, kind: string) =>
  `soda.${view} x left join soda.annotations a on a.kind = '${kind}' and a.name = x.name`;

const SERVICES = `
  select ${ABOUT}, x.queue_name as queue, x.contracts, coalesce(t.subscriptions, '[]') as subscriptions,
    ${PUBLISHES} as publishes,
    json_build_object('atMostOnce', x.at_most_once, 'maxReaders', q.max_readers, 'rateLimit', q.rate_limit,
      'ratePeriodMs', ${ms("q.rate_period")}, 'archiveMs', ${ms("q.archive")}, 'retention', q.retention,
      'disableOnPoison', q.disable_on_poison) as policy
  from ${annotated("services", "service")}
  join soda.queues q on q.name = x.queue_name
  left join (
    select service_name, json_agg(
      json_build_object('pattern', pattern, 'filter', filter, 'types', message_types, 'deployed', deployed)
      order by pattern collate "C", filter) as subscriptions
    from soda.topic_subscriptions group by service_name) t on t.service_name = x.name
  where x.name in (select soda.find_services($2, $3)) and (x.name = $1 or $1 is null)
  order by x.name`;
const CONTRACTS = `
  select ${ABOUT}, x.initiator, x.target,
    case when p.contract is not null then json_build_object('steps', p.steps, 'final', p.final, 'winner', p.winner, 'contested', p.contested) end as protocol
  from ${annotated("contracts", "contract")} left join soda.protocols p on p.contract = x.name
  where x.name = any($1) or $2 and not x.built_in order by x.name`;
const TYPES = `
  select ${ABOUT}, x.validation, x.json_schema as "jsonSchema", x.xsd from ${annotated("message_types", "message type")}
  where x.name = any($1) or $2 and not x.built_in order by x.name`;
const RELATIONS = "select concept, relation, other from soda.concept_relations order by 1, 2, 3";
const PRIORITIES = `
  select name, level, contract, local_service as "localService", remote_service as "remoteService"
  from soda.conversation_priorities order by name`;
const exposed = (section: string, test = "true") =>
  `array(select x.name from soda.exposures x where x.endpoint = e.name and x.section = '${section}' and ${test} order by 1)`;
const ENDPOINTS = `
  select e.name, ${ms("e.timeout")} as "timeoutMs", e.max_body_bytes as "maxBodyBytes", e.origins, e.require_sequence as "requireSequence",
    json_build_object('methods', ${exposed("methods")}, 'queries', ${exposed("queries")}, 'sendTo', ${exposed("services")},
      'receiveAs', ${exposed("services", "x.definition ->> 'receive' = 'true'")},
      'publishTo', ${exposed("topics")}, 'subscribeTo', ${exposed("subscriptions")}) as exposes
  from soda.web_endpoints e order by e.name`;

export function describe(pool: Pool, options: DescribeOptions): Promise<Description> {
  checkCall("describe()", options, { service: true, contract: true, concept: true });
  const { service, contract, concept } = options;
  const search = [service, contract, concept].map((named) => (named === undefined ? null : nameOf(named)));
  const isWhole = search.every((name) => name === null);
  return inSnapshot(pool, async (session) => {
    // As JSON, so that the application's own type parsers change nothing.
    const read = async <Row>(sql: string, ...values: unknown[]): Promise<Row[]> => {
      const { rows } = await session.query(`select to_json(r)::text as json from (${sql}) r`, values);
      return rows.map(({ json }) => JSON.parse(json));
    };
    if (service !== undefined) await session.query("select soda.queue_of($1)", [search[0]]);
    const services = await read<ServiceDescription>(SERVICES, ...search);
    const contracts = await read<ContractDescription>(
      CONTRACTS,
      [search[1], ...services.flatMap((one) => one.contracts)],
      isWhole,
    );
    return {
      services,
      contracts,
      types: await read(
        TYPES,
        [
          ...contracts.flatMap(({ initiator, target }) => [...initiator, ...target]),
          ...services.flatMap(({ publishes }) => publishes.flatMap(({ types }) => types)),
        ],
        isWhole,
      ),
      relations: await read(RELATIONS),
      priorities: await read(PRIORITIES),
      endpoints: await read(ENDPOINTS),
    };
  });
}
