import { readFileSync } from "node:fs";
import { onTestFinished } from "vitest";
import { connect, service } from "../../../dist/index.js";
import { Done, Steps } from "../../support/definitions.js";
import { engine, freshDatabase } from "../../support/engine.js";
import { eventually } from "../../support/lab.js";

export type Site = Awaited<ReturnType<typeof openSite>>;

/** A broker with helpers, closed when the test ends. */
export async function openSite(options) {
  const logged: string[] = [];
  const broker = await connect({ ...options, log: ({ message }) => logged.push(message) });
  onTestFinished(() => broker.close({ timeout: 0 }));
  const rows = async (sql: string, ...values: unknown[]) => (await broker.query(sql, values)).rows;
  const value = async (sql: string, ...values: unknown[]) =>
    Object.values((await rows(sql, ...values))[0] ?? {})[0];
  let address: Promise<string> | undefined;
  return Object.assign(broker, {
    options,
    logged,
    rows,
    value,
    address: () => (address ??= broker.listen({ port: 0 })),
    count: (table: string) => value(`select count(*)::int from soda.${table}`),
    /** What the services below have handled, in order. */
    journal: async (key?: string): Promise<number[]> =>
      (await rows("select n from journal where key = $1 or $1 is null order by id", key)).map(({ n }) => n),
    reasons: async () =>
      (await rows("select distinct wait_reason from soda.transmission_queue order by 1")).map(
        (row) => row.wait_reason,
      ),
    kept: () =>
      rows(
        "select reason, error, message_key as key, convert_from(message_body, 'UTF8') as body from soda.discarded_messages order by queuing_order",
      ),
  });
}

/** A site with a database of its own. */
export async function newSite(options = {}) {
  const database = await freshDatabase({ mayBeInstalled: engine === "postgres" });
  onTestFinished(() => database.drop());
  const site = await openSite({ ...database.options, ...options });
  await site.query("create table journal (id serial, key text, n int, peer text)");
  return Object.assign(site, { superuserUrl: database.superuserUrl });
}

export const record = (message, ctx) =>
  ctx.query("insert into journal (key, n, peer) values ($1, $2, $3)", [
    message.key ?? message.dialog?.handle,
    message.body.n,
    message.peer,
  ]);

/** Writes each Step into the journal, and on a dialog answers it. */
export const workerNamed = (name: string) =>
  service(name, {
    contracts: [Steps],
    on: {
      async Step(message, ctx) {
        await record(message, ctx);
        if (message.dialog) await ctx.reply(Done, message.body).catch(() => {});
      },
    },
  });
export const worker = workerNamed("worker");
/** The same service with no handlers, to receive from by hand. */
export const manual = service("worker", { contracts: [Steps] });
export const caller = service("caller", { uses: [Steps] });

export function addPeer(
  at: Site,
  name: string,
  allow = ["worker"],
  forwardTo: string[] = [],
): Promise<string> {
  return at.value("select soda.create_peer($1, $2, $3)", name, allow, forwardTo);
}

/** Routes "worker" from one site to another. `more` is further named arguments. */
export async function route(
  from: Site,
  to: Site,
  { name = "far", address = "", more = "", peer = "near" } = {},
) {
  const credential = await addPeer(to, peer);
  const sql = `select soda.create_route($1, 'worker', $2, credential => $3${more && `, ${more}`})`;
  await from.rows(sql, name, address || (await to.address()), credential);
  return credential;
}

/** Two running hosts, with "worker" routed from the first to the second. */
export async function pair(services = [worker], options = {}) {
  const [near, far] = await Promise.all([newSite(), newSite()]);
  await Promise.all([near.start([caller]), far.start(services)]);
  const credential = await route(near, far, options);
  return { near, far, credential };
}

/** The next `count` messages of a service. */
export async function take(site: Site, from, count: number) {
  const taken = [];
  while (taken.length < count) {
    const messages = await site.receive(from, { top: count - taken.length, timeout: "20s" });
    if (messages.length === 0) throw new Error(`only ${taken.length} of ${count} messages came`);
    taken.push(...messages);
  }
  return taken;
}

export const brief = (messages) => messages.map(({ type, body }) => [type, body]);

/** Waits until nothing is left of any dialog or transmission. */
export async function leavesNoRows(...sites: Site[]): Promise<void> {
  const tables = [
    "endpoint",
    "send_counter",
    "conversation_group",
    "message",
    "outgoing",
    "parcel",
    "transmission",
    "inbound_body",
  ];
  // A dialog's last end would wait for the next poll.
  await Promise.all(sites.map((site) => site.query("select soda.ring_doorbell(0)")));
  const left = (site: Site) =>
    Promise.all(tables.map(async (table) => ((await site.count(table)) > 0 ? [table] : [])));
  await eventually(async () => (await Promise.all(sites.map(left))).flat(2)).toEqual([]);
}

/** The SQL in docs/routes.md that holds this text, for the service of these tests. */
export function documented(text: string): string {
  const blocks = [...readFileSync("docs/routes.md", "utf8").matchAll(/```sql\n([\s\S]*?)```/g)];
  return blocks.find(([, sql]) => sql.includes(text))[1].replaceAll("'ledger'", "'worker'");
}
