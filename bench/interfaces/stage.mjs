// What every cell finds in its database: three services, an endpoint and a host.
import { connect, contract, endpoint, messageType, procedure, QueryNotifications, service } from "pg-soda";
import { z } from "zod";
import { connectClient } from "../support/tools.mjs";

export const [SHOP, ORDERS, DESK] = ["Laden", "Aufträge", "Auskunft"].map(
  (name) => `//shop.example/services/${name}`,
);
export const CONTRACT = "//shop.example/contracts/Ordering";
export const END = "http://schemas.microsoft.com/SQL/ServiceBroker/EndDialog";
export const TIMER = "http://schemas.microsoft.com/SQL/ServiceBroker/DialogTimer";
export const SHELF = "select n, note from stock where shelf = $1 order by n";

export const Order = messageType("//shop.example/types/Order", z.object({ n: z.int(), note: z.string() }));
export const XmlOrder = messageType("//shop.example/types/Bestellung", "xml");
export const Scan = messageType("//shop.example/types/Scan", "stream");
const Echo = messageType("//shop.example/types/Echo", z.string());
export const Ordering = contract(CONTRACT, { initiator: [Order, XmlOrder, Scan], target: [Echo] });
export const typeOf = ({ isXml }) => (isXml ? XmlOrder : Order);

/** Nothing reads these two but the cells. */
export const shop = service(SHOP, { queue: "shop", uses: [Ordering] });
export const orders = service(ORDERS, {
  queue: "orders",
  contracts: [Ordering, QueryNotifications],
  subscribes: ["orders.*.*.paid"],
});

/** Answers with the text that it was sent. */
export const desk = service(DESK, {
  queue: "desk",
  contracts: [Ordering],
  on: {
    [Order.name]: ({ body }, ctx) => ctx.reply(Echo, JSON.stringify(body)),
    [XmlOrder.name]: ({ body }, ctx) => ctx.reply(Echo, body),
    [Scan.name]: (_, ctx) => ctx.end(),
  },
});

export const listStock = procedure("listStock", {
  output: z.array(z.object({ n: z.int(), shelf: z.string(), note: z.string() })),
  run: async (_, ctx) => (await ctx.query("select n, shelf, note from stock order by n")).rows,
});

const depot = endpoint("depot", {
  receiveAs: [shop, orders],
  publishTo: ["orders.#"],
  subscribeTo: ["orders.#"],
  sendTo: [desk],
  methods: {
    listStock,
    allStock: "all_stock",
    ask: { service: desk, type: Order },
    askInXml: { service: desk, type: XmlOrder },
  },
});

const SCHEMA = `
  create table stock (n int primary key, shelf text unique, note text, price numeric, counted timestamptz);
  create function all_stock() returns setof stock language sql stable as 'select * from stock order by n'`;

export async function openStage(location) {
  const broker = await connect(location);
  await broker.query(SCHEMA);
  await broker.start([shop, orders, desk, depot, listStock]);
  await broker.query("select soda.expose_query('depot', 'shelf', $1, '{shelf}')", [SHELF]);
  const [{ secret }] = (await broker.query("select soda.create_key('bench', '{depot}') as secret")).rows;
  const db = await connectClient(location.url);
  const { rows } = await db.query(
    "select 'soda.' || tablename as name from pg_tables where schemaname = 'soda'",
  );
  // Not `settle`, whose checkpoint and system tables would take longer than the cells. Tables that
  // a run will fill are analysed empty, as autovacuum may leave them.
  const tidy = () => db.query(`vacuum analyze stock, ${rows.map(({ name }) => name)}`);
  return { broker, secret, tidy, url: location.url };
}

/** So that a run meets nothing of the last one's. A service takes its messages and dialogs with it. */
export async function clearStage({ broker }) {
  await broker.query("select soda.drop_service(name) from soda.services where not built_in and name <> $1", [
    DESK,
  ]);
  await broker.query(`
    select soda.drop_queue(name) from soda.queues where not built_in and name not in ('shop', 'orders', 'desk');
    select soda.drop_contract(name) from soda.contracts where name like '%/filialen/%';
    select soda.drop_message_type(name) from soda.message_types where name like '%/filialen/%';
    select soda.drop_map(name) from soda.maps;
    select soda.purge_discarded();
    delete from stock`);
  await broker.deploy([shop, orders, desk, depot]);
}
