import type { Database } from "../database/database.js";
import { closed } from "../database/pool.js";
import { needingRight } from "../database/translate-error.js";
import { checkCall } from "../definitions/options.js";
import type { AmqpListener } from "../gateways/amqp/listener.js";
import type { Gateway } from "../gateways/gateway.js";
import type { Resources } from "../gateways/resources.js";
import type { ListenOptions, Server } from "../net/server.js";
import type { TlsOptions } from "../net/tls.js";
import type { Transport } from "../transport/transport.js";

/** Also under a wrong prefix, so that a route with a wrong address is not told that its credential is. */
const FOR_PEERS = /^[^?]*\/soda\/v\d+\//;

const OPTIONS = { port: true, host: true } as const;

/** A broker's servers. Peers and the callers of web endpoints share each HTTP port. */
export class Listening {
  readonly #servers: Promise<Server>[] = [];
  #gateway: Gateway | undefined;
  #amqp: AmqpListener | undefined;
  #closing = false;

  constructor(
    private readonly resources: Resources,
    private readonly transport: Transport,
    private readonly tls: TlsOptions = {},
  ) {}

  async listen(options: ListenOptions): Promise<string> {
    checkCall("listen()", options, OPTIONS);
    await requireOwner(this.resources.database);
    const [{ listen }, { Gateway }, answerPeer] = await Promise.all([
      import("../net/server.js"),
      import("../gateways/gateway.js"),
      this.transport.responder(),
    ]);
    if (this.#closing) throw closed();
    this.#gateway ??= new Gateway(this.resources);
    const gateway = this.#gateway;
    const server = listen(options, this.tls, this.resources.database.log, (request, response) =>
      FOR_PEERS.test(request.url ?? "") ? answerPeer(request, response) : gateway.respond(request, response),
    );
    this.#servers.push(server);
    return (await server).url;
  }

  async listenAmqp(options: ListenOptions): Promise<string> {
    checkCall("listenAmqp()", options, OPTIONS);
    await requireOwner(this.resources.database);
    const [{ AmqpListener }, { Gateway }] = await Promise.all([
      import("../gateways/amqp/listener.js"),
      import("../gateways/gateway.js"),
    ]);
    if (this.#closing) throw closed();
    this.#gateway ??= new Gateway(this.resources);
    this.#amqp ??= new AmqpListener(this.#gateway, this.tls);
    return this.#amqp.listen(options);
  }

  /** Peers are still answered, since a handler may be waiting for one. */
  async finishCalls(graceMs: number): Promise<void> {
    this.#closing = true;
    await Promise.all([this.#gateway?.drain(graceMs), this.#amqp?.close(graceMs)]);
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.#servers.map(async (server) => (await server).close()));
  }
}

function requireOwner(database: Database): Promise<unknown> {
  return needingRight("answer peers", "Connect as the role that owns the soda schema.", () =>
    database.transport.query("select soda.peer_secret(null, null)"),
  );
}
