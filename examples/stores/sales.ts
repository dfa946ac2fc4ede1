// Head office's service. main.ts runs it, or: npx soda serve examples/stores/sales.ts --port 4022
import { contract, messageType, service } from "pg-soda";
import { z } from "zod";

export const Sale = messageType("Sale", z.object({ item: z.string(), cents: z.int().positive() }));

export const sales = service("sales", {
  contracts: [contract("Sales", { initiator: [Sale] })],
  on: {
    // The credential says which store this is, so no store can report for another.
    Sale: ({ body, peer }, ctx) =>
      ctx.query(
        `insert into takings values ($1, 1, $2) on conflict (store)
         do update set sales = takings.sales + 1, cents = takings.cents + excluded.cents`,
        [peer, body.cents],
      ),
  },
});
