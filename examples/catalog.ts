// A product catalog that follows stock levels. Run: npx tsx examples/catalog.ts
import { once } from "node:events";
import { connect, contract, rowChange, service } from "pg-soda";

const RanLow = rowChange<{ product: string; units: number }>()("RanLow");
const buyer = service("buyer", {
  contracts: [contract("Buying", { initiator: [RanLow] })],
  on: {
    RanLow: ({ key }, ctx) => ctx.query("update stock set units = units + 10 where product = $1", [key]),
  },
});

const broker = await connect({ dataDir: "memory://" });
await broker.query(`
  create table product (name text primary key, category text not null);
  create table stock (product text primary key references product, units int not null);
  insert into product values ('Assam', 'tea'), ('Sencha', 'tea'), ('Mocha', 'coffee');
  insert into stock values ('Assam', 3), ('Mocha', 8)`);
await broker.deploy([buyer]);
await broker.createAsyncTrigger(buyer, RanLow, {
  table: "stock",
  condition: "units = 0",
  events: ["insert"],
});

const SHELF = `
  select p.name, coalesce(s.units, 0) as units from product p left join stock s on s.product = p.name
  where p.category = $1 order by p.name`;
type Item = { name: string; units: number };
const show = (items: readonly Item[]) =>
  items.map(({ name, units }) => `${name} ${units || "sold out"}`).join(", ");

// An open page is pushed each change, whoever makes it.
const page = new EventTarget();
await broker.watch<Item>(SHELF, ["tea"], (items) => {
  console.log(`Tea: ${show(items)}`);
  page.dispatchEvent(new Event("drawn"));
});
await Promise.all([
  once(page, "drawn"),
  broker.query("update stock set units = units - 3 where product = 'Assam'"),
]);
// The buyer's message has waited for it.
await Promise.all([once(page, "drawn"), broker.start([buyer])]);

// Other pages are served from memory until their rows change.
for (let visit = 0; visit < 1000; visit++) await broker.cache.query<Item>(SHELF, ["coffee"]);
await broker.query("update stock set units = 7 where product = 'Mocha'");
console.log(`Coffee: ${show(await broker.cache.query<Item>(SHELF, ["coffee"]))}`);

await broker.close();
