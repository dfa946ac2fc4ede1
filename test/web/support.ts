import { beforeAll, expect } from "vitest";
import { useLab } from "../support/lab.js";

/** A database, a host that listens, and a key for the endpoint `api`. */
export function useSite(setUp: (lab: ReturnType<typeof useLab>) => Promise<unknown> = async () => {}) {
  const lab = useLab();
  const site = {
    lab,
    url: "",
    key: "",
    async fetch(path: string, { headers, ...init }: RequestInit = {}) {
      const response = await fetch(site.url + path, {
        ...init,
        headers: { authorization: `Bearer ${site.key}`, ...headers },
      });
      const text = await response.text();
      const body = text && /json/.test(response.headers.get("content-type") ?? "") ? JSON.parse(text) : text;
      return { status: response.status, headers: response.headers, text, body };
    },
    /** Text and bytes go as they are, and anything else as JSON. */
    post(path: string, body?: unknown, headers = {}) {
      const sent = typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body);
      return site.fetch(path, {
        method: "POST",
        body: sent,
        headers: { "content-type": "application/json", ...headers },
      });
    },
    /** The result of a method of `api` that must succeed. */
    async call(method: string, input?: unknown, headers = {}) {
      const { status, body, text } = await site.post(`/api/${method}`, input, headers);
      if (status !== 200) throw new Error(`${method} gave ${status}: ${text}`);
      return body;
    },
    async bearer(argumentsAfterName = "'{api}'") {
      const key = await lab.value(`select soda.create_key(gen_random_uuid()::text, ${argumentsAfterName})`);
      return { authorization: `Bearer ${key}` };
    },
    /** Creates a routine, and exposes it on `api`. */
    async expose(definition: string) {
      await lab.admin.query(`create ${definition}`);
      await lab.rows("select soda.expose('api', $1)", /^\w+ ("[^"]+"|\w+)/.exec(definition)?.[1]);
    },
  };
  beforeAll(async () => {
    await setUp(lab);
    site.key = await lab.value("select soda.create_key('tester', '{api}')");
    site.url = await lab.admin.listen({ port: 0 });
  });
  return site;
}

export function problem(status: number, detail: string | RegExp, code?: string) {
  return { status, body: { status, detail: expectMatching(detail), ...(code && { code }) } };
}

function expectMatching(detail: string | RegExp) {
  return typeof detail === "string" ? expect.stringContaining(detail) : expect.stringMatching(detail);
}
