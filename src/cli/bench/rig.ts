import { randomBytes } from "node:crypto";
import { type Broker, contract, jsonSchema, messageType, service } from "../../index.js";
import { undeploy } from "../undeploy.js";

export const KEYS = 500;

/** Services and a table under names of their own, so that a run shares nothing with anything else. */
export function createRig() {
  const name = `soda_bench_${randomBytes(6).toString("hex")}`;
  const numbered = jsonSchema<{ n: number }>({
    type: "object",
    properties: { n: { type: "integer" } },
    required: ["n"],
  });
  // To the compiler the name is a constant, or it could not match handlers to types.
  const Count = messageType(`${name}/Count` as "Count", numbered);
  const contracts = [contract(`${name}/Counting`, { initiator: [Count], target: [Count] })];

  // A key's numbers rise, so one that comes twice or out of order is a fault.
  const count = `
    update ${name}.tally set handled = handled + 1, faults = faults + ($3 <= last)::int, last = $3
    where handler = $1 and key = $2`;

  const services = {
    on: service(`${name}/on`, {
      contracts,
      on: { [Count.name]: ({ key, body }, ctx) => ctx.query(count, ["on", key, body.n]) },
    }),
    onBatch: service(`${name}/onBatch`, {
      contracts,
      onBatch: (messages, ctx) =>
        ctx.queryMany(
          count,
          messages.map(({ key, body }) => ["onBatch", key, body.n]),
        ),
    }),
    echo: service(`${name}/echo`, {
      contracts,
      on: { [Count.name]: ({ body }, ctx) => ctx.reply(Count, body) },
    }),
  };

  return {
    Count,
    ...services,

    async install(broker: Broker): Promise<void> {
      await broker.query(`
        create schema ${name};
        create table ${name}.tally (
          handler text, key text, handled int default 0, faults int default 0, last int default -1,
          primary key (handler, key)) with (fillfactor = 50);
        insert into ${name}.tally
        select handler, key from unnest('{on,onBatch}'::text[]) handler, generate_series(0, ${KEYS - 1}) key`);
      await broker.deploy(Object.values(services));
    },

    async tally(broker: Broker, handler: "on" | "onBatch"): Promise<{ handled: number; faults: number }> {
      const sql = `select sum(handled)::int as handled, sum(faults)::int as faults from ${name}.tally where handler = $1`;
      return (await broker.query(sql, [handler])).rows[0];
    },

    async remove(broker: Broker): Promise<void> {
      await undeploy(broker, Object.values(services));
      await broker.query(`drop schema if exists ${name} cascade`);
    },
  };
}

export type Rig = ReturnType<typeof createRig>;
