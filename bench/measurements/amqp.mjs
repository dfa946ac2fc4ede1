import assert from "node:assert/strict";
import { once } from "node:events";
import rhea from "rhea";
import { startProcess } from "../support/process.mjs";
import { scaled, seconds } from "../support/tools.mjs";

const UNSETTLED = 1000;

/** Fills a queue with confirmed messages, and then empties it. A short round first warms both sides up. */
export async function transfers({ location, scale, who, keys, ids }) {
  const server = startProcess("amqp-server");
  const { url, address, ...login } = await server.ask({ who, location });
  const { hostname: host, port } = new URL(url);
  const terminus = { address, durable: 2 };
  let made = 0;
  const next = () => {
    const bytes = Buffer.alloc(200, "x");
    bytes.writeUInt32BE(++made);
    const body = rhea.message.data_section(bytes);
    return { durable: true, message_id: ids && `m${made}`, group_id: keys && `k${made % keys}`, body };
  };
  /** Until the close is answered, so that the last outcomes count. */
  async function rate(count, work) {
    const connection = rhea.connect({ host, port, ...login, reconnect: false, tcp_no_delay: true });
    await once(connection, "connection_open");
    const start = seconds();
    await work(connection, count);
    connection.close();
    await once(connection, "connection_close");
    return count / (seconds() - start);
  }
  let figures;
  for (const count of [scaled(5000, scale), scaled(50_000, scale)]) {
    figures = {
      sending: await rate(count, (connection) =>
        send(connection.open_sender({ target: terminus }), count, next),
      ),
      receiving: await rate(count, (connection) =>
        receive(connection.open_receiver({ source: terminus, credit_window: UNSETTLED }), count),
      ),
    };
  }
  await server.stop();
  return figures;
}

function send(sender, count, next) {
  let [sent, accepted] = [0, 0];
  const fill = () => {
    for (; sent < count && sent - accepted < UNSETTLED && sender.sendable(); sent++) sender.send(next());
  };
  return new Promise((resolve) => {
    sender.on("sendable", fill);
    sender.on("accepted", () => (++accepted === count ? resolve() : fill()));
    for (const outcome of ["rejected", "released"])
      sender.on(outcome, () => assert.fail(`a message was ${outcome}`));
  });
}

function receive(receiver, count) {
  const seen = new Set();
  return new Promise((resolve) => {
    receiver.on("message", ({ message }) => {
      const number = message.body.content.readUInt32BE();
      assert(!seen.has(number), "a message came twice");
      if (seen.add(number).size === count) setImmediate(resolve);
    });
  });
}
