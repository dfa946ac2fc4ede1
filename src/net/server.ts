import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { type AddressInfo, isIPv6, type Server as NetServer } from "node:net";
import { problemIn } from "../definitions/problem.js";
import { describeError, SodaError } from "../errors.js";
import type { Log } from "../log.js";
import { logRefusals } from "./refused-callers.js";
import { sendProblem } from "./response.js";
import type { TlsOptions } from "./tls.js";

export interface ListenOptions {
  /** 0 picks a free one. */
  port: number;
  /** The default is 127.0.0.1. Any address that is not loopback needs a certificate. */
  host?: string | undefined;
}

export interface Server {
  readonly url: string;
  close(): Promise<void>;
}

/** Answers the request, or throws a `ProblemError`. */
export type Responder = (request: http.IncomingMessage, response: http.ServerResponse) => Promise<void>;

const LOOPBACK = /^(localhost|127(\.\d{1,3}){3}|::1)$/i;
/** A slow line may take as long as it likes over a body, as long as bytes keep coming. */
const SILENCE_MS = 60_000;
const TIMEOUTS = {
  headersTimeout: 10_000,
  requestTimeout: 0,
  keepAliveTimeout: 30_000,
  connectionsCheckingInterval: 5_000,
};

export async function listen(
  options: ListenOptions,
  tls: TlsOptions,
  log: Log,
  respond: Responder,
): Promise<Server> {
  const server = tls.cert
    ? https.createServer({ ...tls, ...TIMEOUTS, requestCert: Boolean(tls.ca), handshakeTimeout: 10_000 })
    : http.createServer(TIMEOUTS);
  server.setTimeout(SILENCE_MS);
  const answering = new Set<Promise<unknown>>();
  server.on("request", (request, response) => {
    const answered: Promise<unknown> = respond(request, response).then(
      () => answering.delete(answered),
      (error) => {
        answering.delete(answered);
        sendProblem(response, problemIn(error) ?? { status: 500, detail: "The request failed." });
      },
    );
    answering.add(answered);
  });
  return {
    url: await bind(server, "HTTP", options, tls, log),
    async close() {
      server.close().closeAllConnections();
      await Promise.all(answering);
    },
  };
}

/** Makes a server listen, unless credentials would cross a network in clear. Returns its URL. */
export async function bind(
  server: NetServer,
  protocol: "HTTP" | "AMQP",
  { port, host = "127.0.0.1" }: ListenOptions,
  tls: TlsOptions,
  log: Log,
): Promise<string> {
  const refusal = (reason: string, hint: string, cause?: unknown) =>
    new SodaError("cannot_listen", `cannot listen on ${host}, port ${port}: ${reason}`, { hint, cause });
  if (!tls.cert && (tls.ca || !LOOPBACK.test(host))) {
    const reason = tls.ca
      ? `callers' certificates can only be checked over ${protocol}S`
      : `plain ${protocol} is only for loopback`;
    throw refusal(reason, 'Give a certificate and its key. "soda certificate" makes them.');
  }
  if (tls.ca) logRefusals(server, `${protocol}S`, log);
  try {
    await once(server.listen(port ?? Number.NaN, host), "listening");
  } catch (cause) {
    throw refusal(
      describeError(cause),
      "Choose a free port from 0 to 65535, and an address of this machine.",
      cause,
    );
  }
  const scheme = protocol.toLowerCase() + (tls.cert ? "s" : "");
  return `${scheme}://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
}
