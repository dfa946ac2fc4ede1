import type { Server, Socket } from "node:net";
import type { TLSSocket } from "node:tls";
import type { Log } from "../log.js";
import { whyRefused } from "./tls.js";

const PERIOD_MS = 60_000;
const LINES_A_PERIOD = 10;

/** A refused caller sees little more than a closed connection, so the cause is logged here. Nothing that it sent is quoted. */
export function logRefusals(server: Server, protocol: string, log: Log): void {
  const said = new Set<string>();
  let since = -Infinity;
  // Node has closed a refused socket by then, and only remembers an address that has been asked for.
  server.on("connection", (socket: Socket) => socket.remoteAddress);
  server.prependListener("tlsClientError", (error: Error, socket: TLSSocket & { _parent?: Socket }) => {
    const why = whyRefused(error, socket);
    if (why === undefined) return;
    if (performance.now() - since >= PERIOD_MS) {
      since = performance.now();
      said.clear();
    }
    const address = (socket._parent ?? socket).remoteAddress ?? "an unknown address";
    const message = `the ${protocol} listener refused a caller at ${address}: ${why}`;
    if (said.has(message) || said.size > LINES_A_PERIOD) return;
    said.add(message);
    log(
      said.size > LINES_A_PERIOD
        ? {
            level: "warn",
            message: `the ${protocol} listener logs no more refused callers for up to a minute`,
          }
        : { level: "warn", message, fields: { address } },
    );
  });
}
