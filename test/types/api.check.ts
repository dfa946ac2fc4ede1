// Compiled, never run. An @ts-expect-error that marks no error fails the compilation.
import type pg from "pg";
import { type Broker, contract, external, jsonSchema, messageType, service, stateQuery } from "pg-soda";
import { expectTypeOf } from "vitest";
import { z } from "zod";

const Deposit = messageType("Deposit", z.object({ account: z.number(), amount: z.number() }));
const Receipt = messageType("Receipt", z.object({ balance: z.number() }));
const Close = messageType("Close");
const Banking = contract("Banking", { initiator: [Deposit, Close], target: [Receipt] });
const Reserve = messageType("Reserve", jsonSchema<{ sku: string }>({ type: "object" }));
const Reserved = messageType("Reserved", z.object({ at: z.string().transform((text) => new Date(text)) }));
const Stock = contract("Stock", { initiator: [Reserve], target: [Reserved] });
const Audit = contract("Audit", { initiator: [messageType("Entry", "bytes")], target: [] });

const inventory = service("inventory", { contracts: [Stock] });
const auditor = service("auditor", { contracts: [Audit] });

const ledger = service("ledger", {
  contracts: [Banking],
  uses: [Stock],
  state: z.object({ open: z.boolean() }),
  on: {
    async Deposit(message, ctx) {
      expectTypeOf(message.body).toEqualTypeOf<{ account: number; amount: number }>();
      expectTypeOf(ctx.state).toEqualTypeOf<{ open: boolean } | undefined>();
      const { rows } = await ctx.query("select 1");
      if (message.dialog) await ctx.reply(Receipt, { balance: rows[0].balance });
      // @ts-expect-error A wrong body.
      await ctx.reply(Receipt, { balance: "1" });
      // @ts-expect-error A missing body.
      await ctx.reply(Receipt);
      // @ts-expect-error Only the initiator may send Deposit.
      await ctx.reply(Deposit, { account: 1, amount: 1 });
      // @ts-expect-error Reserve belongs to another contract.
      await message.dialog?.send(Reserve, { sku: "a" });
      // @ts-expect-error A wrong state.
      await ctx.setState({ open: 1 });

      const stock = await ctx.beginDialog(inventory, Stock, { as: "stock" });
      await stock.send(Reserve, { sku: "a" });
      // @ts-expect-error Only the target may send Reserved.
      await stock.send(Reserved, { at: "" });
      // @ts-expect-error The service does not list Audit under `uses`.
      await ctx.beginDialog(auditor, Audit);
      // @ts-expect-error The auditor does not offer Stock.
      await ctx.beginDialog(auditor, Stock);
      await ctx.setTimer("deadline", "30s");
      // @ts-expect-error Not a duration.
      await ctx.setTimer("deadline", "soon");
    },
    Close: external({
      run: async (message) => {
        expectTypeOf(message.type).toEqualTypeOf<"Close">();
        return { sent: true };
      },
      async commit(result, ctx) {
        expectTypeOf(result).toEqualTypeOf<{ sent: boolean }>();
        await ctx.reply(Receipt, { balance: 0 });
        // @ts-expect-error A wrong body.
        await ctx.reply(Receipt, {});
      },
    }),
    async Reserved(message, ctx) {
      expectTypeOf(message.body.at).toEqualTypeOf<Date>();
      await ctx.dialog(Banking).send(Receipt, { balance: 0 });
      // @ts-expect-error This side of Banking is the target.
      await ctx.dialog(Banking).send(Deposit, { account: 1, amount: 1 });
    },
    async timer(name, ctx) {
      expectTypeOf(name).toEqualTypeOf<string>();
      await ctx.dialog("stock").send(Reserve, { sku: "a" });
      // @ts-expect-error A named dialog is one this service began.
      await ctx.dialog("stock").send(Reserved, { at: "" });
    },
    async error(message) {
      expectTypeOf(message.body.code).toEqualTypeOf<number>();
      await message.dialog.end();
    },
  },
});

// @ts-expect-error No handler for Close.
service("missing", { contracts: [Banking], on: { Deposit() {} } });
// @ts-expect-error No handler for Reserved, which can arrive on a dialog that this service begins.
service("missing reply", { uses: [Stock], on: {} });
// @ts-expect-error Receipt never arrives at the target.
service("extra", { contracts: [Stock], on: { Reserve() {}, Receipt() {} } });

service("batch", {
  contracts: [Banking],
  async onBatch(messages, ctx) {
    for (const message of messages) {
      if (message.type !== "Deposit") continue;
      expectTypeOf(message.body.amount).toEqualTypeOf<number>();
      await ctx.for(message).reply(Receipt, { balance: 1 });
    }
    await ctx.queryMany("select $1", [[1]]);
  },
});

service("query", {
  contracts: [Stock],
  state: stateQuery<{ left: number }>("select 1"),
  on: {
    async Reserve(_, ctx) {
      expectTypeOf(ctx.state).toEqualTypeOf<{ left: number }[]>();
      // @ts-expect-error Its state lives in the service's own tables.
      await ctx.setState({});
    },
  },
});

service("described", {
  contracts: [Stock],
  state: jsonSchema<{ held: number }>({ type: "object" }),
  onParked: (parked, ctx) => ctx.post(ledger, Close, undefined, { key: parked.group }),
  on: {
    async Reserve(_, ctx) {
      expectTypeOf(ctx.state).toEqualTypeOf<{ held: number } | undefined>();
      await ctx.setState({ held: 1 });
      await ctx.postLater(ledger, Close, undefined, { delay: "1h" });
      // @ts-expect-error A delayed post needs a time.
      await ctx.postLater(ledger, Close, undefined, {});
    },
  },
});

export async function client(broker: Broker, own: pg.PoolClient) {
  await broker.start([ledger, inventory]);
  await broker.post(ledger, Deposit, { account: 1, amount: 2 }, { key: "1", tx: own });
  await broker.post(ledger, Close);
  await broker.post("by name", Deposit, { account: 1, amount: 2 });
  // @ts-expect-error A wrong body.
  await broker.post(ledger, Deposit, { account: "1", amount: 2 });
  // @ts-expect-error A post is sent as the initiator.
  await broker.post(ledger, Receipt, { balance: 1 });
  // @ts-expect-error The ledger uses Stock, but does not offer it.
  await broker.post(ledger, Reserve, { sku: "a" });
  // @ts-expect-error A wrong body.
  await broker.postMany(ledger, Deposit, [{ key: "1", body: {} }]);

  const receipt = await broker.request(ledger, Deposit, { account: 1, amount: 2 }, { timeout: "5s" });
  expectTypeOf(receipt).toEqualTypeOf<{ balance: number }>();

  await broker.transaction(async (tx) => {
    await broker.post(ledger, Close, undefined, { tx });
    const dialog = await tx.beginDialog(inventory, ledger, Banking);
    await dialog.send(Close);
    for (const message of await tx.receive(inventory)) {
      if (message.type === "Reserve") expectTypeOf(message.body).toEqualTypeOf<{ sku: string }>();
      if (message.type === "error") expectTypeOf(message.body.description).toEqualTypeOf<string>();
    }
  });
}
