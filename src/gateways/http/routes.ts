import { send, wrongMethod } from "../../net/response.js";
import { notExposed } from "../catalog.js";
import type { Exchange } from "../exchange.js";
import { invalid, type Method } from "../method.js";
import { notFound } from "../refusals.js";
import { beginConversation, endConversation, sendMessage, showConversation } from "./conversations.js";
import { acknowledge, deliver, extend, release, reply } from "./deliveries.js";
import { openApi } from "./openapi.js";
import { runQuery } from "./queries.js";
import { JSON_TYPE } from "./representation.js";
import { listServices, postMessage, showEndpoint, showService } from "./services.js";
import { publishMessage } from "./topics.js";

type Handler = (exchange: Exchange, ...names: string[]) => Promise<void>;

// The XML parser is slow to load, and most hosts never need it.
const soap = () => import("../soap/soap.js");
let loadedSoap: Awaited<ReturnType<typeof soap>> | undefined;

/** By the path under the endpoint, where * is a name. */
const ROUTES: Record<string, Record<string, Handler> | undefined> = {
  "": {
    GET: async (exchange) =>
      [...exchange.query.keys()].some((key) => /^(single)?wsdl(simple)?$/i.test(key))
        ? (await soap()).describe(exchange)
        : showEndpoint(exchange),
    POST: async (exchange) => {
      loadedSoap ??= await soap();
      return loadedSoap.answer(exchange);
    },
  },
  "openapi.json": {
    GET: async (exchange) => send(exchange.response, 200, JSON_TYPE, JSON.stringify(await openApi(exchange))),
  },
  services: { GET: listServices, POST: (exchange) => callMethod(exchange, "services") },
  "services/*": { GET: showService },
  "services/*/messages": { POST: postMessage },
  "services/*/conversations": { POST: beginConversation },
  "services/*/deliveries": { POST: deliver },
  "topics/*/messages": { POST: publishMessage },
  "conversations/*": { GET: showConversation, DELETE: endConversation },
  "conversations/*/messages": { POST: sendMessage },
  "deliveries/*/acknowledge": { POST: acknowledge },
  "deliveries/*/reply": { POST: reply },
  "deliveries/*/release": { POST: release },
  "deliveries/*/extend": { POST: extend },
  "queries/*": { GET: runQuery },
};
const METHOD = { POST: callMethod };

export function route(exchange: Exchange, path: string[]): Promise<void> {
  if (path.at(-1) === "") path.pop();
  const [first = "", name, ...rest] = path;
  const pattern = name === undefined ? first : [first, "*", ...rest].join("/");
  const handlers: Record<string, Handler> | undefined = Object.hasOwn(ROUTES, pattern)
    ? ROUTES[pattern]
    : name === undefined
      ? METHOD
      : undefined;
  if (!handlers) throw notFound("There is nothing at that path. A GET of the endpoint lists what there is.");
  const { method = "" } = exchange.request;
  const handler = handlers[method === "HEAD" ? "GET" : method];
  if (!handler && handlers === METHOD && !exchange.endpoint.methods.includes(first))
    throw notExposed(exchange.endpoint, "methods", first);
  if (!handler) throw wrongMethod(exchange.response, ...Object.keys(handlers));
  return handler(exchange, decoded(name ?? first));
}

async function callMethod(exchange: Exchange, name: string): Promise<void> {
  const method = await exchange.site.catalog.exposed(exchange.endpoint, "methods", name);
  if (exchange.search) refuseArgumentsInQuery(exchange, method);
  const outcome = await method.call(exchange.call(name, exchange.text(await exchange.body()) || "{}"));
  send(exchange.response, 200, JSON_TYPE, exchange.unwrap(outcome));
}

/** The call would run without them, on its defaults. */
function refuseArgumentsInQuery({ query }: Exchange, { input }: Method): void {
  for (const name of query.keys())
    if (Object.hasOwn(input.properties ?? {}, name))
      throw invalid(`"${name}" is in the query string. Arguments go in the body, as a JSON object.`);
}

function decoded(step: string): string {
  try {
    return decodeURIComponent(step);
  } catch {
    throw invalid("The path has a % that is not part of an escape.");
  }
}
