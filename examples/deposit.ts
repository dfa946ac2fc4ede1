// A client of ledger.ts. While that is served, run: npx tsx examples/deposit.ts
import { connect } from "pg-soda";
import { Deposit, ledger } from "./ledger.js";

const broker = await connect();
await broker.query("create table if not exists account (name text primary key, balance int not null)");

// A post goes one way, and a request waits for its reply.
await broker.post(ledger, Deposit, { account: "savings", cents: 500 }, { key: "savings" });
const receipt = await broker.request(ledger, Deposit, { account: "current", cents: 1250 });
console.log(`The current account holds ${receipt.balance} cents.`);

await broker.close();
