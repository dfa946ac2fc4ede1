import { setTimeout as sleep } from "node:timers/promises";
import type { Broker } from "../../index.js";
import { nothingLeft } from "./books.js";
import { type Order, PlaceOrder } from "./contracts.js";
import { orders } from "./orders.js";
import { bank, labelPrinter } from "./outside.js";

interface Scene {
  readonly title: string;
  readonly order: Order;
  readonly trouble?: () => void;
}

const patienceMs = 20_000;

export const SCENES: readonly Scene[] = [
  {
    title: "The hotel orders two lamps, and all goes well",
    order: { customer: "hotel", item: "lamp", quantity: 2, dollars: 80, patienceMs },
  },
  {
    title: "The cafe orders three kettles, and there are two",
    order: { customer: "cafe", item: "kettle", quantity: 3, dollars: 90, patienceMs },
  },
  {
    title: "The studio orders a piano that it cannot afford",
    order: { customer: "studio", item: "piano", quantity: 1, dollars: 4000, patienceMs },
  },
  {
    title: "The cafe orders a lamp, and the bank answers too late",
    order: { customer: "cafe", item: "lamp", quantity: 1, dollars: 40, patienceMs: 700 },
    trouble: () => bank.hang(),
  },
  {
    title: "The hotel orders a kettle, and a handler fails halfway",
    order: { customer: "hotel", item: "kettle", quantity: 1, dollars: 30, patienceMs },
    trouble: () => labelPrinter.jam(),
  },
];

/** Places the order, and returns its outcome once every dialog about it has ended. */
export async function play(broker: Broker, { order, trouble }: Scene): Promise<string> {
  trouble?.();
  const cancelled = await broker.request(orders, PlaceOrder, order).finally(() => bank.recover());
  // Whatever is still there after this long is for the books to report.
  const patience = AbortSignal.timeout(patienceMs);
  while (!patience.aborted && !(await nothingLeft(broker)).ok) await sleep(25);
  return cancelled?.reason ?? "confirmed";
}
