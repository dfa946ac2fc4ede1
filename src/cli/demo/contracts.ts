import { contract, jsonSchema, messageType } from "../../index.js";

export interface Order {
  customer: string;
  item: string;
  quantity: number;
  dollars: number;
  /** How long the customer will wait for an answer. */
  patienceMs: number;
}

const text = { type: "string" };
const count = { type: "integer", minimum: 1 };

function record<Body>(properties: Record<keyof Body, object>) {
  return jsonSchema<Body>({ type: "object", properties, required: Object.keys(properties) });
}

const order = record<Order>({
  customer: text,
  item: text,
  quantity: count,
  dollars: count,
  patienceMs: count,
});
const reason = record<{ reason: string }>({ reason: text });

// A name means one thing in a database, so the demo's all have a prefix.
export const PlaceOrder = messageType("soda_demo/PlaceOrder", order);
export const Confirmed = messageType("soda_demo/Confirmed");
export const Cancelled = messageType("soda_demo/Cancelled", reason);
export const Ordering = contract("soda_demo/Ordering", {
  initiator: [PlaceOrder],
  target: [Confirmed, Cancelled],
});

export const Reserve = messageType(
  "soda_demo/Reserve",
  record<{ item: string; quantity: number }>({ item: text, quantity: count }),
);
export const Release = messageType("soda_demo/Release");
export const Reserved = messageType("soda_demo/Reserved");
export const OutOfStock = messageType("soda_demo/OutOfStock");
export const Stock = contract("soda_demo/Stock", {
  initiator: [Reserve, Release],
  target: [Reserved, OutOfStock],
});

export const Charge = messageType(
  "soda_demo/Charge",
  record<{ customer: string; dollars: number }>({ customer: text, dollars: count }),
);
export const Refund = messageType("soda_demo/Refund");
export const Charged = messageType("soda_demo/Charged");
export const Refused = messageType("soda_demo/Refused");
export const Credit = contract("soda_demo/Credit", {
  initiator: [Charge, Refund],
  target: [Charged, Refused],
});
