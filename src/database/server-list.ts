import pg from "pg";
import { describeError, SodaError } from "../errors.js";

/** One of the servers that a URL names. */
export interface Server {
  readonly config: pg.ClientConfig;
  /** For messages: never holds a password. */
  readonly address: string;
}

const URL_PARTS = /^(postgres(?:ql)?:\/\/(?:[^/?#]*@)?)([^/?#]*)([^?]*)\??(.*)$/is;
const CONNECT_TIMEOUT_S = 10;

/** Reads a URL with one server, or with several as libpq writes them, which the driver cannot. */
export function parseServers(url: string): { servers: Server[]; database: string | undefined } {
  try {
    // The driver reads any other text as a database on a host named "base".
    if (!/^(postgres(ql)?:\/\/|socket:|\/)/i.test(url)) throw new Error("it does not start with postgres://");
    const timeoutS = Number(/[?&]connect_timeout=(\d+)/.exec(url)?.[1] ?? CONNECT_TIMEOUT_S);
    let database: string | undefined;
    const servers = split(url).map((connectionString) => {
      const config = {
        connectionString,
        fallback_application_name: "soda",
        connectionTimeoutMillis: timeoutS * 1000,
        keepAlive: true,
        keepAliveInitialDelayMillis: 10_000,
      };
      const client = new pg.Client(config);
      database = client.database;
      return { config, address: `${client.host}:${client.port}` };
    });
    return { servers, database };
  } catch (cause) {
    throw new SodaError("invalid_argument", `the database URL is not valid: ${describeError(cause)}`, {
      hint: "Use postgres://user:password@host:5432/database, with special characters percent-encoded.",
    });
  }
}

/** Both `@a:1,b:2/db` and `/db?host=a,b&port=1,2` become a URL for each server. */
function split(url: string): string[] {
  const [, start = "", authority = "", path = "", query = ""] = URL_PARTS.exec(url) ?? [];
  if (authority.includes(",")) {
    // Part of that password would pass for a host, and be quoted in errors.
    if (!start.endsWith("@") && (path + query).includes("@") && !/[?&]user=/.test(url))
      throw new Error("its password has a character that must be percent-encoded");
    return authority.split(",").map((server) => `${start}${server}${path}?${query}`);
  }

  const parameters = new URLSearchParams(query);
  const hosts = parameters.get("host")?.split(",") ?? [];
  const ports = parameters.get("port")?.split(",") ?? [];
  if (ports.length > 1 && ports.length !== hosts.length)
    throw new Error(`it has ${ports.length} ports for ${Math.max(hosts.length, 1)} hosts`);
  if (hosts.length < 2) return [url];
  return hosts.map((host, i) => {
    parameters.set("host", host);
    if (ports.length > 1) parameters.set("port", ports[i] as string);
    return `${start}${authority}${path}?${parameters}`;
  });
}
