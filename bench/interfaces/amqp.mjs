import assert from "node:assert/strict";
import { on, once } from "node:events";
import rhea from "rhea";
import { DESK, ORDERS } from "./stage.mjs";
import * as steps from "./steps.mjs";

export async function open({ broker, secret }) {
  const { hostname: host, port } = new URL(await broker.listenAmqp({ port: 0 }));
  const connection = rhea.connect({ host, port, username: "bench", password: secret, reconnect: false });
  await once(connection, "connection_open");
  connection.on("rejected", ({ delivery }) => assert.fail(delivery.remote_state.error.description));
  return { connection, links: [] };
}

/** Before the run's services are dropped, which would close its links with an error. */
export async function close({ links }) {
  for (const link of links.splice(0)) {
    link.close();
    await once(link, link.is_sender() ? "sender_close" : "receiver_close");
  }
}

async function attachSender(job, address) {
  job.sender = job.connection.open_sender({ target: { address } });
  job.links.push(job.sender);
  await once(job.sender, "sendable");
}

async function attachReceiver(job, source) {
  job.receiver = job.connection.open_receiver({ source });
  job.inbox = on(job.receiver, "message");
  job.links.push(job.receiver);
  await once(job.receiver, "receiver_open");
}

async function send({ sender }, { type, key, text }, more) {
  if (!sender.sendable()) await once(sender, "sendable");
  sender.send({ subject: type, group_id: key, body: text, ...more });
  await once(sender, "accepted");
}

const next = async ({ inbox }) => String((await inbox.next()).value[0].message.body.content);
const QUEUE = `depot/services/${ORDERS}`;

export const cells = [
  { ...steps.posting, size: 50, prepare: (job) => attachSender(job, QUEUE), each: send },
  {
    ...steps.oneDialog,
    size: 50,
    prepare: (job) =>
      steps.oneDialog.prepare(job).then(() => attachSender(job, `depot/conversations/${job.handle}`)),
    each: (job, item) => send(job, item, { group_id: undefined }),
  },
  {
    ...steps.receiving,
    size: 100,
    // Messages come as soon as the link is attached, so that is timed, and none can be left.
    async all(job) {
      await attachReceiver(job, { address: QUEUE });
      const texts = [];
      while (texts.length < job.items.length) texts.push(await next(job));
      return texts;
    },
  },
  {
    ...steps.requests,
    size: 20,
    prepare: (job) =>
      attachSender(job, `depot/services/${DESK}`).then(() => attachReceiver(job, { dynamic: true })),
    async each(job, item) {
      await send(job, item, { group_id: undefined, reply_to: job.receiver.source.address });
      return JSON.parse(await next(job));
    },
  },
  {
    ...steps.publishing,
    size: 50,
    prepare: (job) => attachSender(job),
    each: (job, item) => send(job, item, { to: `depot/topics/${item.topic}` }),
  },
  {
    ...steps.largeBody,
    prepare: (job) => attachSender(job, QUEUE).then(() => attachReceiver(job, { address: QUEUE })),
    each: (job, item) => send(job, item).then(() => next(job)),
  },
];
