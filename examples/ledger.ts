// A service. Run it with: npx soda serve examples/ledger.ts
import { contract, messageType, service } from "pg-soda";
import { z } from "zod";

export const Deposit = messageType("Deposit", z.object({ account: z.string(), cents: z.int().positive() }));
export const Receipt = messageType("Receipt", z.object({ balance: z.int() }));
const Banking = contract("Banking", { initiator: [Deposit], target: [Receipt] });

export const ledger = service("ledger", {
  contracts: [Banking],
  on: {
    // Taking the message, changing the balance and replying commit together, or not at all.
    async Deposit({ body, dialog }, ctx) {
      const { rows } = await ctx.query(
        `insert into account values ($1, $2)
         on conflict (name) do update set balance = account.balance + excluded.balance returning balance`,
        [body.account, body.cents],
      );
      if (dialog) await ctx.reply(Receipt, { balance: rows[0].balance });
    },
  },
});
