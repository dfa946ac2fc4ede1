import { beforeEach } from "vitest";
import { service } from "../../dist/index.js";
import { Step, Steps, steps } from "../support/definitions.js";
import { eventually, unique, type useLab } from "../support/lab.js";

/** A table for ORMs to write to, empty for each test, and a service to do it from. */
export function useEntries(lab: ReturnType<typeof useLab>) {
  beforeEach(() =>
    lab.rows("drop table if exists entry; create table entry (id text primary key, note text not null)"),
  );
  return {
    ids: async () => (await lab.rows("select id from entry order by id")).map(({ id }) => id),

    /** Posts `count` messages on keys of their own. Resolves to the errors of those that were parked. */
    async handle(definition: object, count = 1): Promise<string[]> {
      const target = service(unique("orm"), { contracts: [Steps], retry: { attempts: 1 }, ...definition });
      const broker = await lab.connect();
      await broker.deploy([target]);
      await broker.postMany(target, Step, steps(count, String));
      await broker.start([target], { readers: count });
      const parked = () =>
        lab.rows("select * from soda.held_groups where service_name = $1 and reason = 'parked'", target.name);
      const waiting = () =>
        lab.value("select count(*)::int from soda.messages where service_name = $1", target.name);
      await eventually(async () => (await waiting()) === (await parked()).length).toBe(true);
      await broker.close();
      return (await parked()).map(({ error }) => error);
    },
  };
}
