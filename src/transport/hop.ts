import { ProblemError } from "../definitions/problem.js";
import { describeError } from "../errors.js";
import type { HttpClient } from "../net/client.js";
import { Budget } from "./budget.js";
import { bearerToken } from "./envelope.js";
import { MAX_BODY_BYTES, MAX_WAIT_MS, PATH } from "./wire.js";

/** A row of soda.lease_links. */
export interface Destination {
  readonly id: number;
  readonly kind: "route" | "forwarder";
  readonly name: string;
  readonly addresses: string[];
  readonly peer_id: string;
  readonly generation: number;
  readonly secret: Buffer;
}

/** The far side was not reached, or said no. */
export class HopError extends Error {
  constructor(
    readonly reason: "peer_unreachable" | "credential_refused" | "peer_refused",
    message: string,
  ) {
    super(message);
  }
}

/** Calls to the next database on the way. It stays with an address until that fails. */
export class Hop {
  readonly budget = new Budget();
  readonly #bearer: string;
  #turn = 0;

  constructor(
    private readonly client: HttpClient,
    readonly to: Destination,
  ) {
    this.#bearer = bearerToken(to.peer_id, to.generation, to.secret);
  }

  async call(
    verb: string,
    query: { wait?: number } & Record<string, string | number>,
    body: Buffer,
    signal: AbortSignal,
  ): Promise<Buffer> {
    const turn = this.#turn;
    const { addresses, name } = this.to;
    const address = addresses[turn % addresses.length] ?? "";
    const started = performance.now();
    try {
      const url = new URL(address.replace(/\/*$/, PATH + verb));
      for (const [field, value] of Object.entries(query)) url.searchParams.set(field, String(value));
      const silenceMs = (query.wait ?? 0) + MAX_WAIT_MS;
      const answer = await this.client.post({
        url,
        bearer: this.#bearer,
        body,
        silenceMs,
        limit: MAX_BODY_BYTES,
        signal,
      });
      // A call that may have waited says nothing about the line.
      if (!query.wait) this.budget.note(body.length + answer.length, performance.now() - started);
      return answer;
    } catch (error) {
      signal.throwIfAborted();
      this.#turn = turn + 1;
      this.budget.failed();
      const cause = describeError(error).replaceAll("\0", "").trim();
      if (!(error instanceof ProblemError))
        throw new HopError("peer_unreachable", `Cannot reach "${name}" at ${address}: ${cause}`);
      const reason = error.status === 401 ? "credential_refused" : "peer_refused";
      throw new HopError(reason, `"${name}" at ${address} answered ${error.status}: ${cause}`);
    }
  }
}
