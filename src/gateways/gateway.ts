import { setMaxListeners } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { ProblemError } from "../definitions/problem.js";
import type { Access } from "../net/access.js";
import { Authenticator, type Credentials } from "../net/authenticator.js";
import { Lookups } from "../net/lookups.js";
import { send, sendProblem } from "../net/response.js";
import { Throttle } from "../net/throttle.js";
import { toProblem } from "../runtime/problems.js";
import { noteStatus, traced } from "../tracing.js";
import { within } from "../within.js";
import { Catalog, type WebEndpoint } from "./catalog.js";
import type { WebConsole } from "./console/console.js";
import { Exchange, type Site } from "./exchange.js";
import { answerPreflight, checkOrigin } from "./http/origins.js";
import { sendFailure } from "./http/representation.js";
import { route } from "./http/routes.js";
import { SharedPosts } from "./http/shared-posts.js";
import type { Metrics } from "./metrics.js";
import { forbidden, notFound } from "./refusals.js";
import type { Resources } from "./resources.js";

const OK = '{"status":"ok"}';
const DEFAULT_RATE = 100_000;
/** Calls, long polls and event streams together. */
const MAX_OPEN = 20_000;
const MAX_BYTES_HELD = 512 * 1024 * 1024;

/** The front door of the web endpoints: it lets in those who may come, within limits. */
export class Gateway implements Site {
  readonly catalog: Catalog;
  readonly posts: SharedPosts;
  readonly authenticator: Authenticator;
  readonly throttle = new Throttle();
  readonly #closing = new AbortController();
  readonly closing: AbortSignal = this.#closing.signal;
  readonly #health: Lookups<unknown>;
  #metrics: Promise<Metrics> | undefined;
  #console: Promise<WebConsole> | undefined;
  #open = 0;
  #bytesHeld = 0;
  #onIdle: (() => void) | undefined;

  constructor(readonly resources: Resources) {
    const { database, listener } = resources;
    this.catalog = new Catalog(resources);
    this.posts = new SharedPosts(database.calls);
    this.authenticator = new Authenticator(database.lookups);
    this.#health = new Lookups<unknown>(() => database.lookups.query("select"));
    setMaxListeners(0, this.closing);
    listener.onSignal((signal) => {
      if (signal !== "web") return;
      this.catalog.outdate();
      this.authenticator.outdate();
    });
    listener.session().catch(() => {});
  }

  async respond(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { url = "/" } = request;
    const mark = url.includes("?") ? url.indexOf("?") : url.length;
    const [, name = "", ...path] = url.slice(0, mark).split("/");
    let exchange: Exchange | undefined;
    this.#open++;
    try {
      // A host that is busy or closing must not be restarted for it.
      if (name === "health" && path[0] === "live") return send(response, 200, "application/json", OK);
      if (this.closing.aborted || this.#open > MAX_OPEN) {
        response.setHeader("connection", "close");
        throw busy();
      }
      if (name === "health") return await this.#answerHealth(response, path);
      if (name === "console") return await (await this.#openConsole()).respond(request, response, path);
      if (name === "metrics") return await this.#answerMetrics(request, response);
      if (
        request.headers.origin !== undefined &&
        (await answerPreflight(this.catalog, name, request, response))
      )
        return;
      const { access, endpoint } = await this.admit(request, name);
      exchange = new Exchange(this, request, response, access, endpoint, url.slice(mark + 1));
      checkOrigin(exchange);
      await this.#answer(exchange, path);
    } catch (error) {
      this.#refuse(error, response, exchange);
    } finally {
      this.#bytesHeld -= exchange?.bytesHeld ?? 0;
      if (--this.#open === 0) this.#onIdle?.();
    }
  }

  async admit(
    request: Credentials,
    name: string,
    { isCall = true } = {},
  ): Promise<{ access: Access; endpoint: WebEndpoint }> {
    // Before the look-up, so that the answer does not say which endpoints exist.
    const access = await this.#allow(request, name, isCall);
    const endpoint = await this.catalog.endpoint(name);
    if (!endpoint || endpoint.state === "stopped")
      throw notFound("There is no such endpoint, or it is stopped.");
    if (endpoint.state === "disabled")
      throw new ProblemError(503, "The endpoint is disabled.", { code: "unavailable" });
    return { access, endpoint };
  }

  hold(bytes: number): void {
    this.#bytesHeld += bytes;
    if (this.#bytesHeld > MAX_BYTES_HELD) throw busy();
  }

  /** Turns new requests away, ends the long polls and streams, and lets calls finish for up to `graceMs`. */
  async drain(graceMs: number): Promise<void> {
    this.#closing.abort();
    if (this.#open === 0) return;
    await within(graceMs, new Promise<void>((resolve) => (this.#onIdle = resolve)));
  }

  async #allow(request: Credentials, name: string, isCall: boolean): Promise<Access> {
    const access = await this.authenticator.authenticate(request);
    const rate = access.rate ?? DEFAULT_RATE;
    if (isCall && !this.throttle.admit(access.id, rate))
      throw new ProblemError(429, `This caller may make ${rate} calls a second.`, { code: "rate_limited" });
    if (access.admin || access.allow.includes(name)) return access;
    throw forbidden(
      `The credential does not allow this endpoint. It allows: ${access.allow.join(", ") || "none"}`,
    );
  }

  #answer(exchange: Exchange, path: string[]): Promise<void> {
    const { request, response, endpoint } = exchange;
    return traced(
      () => ({
        // The rest of a path may hold a lease's token.
        name: `${request.method} /${endpoint.name}`,
        kind: "SERVER",
        attributes: { "http.request.method": request.method, "soda.endpoint": endpoint.name },
        causes: [request.headers],
      }),
      async (span) => {
        try {
          await route(exchange, path);
        } catch (error) {
          this.#refuse(error, response, exchange);
        }
        noteStatus(span, response.statusCode);
      },
    );
  }

  async #answerMetrics(request: IncomingMessage, response: ServerResponse): Promise<void> {
    await this.#allow(request, "metrics", true);
    this.#metrics ??= import("./metrics.js").then(
      ({ Metrics }) => new Metrics(this.resources.database.calls),
    );
    const metrics = await this.#metrics;
    send(response, 200, metrics.contentType, await metrics.text());
  }

  #openConsole(): Promise<WebConsole> {
    this.#console ??= import("./console/console.js").then(
      ({ WebConsole }) => new WebConsole(this.resources.database, this.authenticator, this.closing),
    );
    return this.#console;
  }

  async #answerHealth(response: ServerResponse, [check]: string[]): Promise<void> {
    // A misspelt liveness probe would pass until the database failed, and then restart every host.
    if (check && check !== "ready") throw notFound("The checks are /health/ready and /health/live.");
    try {
      await this.#health.get("");
    } catch {
      throw new ProblemError(503, "The database cannot be reached.", { code: "unavailable" });
    }
    send(response, 200, "application/json", OK);
  }

  #refuse(error: unknown, response: ServerResponse, exchange: Exchange | undefined): void {
    const problem =
      exchange?.problem(error) ?? toProblem(error, "admitting a caller", this.resources.database.log);
    if (response.headersSent) return void response.destroy();
    if (problem.status === 401)
      response.setHeader("www-authenticate", ['Basic realm="soda", charset="UTF-8"', "Bearer"]);
    if (problem.status === 429 || problem.status === 503) response.setHeader("retry-after", "1");
    (exchange ? sendFailure : sendProblem)(response, problem);
  }
}

function busy(): ProblemError {
  return new ProblemError(503, "The host is too busy, or is closing. The call did nothing.", {
    code: "busy",
  });
}
