import type { IncomingMessage, ServerResponse } from "node:http";
import type { Catalog } from "../catalog.js";
import type { Exchange } from "../exchange.js";
import { forbidden } from "../refusals.js";

/** Lets the pages of an endpoint's origins read its answers. True if this was a browser's question beforehand. */
export async function answerPreflight(
  catalog: Catalog,
  name: string,
  { method, headers }: IncomingMessage,
  response: ServerResponse,
): Promise<boolean> {
  const { origin = "" } = headers;
  if (!(await catalog.origins()).has(`${name} ${origin}`)) return false;
  response.setHeader("access-control-allow-origin", origin).setHeader("vary", "origin");
  response.setHeader("access-control-expose-headers", "location, retry-after, idempotent-replayed");
  if (method !== "OPTIONS") return false;
  response
    .writeHead(204, {
      "access-control-allow-methods": "GET, POST, DELETE",
      "access-control-allow-headers": "authorization, content-type, idempotency-key, soapaction",
      "access-control-max-age": "600",
    })
    .end();
  return true;
}

/** A browser adds a Basic password or a certificate by itself, even to a request that another site's page makes. */
export function checkOrigin({ request: { headers }, endpoint }: Exchange): void {
  const { origin, host, authorization = "" } = headers;
  if (origin === undefined || /^bearer /i.test(authorization)) return;
  if (origin.replace(/^https?:\/\//, "") === host || endpoint.origins.includes(origin)) return;
  throw forbidden("Pages of that origin may not call this endpoint.");
}
