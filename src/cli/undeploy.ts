import type { Broker, Service } from "../index.js";

/**
 * Removes services that `soda demo` or `soda bench` deployed, with their dialogs, messages, queues,
 * contracts and message types. Whatever is already gone is passed over.
 */
export async function undeploy(broker: Broker, services: readonly Service[]): Promise<void> {
  const contracts = services.flatMap((service) => [...service.contracts, ...service.uses]);
  const types = contracts.flatMap((contract) => [...contract.initiator, ...contract.target]);
  const namesOf = (list: readonly { name: string }[]) => list.map(({ name }) => name);

  await broker.transaction(async (tx) => {
    await tx.query(
      `select soda.end_conversation(conversation_handle, cleanup => true) from unnest(array(
         select conversation_handle from soda.conversation_endpoints
         where service_name = any($1) or far_service = any($1))) conversation_handle`,
      [namesOf(services)],
    );
    const catalog = { service: services, queue: services, contract: contracts, message_type: types };
    for (const [kind, list] of Object.entries(catalog)) {
      await tx.query(`select soda.drop_${kind}(name) from soda.${kind}s where name = any($1)`, [
        namesOf(list),
      ]);
    }
  });
}
