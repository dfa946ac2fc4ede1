import { service } from "../../index.js";
import { OutOfStock, Release, Reserve, Reserved, Stock } from "./contracts.js";
import { tell } from "./narrator.js";
import { labelPrinter } from "./outside.js";

export const inventory = service("soda_demo/inventory", {
  contracts: [Stock],
  retry: { delay: "200ms" },
  on: {
    async [Reserve.name]({ body: { item, quantity } }, ctx) {
      const { rowCount } = await ctx.query(
        "update soda_demo.shelf set quantity = quantity - $2 where item = $1 and quantity >= $2",
        [item, quantity],
      );
      if (rowCount === 0) {
        await ctx.reply(OutOfStock);
        return tell(ctx, "inventory", "orders", "OutOfStock");
      }
      await ctx.query("insert into soda_demo.reservation values ($1, $2, $3)", [ctx.group, item, quantity]);
      await ctx.reply(Reserved);
      // If this throws, the rows and the reply above roll back together, and the message is tried again.
      labelPrinter.print();
      await tell(
        ctx,
        "inventory",
        "orders",
        ctx.attempt > 1 ? `Reserved, on attempt ${ctx.attempt}` : "Reserved",
      );
    },

    // A dialog delivers in order, so this never overtakes the Reserve that it undoes.
    async [Release.name](_, ctx) {
      const { rows } = await ctx.query<{ item: string; quantity: number }>(
        `with undone as (delete from soda_demo.reservation where conversation_group = $1 returning *)
         update soda_demo.shelf s set quantity = s.quantity + u.quantity from undone u where s.item = u.item
         returning u.item, u.quantity`,
        [ctx.group],
      );
      await ctx.end();
      for (const { item, quantity } of rows)
        await tell(ctx, "inventory", "", `puts back ${quantity} × ${item}`);
    },
  },
});
