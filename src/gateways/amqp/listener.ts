import { randomUUID } from "node:crypto";
import net, { type Socket } from "node:net";
import tls, { TLSSocket } from "node:tls";
import { problemIn } from "../../definitions/problem.js";
import { bind, type ListenOptions } from "../../net/server.js";
import type { TlsOptions } from "../../net/tls.js";
import { Duty } from "../../runtime/duty.js";
import type { Gateway } from "../gateway.js";
import { Visit } from "./visit.js";
import { windDown } from "./wind-down.js";
import { type Budget, Connection } from "./wire/connection.js";
import { forced } from "./wire/fault.js";
import { FrameStream } from "./wire/frame-stream.js";
import { demandCredential } from "./wire/sasl.js";

const MAX_CONNECTIONS = 10_000;
/** For TLS, and as long again to authenticate and open. */
const HANDSHAKE_MS = 10_000;
const REVIEW_MS = 1_000;

/** A host's AMQP ports. Callers are those of the web endpoints, with the same rights. */
export class AmqpListener {
  readonly #containerId = `soda-${randomUUID()}`;
  readonly #budget: Budget = { bytes: 0 };
  readonly #servers: Promise<net.Server>[] = [];
  readonly #sockets = new Set<Socket>();
  readonly #visits = new Map<Connection, Visit>();
  readonly #reviews = new Duty(async () => {
    await Promise.all([...this.#visits].map((visit) => review(...visit)));
    return REVIEW_MS;
  });

  constructor(
    private readonly gateway: Gateway,
    private readonly tls: TlsOptions,
  ) {
    gateway.resources.listener.onSignal((signal) => {
      if (signal === "web") this.#reviews.runSoon();
    });
  }

  async listen(options: ListenOptions): Promise<string> {
    const greet = (socket: Socket) => void this.#greet(socket);
    // A client may stop writing once it has sent its close, and still wait for ours.
    const common = { allowHalfOpen: true };
    const server = this.tls.cert
      ? tls.createServer(
          { ...common, ...this.tls, requestCert: Boolean(this.tls.ca), handshakeTimeout: HANDSHAKE_MS },
          greet,
        )
      : net.createServer(common, greet);
    server.maxConnections = MAX_CONNECTIONS;
    server.on("tlsClientError", (_, socket) => socket.destroy());
    server.on("connection", (socket: Socket) => {
      this.#sockets.add(socket);
      socket.once("close", () => this.#sockets.delete(socket));
    });
    const url = bind(server, "AMQP", options, this.tls, this.gateway.resources.database.log);
    this.#servers.push(
      url.then(
        () => server,
        () => server,
      ),
    );
    await url;
    // Such as a failure to accept one connection.
    server.on("error", () => {});
    if (!this.gateway.closing.aborted) this.#reviews.start(REVIEW_MS);
    return url;
  }

  async close(graceMs: number): Promise<void> {
    for (const server of await Promise.all(this.#servers)) server.close();
    void this.#reviews.stop();
    const fault = forced("The host is closing.");
    await Promise.all(
      [...this.#visits].map(([connection, visit]) => windDown(connection, visit.stop(), graceMs, fault)),
    );
    for (const socket of this.#sockets) socket.destroy();
  }

  async #greet(socket: Socket): Promise<void> {
    const { gateway } = this;
    const stream = new FrameStream(socket, "listener");
    const timer = setTimeout(() => socket.destroy(), HANDSHAKE_MS).unref();
    try {
      const visit = await demandCredential(
        stream,
        socket instanceof TLSSocket && socket.authorized,
        (password) => this.#identify(socket, password),
      );
      const connection = await Connection.open(stream, {
        containerId: this.#containerId,
        capabilities: ["ANONYMOUS-RELAY"],
        budget: this.#budget,
        onLink: (link, attach) => visit.attach(link, attach),
      });
      if (gateway.closing.aborted) return connection.close(forced("The host is closing."));
      this.#visits.set(connection, visit);
      void connection.ended.then(() => this.#visits.delete(connection));
      connection.start();
    } catch {
      stream.end();
    } finally {
      clearTimeout(timer);
    }
  }

  async #identify(socket: Socket, password: string | undefined): Promise<Visit | undefined> {
    const credentials = {
      socket,
      headers: password === undefined ? {} : { authorization: `Bearer ${password}` },
    };
    try {
      return new Visit(this.gateway, credentials, await this.gateway.authenticator.authenticate(credentials));
    } catch (error) {
      if (problemIn(error)) return undefined;
      throw error;
    }
  }
}

async function review(connection: Connection, visit: Visit): Promise<void> {
  const fault = await visit.review();
  if (fault) connection.close(fault);
}
