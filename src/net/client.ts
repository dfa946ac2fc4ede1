import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import type { SecureContext } from "node:tls";
import { ProblemError } from "../definitions/problem.js";
import { readBody } from "./body.js";
import { withAdvice } from "./tls.js";

interface Post {
  readonly url: URL;
  readonly bearer: string;
  readonly body: Buffer;
  /** How long the far side may stay silent, and how much it may say. */
  readonly silenceMs: number;
  readonly limit: number;
  readonly signal: AbortSignal;
}

/** Makes requests over connections that it keeps. It follows no redirect. */
export class HttpClient {
  readonly #plain = new http.Agent({ keepAlive: true });
  readonly #secure: https.Agent;

  constructor(secureContext: SecureContext | undefined) {
    this.#secure = new https.Agent({ keepAlive: true, secureContext });
  }

  async post({ url, bearer, body, silenceMs, limit, signal }: Post): Promise<Buffer> {
    const isSecure = url.protocol === "https:";
    const request = (isSecure ? https : http).request(url, {
      method: "POST",
      agent: isSecure ? this.#secure : this.#plain,
      headers: { authorization: `Bearer ${bearer}`, "content-type": "application/octet-stream" },
      timeout: silenceMs,
      signal,
    });
    request.on("timeout", () => request.destroy(new Error(`nothing was heard for ${silenceMs / 1000} s`)));
    // Once there is a response, that reports the failure.
    request.on("error", () => {});
    const [response] = (await once(request.end(body), "response").catch((error) => {
      throw isSecure && !request.reusedSocket ? withAdvice(error) : error;
    })) as [http.IncomingMessage];
    try {
      const answer = await readBody(response, limit);
      if (response.statusCode === 200) return answer;
      const isProblem = response.headers["content-type"] === "application/problem+json";
      throw new ProblemError(
        response.statusCode ?? 0,
        String(isProblem ? JSON.parse(String(answer)).detail : response.statusMessage),
      );
    } finally {
      if (!response.complete) request.destroy();
    }
  }

  close(): void {
    this.#plain.destroy();
    this.#secure.destroy();
  }
}
