import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Pool } from "../../database/pool.js";
import { problemDocument } from "../../net/response.js";
import { actAs, retrying } from "../../runtime/call.js";
import { bind } from "../../watch/parameters.js";
import { BEGIN_READING } from "../../watch/result.js";
import { within } from "../../within.js";
import type { WebQuery } from "../catalog.js";
import type { Exchange } from "../exchange.js";
import { asRefusal } from "../methods/routine.js";
import { MAX_ROWS, readRows, writeResultSet } from "../values/result-sets.js";
import { useDefaultStyles } from "../values/styles.js";
import { checkOptions, requiredOption } from "./operation.js";
import { EVENT_STREAM, negotiate, represent } from "./representation.js";

/** Keeps proxies from hanging up. It also finds a change that only the caller's row security policies read. */
const HEARTBEAT_MS = 15_000;
/** Under a flood of changes, a stream gets the latest rows this often. */
const SPACING_MS = 20;

export async function runQuery(exchange: Exchange, name: string): Promise<void> {
  const type = negotiate(exchange.request, EVENT_STREAM);
  const query = await exchange.site.catalog.exposed(exchange.endpoint, "queries", name);
  checkOptions(exchange, query.parameters);
  const values = query.parameters.map((parameter) => requiredOption(exchange, parameter));
  if (type === EVENT_STREAM) return stream(exchange, name, query, values);
  represent(
    exchange.response,
    type,
    200,
    "rows",
    await read(exchange, exchange.site.resources.database.calls, query, values),
  );
}

function read(
  { access, endpoint }: Exchange,
  pool: Pool,
  { sql, parameters }: WebQuery,
  values: string[],
): Promise<string> {
  const call = { caller: access.caller, timeoutMs: endpoint.timeoutMs };
  return retrying(pool, call, async (session) => {
    session.send(BEGIN_READING);
    actAs(session, call);
    useDefaultStyles(session);
    const bounded = `select * from (${sql.replace(/[\s;]+$/, "")}\n) query limit ${MAX_ROWS + 1}`;
    const [result] = await Promise.all([
      readRows(session, bounded, values, "described"),
      // Undoes any setting that its functions have made.
      session.query("rollback"),
    ]).catch((error) => {
      throw asRefusal(error, parameters, "") ?? error;
    });
    return writeResultSet(session, call, result);
  });
}

/** Sends the rows now and after each change. They are read with the caller's role, so hidden rows set nothing off. */
async function stream(exchange: Exchange, name: string, query: WebQuery, values: string[]): Promise<void> {
  const { response, site, ended } = exchange;
  const { observer, database } = site.resources;
  let stale = false;
  let wake = () => {};
  const dependent = {
    parameters: bind(values),
    stale() {
      stale = true;
      wake();
    },
  };
  ended.addEventListener("abort", dependent.stale);
  const { leave } = await observer.follow(
    { sql: query.sql, tables: query.tables ?? undefined },
    dependent,
    0,
    database.nested,
  );
  try {
    for (let last: string | undefined; !ended.aborted; await sleep(SPACING_MS)) {
      const isQuiet = last !== undefined && !stale;
      stale = false;
      if (last !== undefined && !(await isStillAllowed(exchange, name, query))) break;
      const rows = await read(exchange, observer.pool, query, values);
      if (last === undefined) response.writeHead(200, STREAM_HEADERS);
      if (exchange.request.method === "HEAD") break;
      const text = rows !== last ? event("rows", rows) : isQuiet ? ":\n\n" : "";
      last = rows;
      if (text && !response.write(text)) await once(response, "drain", { signal: ended }).catch(() => {});
      if (stale) continue;
      await within(HEARTBEAT_MS, new Promise<void>((resolve) => (wake = resolve)));
    }
    if (!response.headersSent) response.writeHead(200, STREAM_HEADERS);
    response.end();
  } catch (error) {
    if (!response.headersSent) throw error;
    response.end(event("problem", JSON.stringify(problemDocument(exchange.problem(error)))));
  } finally {
    leave();
  }
}

const STREAM_HEADERS = {
  "content-type": EVENT_STREAM,
  "cache-control": "no-store",
  "x-accel-buffering": "no",
};

/** Throws if the caller may no longer read it. False if the query or the role has changed, so that the caller connects again. */
async function isStillAllowed(
  { site, request, ...opened }: Exchange,
  name: string,
  query: WebQuery,
): Promise<boolean> {
  const { access, endpoint } = await site.admit(request, opened.endpoint.name, { isCall: false });
  const now = await site.catalog.exposed(endpoint, "queries", name);
  return now.sql === query.sql && access.caller.role === opened.access.caller.role;
}

/** A json column keeps its line breaks, which would end the event. */
function event(name: string, json: string): string {
  return `event: ${name}\ndata: ${json.replace(/[\r\n]/g, " ")}\n\n`;
}
