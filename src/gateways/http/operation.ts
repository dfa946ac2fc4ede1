import { issuePosts, type Posts } from "../../broker/post.js";
import { encodeProperties, withTrace } from "../../broker/properties.js";
import { BEGIN, type Session } from "../../database/session.js";
import { type Duration, toMs } from "../../definitions/duration.js";
import { type Call, transact } from "../../runtime/call.js";
import type { Wire } from "../../validation/body-codec.js";
import { writeExactJson } from "../../validation/json-text.js";
import type { Exchange } from "../exchange.js";
import type { WebType } from "../message-bodies.js";
import { invalid } from "../method.js";
import { passedOn } from "../refusals.js";
import { negotiate, represent } from "./representation.js";

/** A request to one of the resources. Its options are in the query string, and its body is a message's. */
export class Operation {
  readonly #type: string;
  #body = "";

  /** An option that is misspelt must not pass for one that was left out. */
  constructor(
    readonly exchange: Exchange,
    options: readonly string[] = [],
  ) {
    this.#type = negotiate(exchange.request);
    checkOptions(exchange, options);
  }

  option(name: string): string | undefined {
    return this.exchange.query.get(name) ?? undefined;
  }

  required(name: string): string {
    return requiredOption(this.exchange, name);
  }

  flag(name: string): boolean {
    const value = this.option(name) ?? "false";
    if (!/^(true|false|)$/.test(value)) throw invalid(`"${name}" must be true or false.`);
    return value !== "false";
  }

  durationMs(name: string, mostMs: number): number | undefined {
    const text = this.option(name);
    if (text === undefined) return undefined;
    try {
      const ms = toMs(text as Duration, name);
      if (ms <= mostMs) return ms;
    } catch {}
    throw invalid(`"${name}" must be a duration such as 250ms, 30s or 5m, of at most ${mostMs / 1000}s.`);
  }

  /** The body, checked as a message of the type that the query string names. */
  async message(): Promise<{ type: WebType["type"]; wire: Wire; properties: string | undefined }> {
    const { exchange } = this;
    const name = this.required("type");
    const web = await exchange.site.catalog.messageType(name);
    if (!web) throw invalid(`There is no message type ${JSON.stringify(name)}.`);
    const bytes = await exchange.body();
    this.#body = bytes.toString("latin1");
    const body = web.form === "json" || web.form === "xml" ? exchange.text(bytes) : bytes;
    const properties = this.#properties();
    return {
      type: web.type,
      wire: await web.toWire(body, exchange.site.resources.database.nested),
      properties,
    };
  }

  /** Passed on as it came, so that no number is rounded. */
  #properties(): string | undefined {
    const text = this.option("properties");
    if (text === undefined) return withTrace(undefined);
    try {
      const parsed = JSON.parse(text);
      if (parsed !== null && encodeProperties(parsed)) return withTrace(text);
    } catch {}
    throw invalid('"properties" must be a JSON object of strings, numbers and booleans.');
  }

  /** Runs `work` as the caller, in one transaction, and once for an idempotency key. Gives its result as JSON text. */
  transact(work: (session: Session) => Promise<unknown>, once = true): Promise<string> {
    const call = this.#call();
    return this.#transact(once ? call : { ...call, idempotency: undefined }, work);
  }

  /** `transact` for one post or publication. */
  async post(post: Posts, result: unknown): Promise<string> {
    const [call, json] = [this.#call(), JSON.stringify(result)];
    if (await this.exchange.site.posts.try(this.exchange.access.caller, { call, post, json })) return json;
    return this.#transact(call, (session) => issuePosts(session, post).then(() => result));
  }

  async #transact(call: Call, work: (session: Session) => Promise<unknown>): Promise<string> {
    const { exchange } = this;
    try {
      const outcome = await transact(
        exchange.site.resources.database.calls,
        call,
        (session) => session.send(BEGIN),
        async (session) => writeExactJson(await work(session)),
        false,
      );
      return exchange.unwrap(outcome);
    } catch (error) {
      throw passedOn(error);
    }
  }

  #call(): Call {
    const { request } = this.exchange;
    return this.exchange.call(`${request.method} ${request.url}`, this.#body);
  }

  answer(status: number, root: string, json: string): void {
    represent(this.exchange.response, this.#type, status, root, json);
  }

  /** A path under the endpoint. */
  link(...steps: string[]): string {
    return `/${[this.exchange.endpoint.name, ...steps].map(encodeURIComponent).join("/")}`;
  }
}

export function checkOptions({ query }: Exchange, options: readonly string[]): void {
  for (const [name, value] of query) {
    if (!options.includes(name))
      throw invalid(
        `The query string has an unknown option ${JSON.stringify(name)}. Its options are: ${options.join(", ") || "none"}`,
      );
    if (query.getAll(name).length > 1) throw invalid(`The query string has "${name}" twice.`);
    if (value.includes("\0")) throw invalid(`"${name}" has a zero byte.`);
  }
}

export function requiredOption({ query }: Exchange, name: string): string {
  const value = query.get(name);
  if (value === null) throw invalid(`The query string needs "${name}".`);
  return value;
}
