import { type ContextOf, service, stateQuery } from "../../index.js";
import {
  Cancelled,
  Charge,
  Charged,
  Confirmed,
  Credit,
  Ordering,
  OutOfStock,
  PlaceOrder,
  Refund,
  Refused,
  Release,
  Reserve,
  Reserved,
  Stock,
} from "./contracts.js";
import { credit } from "./credit.js";
import { inventory } from "./inventory.js";
import { tell } from "./narrator.js";

interface Progress {
  customer: string;
  approvals: number;
  outcome: string | null;
}

type OrderContext = ContextOf<{
  offered: typeof Ordering;
  used: typeof Stock | typeof Credit;
  state: Progress[];
}>;

/**
 * An order's three dialogs and its timer share one conversation group. A group is in one transaction
 * at a time, so an answer and the deadline cannot race, and nothing here takes a lock.
 */
export const orders = service("soda_demo/orders", {
  contracts: [Ordering],
  uses: [Stock, Credit],
  state: stateQuery<Progress>(
    "select customer, approvals, outcome from soda_demo.order where conversation_group = soda.current_group()",
  ),
  on: {
    async [PlaceOrder.name]({ body: { customer, item, quantity, dollars, patienceMs } }, ctx) {
      await ctx.query("insert into soda_demo.order values ($1, $2, $3, $4, $5)", [
        ctx.group,
        customer,
        item,
        quantity,
        dollars,
      ]);
      const stock = await ctx.beginDialog(inventory, Stock);
      await stock.send(Reserve, { item, quantity });
      const payment = await ctx.beginDialog(credit, Credit);
      await payment.send(Charge, { customer, dollars });
      await ctx.setTimer("deadline", patienceMs);
      await tell(ctx, "orders", "inventory", `Reserve ${quantity} × ${item}`);
      await tell(ctx, "orders", "credit", `Charge $${dollars}`);
    },
    [Reserved.name]: (_, ctx) => approve(ctx),
    [Charged.name]: (_, ctx) => approve(ctx),
    [OutOfStock.name]: (_, ctx) => cancel(ctx, "out of stock"),
    [Refused.name]: (_, ctx) => cancel(ctx, "credit refused"),
    timer: (_, ctx) => cancel(ctx, "timed out"),
  },
});

async function approve(ctx: OrderContext): Promise<void> {
  const [order] = ctx.state;
  if (order?.outcome !== null) return tell(ctx, "orders", "", "ignores the late answer");
  await ctx.query("update soda_demo.order set approvals = approvals + 1 where conversation_group = $1", [
    ctx.group,
  ]);
  if (order.approvals === 0) return;

  await settle(ctx, "confirmed");
  await ctx.dialog(Ordering).send(Confirmed);
  await ctx.dialog(Stock).end();
  await ctx.dialog(Credit).end();
  await tell(ctx, "orders", order.customer, "Confirmed");
}

/** Each service undoes whatever it has done, even if its answer is still on the way, and ends its dialog. */
async function cancel(ctx: OrderContext, reason: string): Promise<void> {
  const [order] = ctx.state;
  if (order?.outcome !== null) return;

  await settle(ctx, reason);
  await ctx.dialog(Ordering).send(Cancelled, { reason });
  await ctx.dialog(Stock).send(Release);
  await ctx.dialog(Credit).send(Refund);
  await tell(ctx, "orders", order.customer, `Cancelled: ${reason}. Sends Release and Refund`);
}

async function settle(ctx: OrderContext, outcome: string): Promise<void> {
  await ctx.clearTimer("deadline");
  await ctx.query(
    "update soda_demo.order set outcome = $2, settlements = settlements + 1 where conversation_group = $1",
    [ctx.group, outcome],
  );
}
