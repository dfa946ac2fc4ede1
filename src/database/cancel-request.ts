import { connect } from "node:net";
import type pg from "pg";
import { serialize } from "pg-protocol";
import { internalsOf } from "./driver-client.js";

const TIMEOUT_MS = 2_000;

/**
 * Cancels the client's statement by the protocol's own means, which a pooler passes on to the right
 * session. Resolves once the far side has hung up, so that it cannot hit a later statement.
 */
export function requestCancel(client: pg.Client): Promise<void> {
  const { host, port } = client;
  const { processID, secretKey } = internalsOf(client);
  const socket = host.startsWith("/") ? connect(`${host}/.s.PGSQL.${port}`) : connect(port, host);
  socket.write(serialize.cancel(processID, secretKey));
  socket.setTimeout(TIMEOUT_MS, () => socket.destroy());
  socket.on("error", () => {}).resume();
  return new Promise((resolve) => socket.once("close", () => resolve()));
}
