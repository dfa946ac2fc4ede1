import { applyOn } from "./ledger.mjs";
import { open } from "./soda.mjs";
import { connectClient, sleep, together } from "./tools.mjs";

export const MODES = ["on", "onBatch", "receive"];

/** Connects, and returns `start(onStart)` and `stop()`. Stopping commits what has been started. */
export async function openReaders(location, mode) {
  if (mode === "receive") return plainReaders(location.url);
  const { consume, broker } = await open(location, { handler: mode });
  return { start: consume, stop: () => broker.close({ timeout: "60s" }) };
}

const RECEIVE = { name: "receive", text: "select message_body from soda.receive('ledger')" };

/** Four connections that call `soda.receive`, with no host. */
async function plainReaders(url) {
  const clients = await together(4, () => connectClient(url, { pipeline: true }));
  let stopping = false;
  let loops;
  async function read(client, onStart) {
    while (!stopping) {
      const [, { rows }] = await Promise.all([client.query("begin"), client.query(RECEIVE)]);
      const bodies = rows.map((row) => JSON.parse(row.message_body));
      for (const body of bodies) onStart(body);
      await Promise.all([...bodies.map((body) => applyOn(client, body)), client.query("commit")]);
      if (rows.length === 0) await sleep(2);
    }
    await client.end();
  }
  return {
    start(onStart) {
      loops = Promise.all(clients.map((client) => read(client, onStart)));
    },
    stop() {
      stopping = true;
      return loops;
    },
  };
}
