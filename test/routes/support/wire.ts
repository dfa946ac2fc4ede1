import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";

export interface Request {
  readonly path: string;
  readonly authorization: string;
  readonly body: Buffer;
}

export interface Answer {
  readonly status: number;
  readonly type: string;
  readonly body: Buffer;
}

export type Pass = (request: Request) => Promise<Answer>;

/** A loopback proxy to a Soda listener. `meddle` may hold, repeat or change a request; if it throws, the connection is cut. */
export async function startWire(target: string) {
  const server = createServer(async (incoming, response) => {
    const gone = new AbortController();
    response.once("close", () => response.writableFinished || gone.abort());
    try {
      const request = {
        path: incoming.url ?? "",
        authorization: incoming.headers.authorization ?? "",
        body: await buffer(incoming),
      };
      // A long poll ends with its caller. Any other request goes on, as one in a network would.
      const pass: Pass = (sent) =>
        send(wire.target, sent, /wait=[1-9]/.test(sent.path) ? gone.signal : undefined);
      const { status, type, body } = await wire.meddle(request, pass);
      response.writeHead(status, { "content-type": type }).end(body);
    } catch {
      response.destroy();
    }
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const wire = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    target,
    meddle: (request: Request, pass: Pass): Promise<Answer> => pass(request),
    /** Cuts every connection, and each new one until `mend`. */
    cut(): void {
      wire.meddle = () => Promise.reject(new Error("cut"));
      server.closeAllConnections();
    },
    mend(): void {
      wire.meddle = (request, pass) => pass(request);
    },
    close: () => server.close().closeAllConnections(),
  };
  return wire;
}

export async function send(
  address: string,
  { path, authorization, body }: Request,
  signal?: AbortSignal,
): Promise<Answer> {
  const response = await fetch(address + path, { method: "POST", headers: { authorization }, body, signal });
  return {
    status: response.status,
    type: response.headers.get("content-type") ?? "",
    body: Buffer.from(await response.arrayBuffer()),
  };
}
