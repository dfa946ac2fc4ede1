import { didYouMean } from "../definitions/nearest-name.js";
import { ProblemError } from "../definitions/problem.js";
import type { AnyRow } from "../definitions/query.js";
import { Lookups } from "../net/lookups.js";
import { WebType } from "./message-bodies.js";
import type { Method } from "./method.js";
import { requestMethod } from "./methods/request.js";
import { routineMethod } from "./methods/routine.js";
import { forbidden, notFound } from "./refusals.js";
import type { Resources } from "./resources.js";
import { HAS_DEFAULT_STYLES } from "./values/styles.js";

export interface WebEndpoint {
  readonly name: string;
  readonly state: "started" | "stopped" | "disabled";
  readonly description: string | null;
  readonly namespace: string;
  readonly wsdl: string | null;
  readonly timeoutMs: number;
  readonly maxBodyBytes: number;
  readonly origins: string[];
  readonly requireSequence: boolean;
  readonly methods: string[];
  readonly services: string[];
  /** Those of the services that callers may act as. */
  readonly receivers: string[];
  /** Patterns. */
  readonly topics: string[];
  readonly subscriptions: string[];
  readonly queries: string[];
}

export interface WebService {
  /** Null if it is in another database. */
  readonly queue: string | null;
  readonly queueId: number | null;
  /** Callers may act as it. An endpoint's `receivers` may be a moment older. */
  readonly mayReceive?: boolean;
  readonly contracts: { name: string; initiator: string[]; target: string[] }[];
}

export interface WebQuery {
  readonly sql: string;
  readonly parameters: string[];
  readonly tables: string[] | null;
}

interface Sections {
  methods: Method;
  services: WebService;
  queries: WebQuery;
}

const names = (condition: string) =>
  `array(select x.name::text from soda.exposure x where x.endpoint_id = e.id and ${condition} order by x.name)`;

const ENDPOINT = `
  select name, state, description, namespace, wsdl, extract(epoch from timeout)::float8 * 1000 as "timeoutMs",
    max_body_bytes as "maxBodyBytes", origins, require_sequence as "requireSequence",
    ${names("x.section = 'methods'")} as methods, ${names("x.section = 'queries'")} as queries,
    ${names("x.section = 'services'")} as services, ${names("x.definition ->> 'receive' = 'true'")} as receivers,
    ${names("x.section = 'topics'")} as topics, ${names("x.section = 'subscriptions'")} as subscriptions
  from soda.web_endpoint e where name = $1`;

const EXPOSURE = `
  select kind, definition::text as stored, soda.describe_exposure(kind, name, definition)::text as described,
    ${HAS_DEFAULT_STYLES} as styles
  from soda.exposures where endpoint = $1 and section = $2 and name = $3`;

const COVERED = `
  select from unnest($1::text[]) pattern where soda.covers(string_to_array(pattern, '.'), string_to_array($2, '.')) limit 1`;

const ORIGINS = "select array(select name || ' ' || unnest(origins) from soda.web_endpoint) as pairs";
const TYPE = "select soda.describe_message_type($1) as type";

/** Compiled anew only when the database says something else. */
interface Compiled<T> {
  readonly source: string;
  readonly value: T;
}

/** What is exposed, as the database said within the last second. */
export class Catalog {
  readonly #endpoints = new Lookups<WebEndpoint>((name) => this.#row(ENDPOINT, [name]));
  readonly #exposures = new Lookups<Compiled<unknown>>(async (key, last) => {
    const [endpoint, section, ...name] = key.split("/");
    return compiled(await this.#row(EXPOSURE, [endpoint, section, name.join("/")]), last, (row) =>
      this.#compile(key, row),
    );
  });
  readonly #types = new Lookups<Compiled<WebType>>(async (name, last) =>
    compiled((await this.#row(TYPE, [name]))?.type, last, (type) => new WebType(type)),
  );
  /** All at once, since they are asked for before anyone is known, and a stranger must not cost a query. */
  readonly #origins = new Lookups(async () => new Set<string>((await this.#row(ORIGINS, [])).pairs));
  readonly #covered = new Lookups<unknown>((asked) => this.#row(COVERED, JSON.parse(asked)));

  constructor(private readonly resources: Resources) {}

  outdate(): void {
    for (const lookups of [this.#endpoints, this.#exposures, this.#types, this.#origins]) lookups.outdate();
  }

  /** Each is an endpoint's name, a space and an origin. */
  async origins(): Promise<Set<string>> {
    return (await this.#origins.get("")) as Set<string>;
  }

  endpoint(name: string): WebEndpoint | Promise<WebEndpoint | undefined> {
    return this.#endpoints.get(name);
  }

  async exposed<Section extends keyof Sections>(
    endpoint: WebEndpoint,
    section: Section,
    name: string,
  ): Promise<Sections[Section]> {
    const found = await this.#exposures.get(`${endpoint.name}/${section}/${name}`);
    if (!found) throw notExposed(endpoint, section, name);
    if (found.value instanceof ProblemError) throw found.value;
    return found.value as Sections[Section];
  }

  /** A service that callers of this endpoint may act as. */
  async receiver(endpoint: WebEndpoint, name: string): Promise<{ queue: string; queueId: number }> {
    const { queue, queueId, mayReceive } = await this.exposed(endpoint, "services", name);
    if (queue !== null && queueId !== null && mayReceive) return { queue, queueId };
    throw forbidden("Callers may send to this service, but not act as it.");
  }

  /** For a caller that will hold on to the answer, and so cannot do with one that is a second old. */
  currentReceiver(endpoint: WebEndpoint, name: string): ReturnType<Catalog["receiver"]> {
    this.#exposures.outdate(`${endpoint.name}/services/${name}`);
    return this.receiver(endpoint, name);
  }

  async requireTopic({ topics }: Pick<WebEndpoint, "topics">, topic: string): Promise<void> {
    if (topic.length <= 255 && (await this.#covered.get(JSON.stringify([topics, topic])))) return;
    throw notFound(`The endpoint's topics do not include ${JSON.stringify(topic.slice(0, 255))}.`);
  }

  /** Those that can be called, for a description of the whole endpoint. */
  async methods(endpoint: WebEndpoint): Promise<Map<string, Method>> {
    const methods = new Map<string, Method>();
    for (const name of endpoint.methods) {
      const { value } = (await this.#exposures.get(`${endpoint.name}/methods/${name}`)) ?? {};
      if (value && !(value instanceof ProblemError)) methods.set(name, value as Method);
    }
    return methods;
  }

  async messageType(name: string): Promise<WebType | undefined> {
    return (await this.#types.get(name))?.value;
  }

  async #row(sql: string, values: (string | string[] | undefined)[]): Promise<AnyRow> {
    if (values.some((value) => value?.includes("\0"))) return undefined;
    return (await this.resources.database.lookups.query(sql, values)).rows[0];
  }

  #compile(key: string, { kind, stored, described, styles }: AnyRow): unknown {
    const { resources } = this;
    const description = JSON.parse(described);
    if (description.fault) {
      resources.database.log({ level: "error", message: `${key} cannot be called: ${description.fault}` });
      return new ProblemError(503, "That method is out of order. The host's log has the cause.", {
        code: "unavailable",
      });
    }
    if (kind === "routine") return routineMethod(resources, description, stored, styles);
    if (kind === "request") return requestMethod(resources, description);
    if (kind === "service") return { ...description, mayReceive: JSON.parse(stored).receive === true };
    if (kind !== "procedure") return description;
    const { procedure, input = { type: "object" }, output = {} } = description;
    return {
      description: description.description,
      input,
      output,
      call: (call) => resources.procedures.call(procedure, call),
    } satisfies Method;
  }
}

function compiled<T>(
  row: AnyRow,
  last: Compiled<T> | undefined,
  compile: (row: AnyRow) => T,
): Compiled<T> | undefined {
  if (!row) return undefined;
  const source = JSON.stringify(row);
  return last?.source === source ? last : { source, value: compile(row) };
}

export function notExposed(endpoint: WebEndpoint, section: keyof Sections, asked: string): ProblemError {
  const name = asked.slice(0, 200);
  const known = endpoint[section].map((name) => ({ name }));
  const hint = didYouMean(name, known) || `GET /${endpoint.name} lists what there is.`;
  return notFound(`The endpoint's ${section} have none named ${JSON.stringify(name)}. ${hint.trim()}`);
}
