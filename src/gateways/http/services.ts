import { interval, toBytes } from "../../broker/channel.js";
import type { Exchange } from "../exchange.js";
import { Operation } from "./operation.js";

export const YEAR_MS = 365 * 86_400_000;

const POST_LATER =
  "select soda.post_later($1, $2, $3, $4::bytea, clock_timestamp() + $5::interval, $6, $7::text::jsonb)";

export async function showEndpoint(exchange: Exchange): Promise<void> {
  const operation = new Operation(exchange);
  const { name, description, methods, services, topics, queries, wsdl } = exchange.endpoint;
  const listed = (names: string[], ...under: string[]) =>
    names.map((name) => ({ name, href: operation.link(...under, name) }));
  const self = operation.link();
  const links = {
    self,
    openapi: operation.link("openapi.json"),
    wsdl: wsdl === "none" ? undefined : `${self}?wsdl`,
  };
  const document = {
    name,
    description,
    methods: listed(methods),
    services: listed(services, "services"),
    topics: topics.length > 0 ? topics : undefined,
    queries: listed(queries, "queries"),
    links,
  };
  operation.answer(200, "endpoint", JSON.stringify(document));
}

export async function listServices(exchange: Exchange): Promise<void> {
  const operation = new Operation(exchange);
  const services = await Promise.all(exchange.endpoint.services.map((name) => describe(operation, name)));
  operation.answer(200, "services", JSON.stringify(services));
}

export async function showService(exchange: Exchange, name: string): Promise<void> {
  const operation = new Operation(exchange);
  operation.answer(200, "service", JSON.stringify(await describe(operation, name)));
}

async function describe(operation: Operation, name: string) {
  const { site, endpoint } = operation.exchange;
  const { contracts } = await site.catalog.exposed(endpoint, "services", name);
  const typeNames = new Set(contracts.flatMap(({ initiator, target }) => [...initiator, ...target]));
  const types = await Promise.all([...typeNames].map((type) => site.catalog.messageType(type)));
  const parts = ["messages", ...(endpoint.receivers.includes(name) ? ["conversations", "deliveries"] : [])];
  return {
    name,
    contracts,
    types: types.flatMap((web) =>
      web ? { name: web.type.name, form: web.form, schema: web.type.jsonSchema, xsd: web.type.xsd } : [],
    ),
    links: {
      self: operation.link("services", name),
      ...Object.fromEntries(parts.map((part) => [part, operation.link("services", name, part)])),
    },
  };
}

export async function postMessage(exchange: Exchange, service: string): Promise<void> {
  const operation = new Operation(exchange, ["type", "key", "delay", "properties"]);
  await exchange.site.catalog.exposed(exchange.endpoint, "services", service);
  const [key, delay] = [
    operation.option("key"),
    interval(operation.durationMs("delay", 10 * YEAR_MS), "delay"),
  ];
  const { type, wire, properties } = await operation.message();
  const posted = { links: { service: operation.link("services", service) } };
  const json = await (delay
    ? operation.transact(async (session) => {
        await session.query(POST_LATER, [
          service,
          key,
          type.name,
          toBytes(wire),
          delay,
          type.fingerprint,
          properties,
        ]);
        return posted;
      })
    : operation.post({ service, type, keys: [key], wires: [wire], properties: [properties] }, posted));
  operation.answer(202, "posted", json);
}
