// Soda as a contestant: default settings, and zod validation.
import { connect, contract, messageType, service } from "pg-soda";
import { z } from "zod";
import { APPLY, byAccount, valuesOf } from "./ledger.mjs";

export const Entry = messageType(
  "Entry",
  z.object({ account: z.number(), seq: z.number(), amount: z.number(), note: z.string() }),
);
const Receipt = messageType("Receipt", z.object({ seq: z.number() }));
export const Entries = contract("Entries", { initiator: [Entry], target: [Receipt] });
const teller = service("teller", { uses: [Entries] });

const HANDLERS = {
  on: (started) => ({
    on: {
      async Entry({ body }, ctx) {
        started(body);
        await ctx.query(APPLY, valuesOf(body));
      },
    },
  }),
  onBatch: (started) => ({
    async onBatch(messages, ctx) {
      const bodies = byAccount(messages.map(({ body }) => body));
      for (const body of bodies) started(body);
      await ctx.queryMany(APPLY, bodies.map(valuesOf));
    },
  }),
  reply: (started) => ({
    on: {
      async Entry({ body }, ctx) {
        started(body);
        await ctx.query(APPLY, valuesOf(body));
        await ctx.reply(Receipt, { seq: body.seq });
      },
    },
  }),
};

export async function open(location, { handler = "on", dialogs = false } = {}) {
  let started;
  const ledger = service("ledger", { contracts: [Entries], ...HANDLERS[handler]((body) => started(body)) });
  const broker = await connect(location);
  await broker.deploy([ledger, teller]);
  return {
    broker,
    unacknowledged: "soda.messages",
    ...(dialogs ? overDialogs(broker, ledger) : asPosts(broker, ledger)),
    request: (body) => broker.request(ledger, Entry, body),
    consume(onStart) {
      started = onStart;
      return broker.start([ledger]);
    },
  };
}

function asPosts(broker, ledger) {
  const keyed = (body) => ({ key: String(body.account), body });
  return {
    send: (body, tx) => broker.post(ledger, Entry, body, { key: String(body.account), tx }),
    sendMany: (bodies) => broker.postMany(ledger, Entry, bodies.map(keyed)),
  };
}

/** One dialog for each account, begun on first use and then kept. */
function overDialogs(broker, ledger) {
  const dialogs = new Map();
  async function dialogOf(account, tx) {
    if (!dialogs.has(account))
      dialogs.set(account, await broker.beginDialog(teller, ledger, Entries, { tx }));
    return dialogs.get(account);
  }
  return {
    send: async (body) => (await dialogOf(body.account)).send(Entry, body),
    sendMany(bodies) {
      const lists = new Map(bodies.map(({ account }) => [account, []]));
      for (const body of bodies) lists.get(body.account).push(body);
      return broker.transaction((tx) =>
        Promise.all(
          [...lists].map(async ([account, list]) =>
            (await dialogOf(account, tx)).sendMany(Entry, list, { tx }),
          ),
        ),
      );
    },
  };
}
