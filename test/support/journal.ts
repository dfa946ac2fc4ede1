import { beforeAll } from "vitest";
import { eventually, type useLab } from "./lab.js";

/** A table in which handlers record their effects, so that only committed ones show. */
export function useJournal(lab: ReturnType<typeof useLab>) {
  beforeAll(() =>
    lab.rows(
      "create table journal (id serial, service text, key text, n int, tx bigint default txid_current())",
    ),
  );
  const sql = "insert into journal (service, key, n) values ($1, $2, $3)";
  return {
    sql,
    write: (ctx, service: string, message) => ctx.query(sql, [service, message.key, message.body.n]),
    async read(service: string, key?: string): Promise<number[]> {
      const query = "select n from journal where service = $1 and (key = $2 or $2 is null) order by id";
      return (await lab.rows(query, service, key)).map(({ n }) => n);
    },
    drained: (service: string) =>
      eventually(() =>
        lab.value("select count(*)::int from soda.messages where service_name = $1", service),
      ).toBe(0),
    /** Waits until the service has a parked group, and returns it. */
    async parked(service: string) {
      const look = () =>
        lab.rows("select * from soda.held_groups where service_name = $1 and reason = 'parked'", service);
      await eventually(look).not.toEqual([]);
      return (await look())[0];
    },
  };
}
