import { once } from "node:events";
import { createServer, request as httpRequest } from "node:http";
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
  /** The connection is cut after this many bytes of the body. */
  readonly cutAfter?: number;
}

export type Pass = (request: Request, target?: string) => Promise<Answer>;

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
      const pass: Pass = (sent, to = wire.target) =>
        send(to, sent, /wait=[1-9]/.test(sent.path) ? gone.signal : undefined);
      const { status, type, body, cutAfter } = await wire.meddle(request, pass);
      response.writeHead(status, { "content-type": type, "content-length": body.length });
      if (cutAfter === undefined) response.end(body);
      else response.write(body.subarray(0, cutAfter), () => response.destroy());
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

/** Sends the start of a request, and cuts the connection. */
export function sendPart(
  address: string,
  { path, authorization, body }: Request,
  bytes: number,
): Promise<void> {
  const headers = { authorization, "content-length": body.length };
  const request = httpRequest(address + path, { method: "POST", headers, agent: false });
  request.on("error", () => {});
  // The pause lets the listener get as far as reading the body.
  request.write(body.subarray(0, bytes), () => setTimeout(() => request.destroy(), 20));
  return new Promise((resolve) => request.once("close", resolve));
}
