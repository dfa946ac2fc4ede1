import type { Exchange } from "../exchange.js";
import { Operation } from "./operation.js";

export async function publishMessage(exchange: Exchange, topic: string): Promise<void> {
  const operation = new Operation(exchange, ["type", "key", "properties"]);
  await exchange.site.catalog.requireTopic(exchange.endpoint, topic);
  const { type, wire, properties } = await operation.message();
  const json = await operation.post(
    { topics: [topic], type, keys: [operation.option("key")], wires: [wire], properties: [properties] },
    { links: { endpoint: operation.link() } },
  );
  operation.answer(202, "published", json);
}
