import { external, service } from "../../index.js";
import { Charge, Charged, Credit, Refund, Refused } from "./contracts.js";
import { tell } from "./narrator.js";
import { bank } from "./outside.js";

export const credit = service("soda_demo/credit", {
  contracts: [Credit],
  on: {
    // The call to the bank holds no transaction, so a slow one delays only its own order.
    [Charge.name]: external({
      run: () => bank.checkCard(),
      async commit(_, ctx) {
        const { customer, dollars } = ctx.message.body;
        const { rowCount } = await ctx.query(
          "update soda_demo.account set dollars = dollars - $2 where customer = $1 and dollars >= $2",
          [customer, dollars],
        );
        if (rowCount === 0) {
          await ctx.reply(Refused);
          return tell(ctx, "credit", "orders", "Refused");
        }
        await ctx.query("insert into soda_demo.payment values ($1, $2, $3)", [ctx.group, customer, dollars]);
        await ctx.reply(Charged);
        await tell(ctx, "credit", "orders", "Charged");
      },
    }),

    async [Refund.name](_, ctx) {
      const { rows } = await ctx.query<{ customer: string; dollars: number }>(
        `with undone as (delete from soda_demo.payment where conversation_group = $1 returning *)
         update soda_demo.account a set dollars = a.dollars + u.dollars from undone u where a.customer = u.customer
         returning u.customer, u.dollars`,
        [ctx.group],
      );
      await ctx.end();
      for (const { customer, dollars } of rows)
        await tell(ctx, "credit", "", `gives ${customer} back $${dollars}`);
    },
  },
});
