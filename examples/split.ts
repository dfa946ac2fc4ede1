// The service of ledger.ts, unchanged, split by key over two databases. Run: npx tsx examples/split.ts
import { connect } from "pg-soda";
import { Deposit, ledger } from "./ledger.js";

const [first, second] = await Promise.all([
  connect({ dataDir: "memory://" }),
  connect({ dataDir: "memory://" }),
]);
for (const broker of [first, second]) {
  await broker.query("create table account (name text primary key, balance int not null)");
  await broker.start([ledger]);
}

// The first database keeps one partition, and sends the other's keys on.
const address = await second.listen({ port: 0 });
const { rows } = await second.query("select soda.create_peer('first', allow => '{ledger}') as credential");
await first.query("select soda.create_route('ledger-0', 'ledger', 'LOCAL', partition => 0)");
await first.query("select soda.create_route('ledger-1', 'ledger', $1, $2, partition => 1)", [
  address,
  rows[0].credential,
]);

for (const cents of [100, 25]) {
  for (const account of ["cash", "rent", "savings", "tax", "travel", "wages"])
    await first.post(ledger, Deposit, { account, cents }, { key: account });
}
await first.flush();

for (const [partition, broker] of [first, second].entries()) {
  while ((await broker.peek("ledger")).length > 0);
  const accounts = (await broker.query("select name || ' ' || balance as line from account order by name"))
    .rows;
  console.log(`Partition ${partition}: ${accounts.map(({ line }) => line).join(", ")}`);
}
await first.close();
await second.close();
