import { beforeAll, expect, onTestFinished } from "vitest";
import { contract, messageType, service } from "../../dist/index.js";
import { unique, useLab } from "../support/lab.js";
import { connectTo } from "./client.js";

export const Note = messageType("Note", "json");

/** A database, a host that listens for AMQP, and a key for the endpoint `api`. */
export function usePort() {
  const lab = useLab();
  const port = {
    lab,
    url: "",
    key: "",
    /** A new service that callers may send to and act as. */
    async service(types = [Note], { replies = [], ...options } = {}) {
      const name = unique("desk");
      const contracts = [contract(unique("Work"), { initiator: types, target: replies })];
      const definition = service(name, { contracts, ...options });
      await lab.admin.deploy([definition]);
      await lab.rows("select soda.expose_service('api', $1, true)", name);
      return {
        name,
        definition,
        address: `api/services/${name}`,
        post: (key: string | null, ...bodies: unknown[]) =>
          lab.admin.postMany(
            definition,
            types[0],
            bodies.map((body) => ({ key, body })),
          ),
        stored: () =>
          lab.rows(
            `select message_key as key, message_type_name as type, convert_from(message_body, 'UTF8') as body, properties::text
             from soda.messages where service_name = $1 order by queuing_order`,
            name,
          ),
        bodies: () =>
          lab.value(
            "select array(select convert_from(message_body, 'UTF8') from soda.messages where service_name = $1 order by queuing_order)",
            name,
          ),
        holds: () =>
          lab.rows(
            "select message_key as key, reason, attempts, error from soda.held_groups where service_name = $1 order by 1",
            name,
          ),
      };
    },
    async connect(key = port.key, url = port.url, options = {}) {
      const client = await connectTo(url, key, options);
      onTestFinished(() => void client.drop());
      return client;
    },
  };
  beforeAll(async () => {
    await lab.rows("select soda.create_web_endpoint('api')");
    port.key = await lab.value("select soda.create_key('tester', '{api}')");
    port.url = await lab.admin.listenAmqp({ port: 0 });
  });
  return port;
}

export function fault(condition: string, text: string) {
  return { condition: `amqp:${condition}`, description: expect.stringContaining(text) };
}

export const upTo = (count: number) => Array.from({ length: count }, (_, i) => i);
