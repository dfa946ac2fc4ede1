import type { IncomingMessage, ServerResponse } from "node:http";
import { resolve, resolveEach } from "../../broker/administration/resolve.js";
import type { Database } from "../../database/database.js";
import { hasCode } from "../../database/translate-error.js";
import { ProblemError } from "../../definitions/problem.js";
import { isUuid } from "../../definitions/uuid.js";
import type { Authenticator } from "../../net/authenticator.js";
import { goneSignal, send, sendProblem, wrongMethod } from "../../net/response.js";
import { toProblem } from "../../runtime/problems.js";
import { invalid } from "../method.js";
import { forbidden, notFound } from "../refusals.js";
import { sendFile } from "./files.js";
import { readGroup } from "./group.js";
import { readHeld, readShown } from "./held.js";
import { isListName, readList } from "./lists.js";
import { Monitor } from "./monitor.js";
import { Parameters } from "./parameters.js";
import { Reader } from "./reader.js";
import { findMessage, search } from "./search.js";
import { Sessions } from "./sessions.js";
import { readTransmissions } from "./transmissions.js";

const POLICY = [
  "default-src 'none'",
  ...["script", "style", "img", "connect"].map((kind) => `${kind}-src 'self'`),
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // The browser then refuses to parse any string as HTML.
  "require-trusted-types-for 'script'",
];

const HEADERS = new Map([
  ["content-security-policy", POLICY.join("; ")],
  ["cross-origin-opener-policy", "same-origin"],
  ["cross-origin-resource-policy", "same-origin"],
  ["referrer-policy", "no-referrer"],
  ["x-content-type-options", "nosniff"],
  ["x-frame-options", "DENY"],
  ["cache-control", "no-store"],
]);

/** Answers under /console: files for anyone, and the API under api/ for operators. */
export class WebConsole {
  readonly #sessions: Sessions;
  readonly #reader: Reader;
  readonly #monitor: Monitor;

  constructor(
    private readonly database: Database,
    authenticator: Authenticator,
    closing: AbortSignal,
  ) {
    this.#sessions = new Sessions(database.lookups, authenticator);
    this.#reader = new Reader(database.console);
    this.#monitor = new Monitor(database.console, this.#reader, closing);
  }

  async respond(request: IncomingMessage, response: ServerResponse, path: string[]): Promise<void> {
    response.setHeaders(HEADERS);
    try {
      if (path[0] !== "api") return await sendFile(request, response, path);
      refuseOtherSites(request);
      const answer = await this.#answer(request, response, path.slice(1));
      send(response, 200, "application/json", JSON.stringify(answer));
    } catch (error) {
      const problem = toProblem(forOperator(error), "a request of the console", this.database.log);
      // Not Basic, for which the browser would put up a dialog of its own.
      if (problem.status === 401) response.setHeader("www-authenticate", "Bearer");
      sendProblem(response, problem);
    }
  }

  async #answer(request: IncomingMessage, response: ServerResponse, [name, id]: string[]): Promise<unknown> {
    const allow = (...methods: string[]) => {
      if (!methods.includes(request.method ?? "")) throw wrongMethod(response, ...methods);
    };
    if (name === "session" && request.method === "POST") return this.#sessions.open(request);
    const operator = await this.#sessions.admit(request);
    if (name === "session") {
      allow("GET", "POST", "DELETE");
      if (request.method === "DELETE") await this.#sessions.close(request);
      return { operator, engine: this.database.engine.kind };
    }
    const parameters = new Parameters(request.url ?? "");
    if (name === "retry" || name === "discard") {
      allow("POST");
      return this.#resolve(name, parameters);
    }
    allow("GET");
    return this.#read(name, id, parameters, response);
  }

  #read(
    name = "",
    id: string | undefined,
    parameters: Parameters,
    response: ServerResponse,
  ): Promise<unknown> {
    const [reader, monitor] = [this.#reader, this.#monitor];
    if (id === undefined) {
      if (name === "activity") return monitor.activity(parameters.text("queue"));
      if (name === "status") return monitor.status.get();
      if (name === "topology") return monitor.topology.get();
      if (name === "messages") return search(reader, parameters, goneSignal(response));
      if (name === "held") return readHeld(reader, parameters);
      if (name === "transmissions") return readTransmissions(reader, parameters);
      if (isListName(name)) return readList(reader, name, parameters);
    } else if (name === "messages") return findMessage(reader, id, parameters);
    else if (name === "groups") {
      if (!isUuid(id)) throw invalid("A conversation group's id is a UUID.");
      return readGroup(reader, id.toLowerCase());
    }
    throw notFound("The console has nothing at that address.");
  }

  /** Only what the operator was shown: one failed message, or the groups that were parked by then. */
  async #resolve(verb: "retry" | "discard", parameters: Parameters): Promise<{ count: number }> {
    const pool = this.database.console;
    const [group, messageId] = [parameters.uuid("group"), parameters.id("messageId")];
    if (!(group ? messageId : parameters.id("parkedBy") && parameters.id("count")))
      throw invalid('Give "group" and "messageId", or "parkedBy" and "count".');
    try {
      const resolved = await (group && messageId
        ? resolve(pool, verb, { group, messageId })
        : resolveEach(pool, verb, await readShown(this.#reader, parameters)));
      return { count: resolved.length };
    } finally {
      this.#monitor.status.outdate();
    }
  }
}

/** A page of another site has no way to a secret, so this is a second lock on the door. */
function refuseOtherSites({ headers }: IncomingMessage): void {
  const site = headers["sec-fetch-site"] ?? "none";
  if (site === "same-origin" || site === "none") return;
  throw forbidden("Only the console's own pages may call it.");
}

/** Unlike the caller of an endpoint, an operator may read Soda's own words. */
function forOperator(error: unknown): unknown {
  return hasCode(error, "not_held") ? new ProblemError(409, error.message, { code: "not_held" }) : error;
}
