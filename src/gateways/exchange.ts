import { hash } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { TLSSocket } from "node:tls";
import { hasCode } from "../database/translate-error.js";
import { type Problem, ProblemError } from "../definitions/problem.js";
import type { Access } from "../net/access.js";
import { readBody } from "../net/body.js";
import { goneSignal } from "../net/response.js";
import { type Call, IS_ABANDONED, type Outcome } from "../runtime/call.js";
import type { Turn } from "../runtime/call-record.js";
import { toProblem } from "../runtime/problems.js";
import { invalidInput } from "../runtime/procedures.js";
import { traceContext } from "../tracing.js";
import type { Catalog, WebEndpoint } from "./catalog.js";
import { decodeText, encodingOf } from "./charset.js";
import type { SharedPosts } from "./http/shared-posts.js";
import { invalid } from "./method.js";
import type { Resources } from "./resources.js";

/** What all exchanges of a host share. */
export interface Site {
  readonly resources: Resources;
  readonly catalog: Catalog;
  readonly posts: SharedPosts;
  /** Aborted when the host begins to close. */
  readonly closing: AbortSignal;
  /** Counts bytes of bodies in memory, and throws if there are too many. */
  hold(bytes: number): void;
  /** Throws unless the caller may use the endpoint now. Only a call counts towards its rate. */
  admit(
    request: IncomingMessage,
    endpoint: string,
    as?: { isCall: boolean },
  ): Promise<{ access: Access; endpoint: WebEndpoint }>;
}

const MAX_KEY_LENGTH = 255;

/** One request to an endpoint, from a caller that may use it. */
export class Exchange {
  bytesHeld = 0;
  #query: URLSearchParams | undefined;

  constructor(
    readonly site: Site,
    readonly request: IncomingMessage,
    readonly response: ServerResponse,
    readonly access: Access,
    readonly endpoint: WebEndpoint,
    /** The query string as it came. */
    readonly search: string,
  ) {}

  get query(): URLSearchParams {
    this.#query ??= new URLSearchParams(this.search);
    return this.#query;
  }

  /** The endpoint's address as this caller knows it. */
  get address(): string {
    const { headers, socket } = this.request;
    const secure = socket instanceof TLSSocket || headers["x-forwarded-proto"] === "https";
    return `${secure ? "https" : "http"}://${headers.host ?? "localhost"}/${this.endpoint.name}`;
  }

  /** Aborted once the caller has gone, or the host closes. */
  get ended(): AbortSignal {
    const controller = new AbortController();
    const { closing } = this.site;
    const gone = goneSignal(this.response);
    if (closing.aborted || gone.aborted) controller.abort();
    const end = () => controller.abort();
    for (const signal of [closing, gone])
      signal.addEventListener("abort", end, { signal: controller.signal });
    return controller.signal;
  }

  encodingOf(body: Buffer): string | undefined {
    return encodingOf(body, this.request.headers["content-type"]);
  }

  async body(): Promise<Buffer> {
    const { request, endpoint } = this;
    if ((request.headers["content-encoding"] ?? "identity") !== "identity")
      throw new ProblemError(415, "A compressed body is not accepted.", { code: "invalid_input" });
    const body = await readBody(request, endpoint.maxBodyBytes, (bytes) => {
      this.bytesHeld += bytes;
      this.site.hold(bytes);
    });
    // From here the silence is ours. The server sets its own limit again for the next request.
    if (endpoint.timeoutMs > 50_000) request.setTimeout(0);
    return body;
  }

  text(body: Buffer, encoding = this.encodingOf(body)): string {
    return decodeText(body, encoding);
  }

  /** `subject` and `input` together are what an idempotency key must always come with. */
  call(subject: string, input: string, turn?: Turn): Call {
    const { access, endpoint } = this;
    const key = this.request.headers["idempotency-key"] as string | undefined;
    if (key !== undefined && (key === "" || key.length > MAX_KEY_LENGTH))
      throw invalid(`An Idempotency-Key has 1 to ${MAX_KEY_LENGTH} characters.`);
    const idempotency = key && {
      id: hash("sha256", JSON.stringify([endpoint.name, access.id, key])),
      fingerprint: hash("sha256", `${subject}\n${input}`),
    };
    return {
      input,
      caller: access.caller,
      timeoutMs: endpoint.timeoutMs,
      endpoint: endpoint.name,
      trace: traceContext(),
      [IS_ABANDONED]: () => this.response.destroyed,
      idempotency: turn ?? (idempotency || undefined),
    };
  }

  /** The JSON text of an outcome. It throws a problem. */
  unwrap(outcome: Outcome): string {
    if (outcome.replayed) this.response.setHeader("idempotent-replayed", "true");
    if ("json" in outcome) return outcome.json;
    const { status, detail, code } = outcome.problem;
    throw new ProblemError(status, detail, { code });
  }

  /** What the caller may know of an error. */
  problem(error: unknown): Problem {
    const { method, url = "" } = this.request;
    // The caller hung up before its body was whole.
    if (this.request.readableAborted && !this.request.complete)
      return { status: 400, detail: "The request was cut short." };
    const shown = hasCode(error, "invalid_body") ? invalidInput(error) : error;
    // A lease's token is a secret.
    const path = url.replace(/\?.*/, "").replace(/(\/deliveries\/)[^/]+/, "$1...");
    return toProblem(
      shown,
      `${method} ${path} by "${this.access.caller.name}"`,
      this.site.resources.database.log,
    );
  }
}
