// Stores sell while head office is out of reach, and report later. Run: npx tsx examples/stores/main.ts
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Broker, connect } from "pg-soda";
import { Sale, sales } from "./sales.js";

const home = await mkdtemp(join(tmpdir(), "soda-stores-"));
const OFFICE = { dataDir: join(home, "office") };

async function openOffice(port: number) {
  const broker = await connect(OFFICE);
  await broker.query("create table if not exists takings (store text primary key, sales int, cents int)");
  await broker.start([sales]);
  return { broker, address: await broker.listen({ port }) };
}

/** A till has a database of its own, and listens on nothing. */
async function openTill(name: string, office: Awaited<ReturnType<typeof openOffice>>): Promise<Broker> {
  const { rows } = await office.broker.query("select soda.create_peer($1, '{sales}') as credential", [name]);
  const till = await connect({ dataDir: join(home, name), log() {} });
  await till.query("create table receipt (item text, cents int)");
  await till.query("select soda.create_route('office', 'sales', $1, $2)", [
    office.address,
    rows[0].credential,
  ]);
  return till;
}

/** The receipt and its report commit together, online or not. */
function sell(till: Broker, item: string, cents: number) {
  return till.transaction(async (tx) => {
    await tx.query("insert into receipt values ($1, $2)", [item, cents]);
    await tx.post(sales, Sale, { item, cents });
  });
}

let office = await openOffice(0);
const [harbour, station] = await Promise.all([openTill("harbour", office), openTill("station", office)]);
await office.broker.close();

await sell(harbour, "coffee", 350);
await sell(harbour, "bun", 200);
await sell(station, "tea", 300);
await harbour.flush({ timeout: "1s" }).catch((error) => console.log(`Offline: ${error.message}`));

office = await openOffice(Number(new URL(office.address).port));
await Promise.all([harbour.flush(), station.flush()]);
while ((await office.broker.peek("sales")).length > 0);
for (const { store, sales, cents } of (await office.broker.query("select * from takings order by 1")).rows)
  console.log(`${store}: ${sales} sold, ${cents} cents`);

await Promise.all([harbour.close(), station.close(), office.broker.close()]);
await rm(home, { recursive: true });
