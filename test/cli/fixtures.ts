import { type Broker, contract, messageType, service } from "../../dist/index.js";
import { eventually, unique, type useLab } from "../support/lab.js";

export type Lab = ReturnType<typeof useLab>;

export const Note = messageType("Note", "json");
export const Notes = contract("Notes", { initiator: [Note] });

/** A service with a parked group for each key, and a second message behind each. No host is left running. */
export async function park(lab: Lab, keys: string[], error = (key?: string) => `no luck for ${key}`) {
  const failing = service(unique("failing"), {
    contracts: [Notes],
    retry: { attempts: 1 },
    on: {
      Note({ key }) {
        throw new Error(error(key));
      },
    },
  });
  const host = await lab.connect();
  await host.start([failing]);
  await host.postMany(
    failing,
    Note,
    [1, 2].flatMap((n) => keys.map((key) => ({ key, body: { n } }))),
  );
  await eventually(() => heldKeys(lab.admin, failing.name)).toHaveLength(keys.length);
  await host.close();
  return failing.name;
}

export async function heldKeys(broker: Broker, queue: string): Promise<string[]> {
  const sql = "select message_key from soda.held_groups where queue_name = $1 order by 1";
  return (await broker.query(sql, [queue])).rows.map((row) => row.message_key);
}

/** A queue and a service of one name, which takes the DEFAULT contract and has no handlers. */
export async function plainService(lab: Lab): Promise<string> {
  const name = unique("plain");
  await lab.rows("select soda.create_queue($1), soda.create_service($1, $1, '{DEFAULT}')", name);
  return name;
}

/** Every name and row count that a command could leave behind. */
export async function contents(lab: Lab) {
  const views =
    "queues services contracts message_types messages conversation_endpoints conversation_groups discarded_messages held_groups group_timers transmission_queue hosts";
  const counts = views.split(" ").map((view) => `(select count(*) from soda.${view}) as ${view}`);
  return lab.rows(`select ${counts}, array(select nspname::text from pg_namespace order by 1) as schemas,
    (select count(*) from pg_class) as relations`);
}
