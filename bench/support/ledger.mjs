// The workload: each message adds to an account, and an account's messages must arrive in order.
import assert from "node:assert/strict";

export const MESSAGES = 20_000;
const PADDING = "-".repeat(150);

/** Each makes a function from a message's number to its account. */
const SHAPES = {
  deep: () => (n) => n % 100,
  wide: () => (n) => n,
  hot: () => (n) => (n % 2 === 0 ? 0 : 1 + (Math.floor(n / 2) % 1000)),
  zipf: () => zipf(1000),
  // Ten messages to each account, a hundred accounts at a time: alike at any length of backlog.
  rolling: () => (n) => Math.floor(n / 1000) * 100 + (n % 100),
  cycling: () => (n) => n % 1000,
};

/** Exponent 1, from a fixed seed, so that every contestant gets the same messages. */
function zipf(accounts) {
  let total = 0;
  const bounds = Array.from({ length: accounts }, (_, rank) => {
    total += 1 / (rank + 1);
    return total;
  });
  let seed = 1;
  return () => {
    seed = (seed * 48271) % 2147483647;
    const drawn = (seed / 2147483647) * total;
    return bounds.findIndex((bound) => bound >= drawn);
  };
}

/** About 200 bytes. The amount follows from the rest, so `audit` can work out any balance. */
export const entry = (account, seq) => ({ account, seq, amount: seq + (account % 97), note: PADDING });

export const APPLY = `
  update account set balance = balance + $3, seq = $2, misplaced = misplaced + ($2 <> seq + 1)::int
  where id = $1`;
export const valuesOf = ({ account, seq, amount }) => [account, seq, amount];
export const applyOn = (client, body) => client.query({ name: "apply", text: APPLY, values: valuesOf(body) });

/** The sort is stable, and gives concurrent batches one lock order. */
export const byAccount = (bodies) => bodies.toSorted((a, b) => a.account - b.account);

/** Creates the accounts' table. `next(count)` gives further messages, and opens their accounts. */
export async function createLedger(db, shape) {
  await db.query(`
    create table account (
      id int primary key,
      balance bigint not null default 0,
      seq int not null default 0,
      misplaced int not null default 0)`);
  const accountOf = SHAPES[shape]();
  const seqs = [];
  let opened = 0;
  const ledger = {
    issued: 0,
    async next(count) {
      const bodies = Array.from({ length: count }, () => {
        const account = accountOf(ledger.issued++);
        seqs[account] = (seqs[account] ?? 0) + 1;
        return entry(account, seqs[account]);
      });
      if (seqs.length > opened) await openAccounts(db, opened, seqs.length - 1);
      opened = seqs.length;
      return bodies;
    },
  };
  return ledger;
}

export function openAccounts(db, first, last) {
  return db.query("insert into account (id) select generate_series($1::int, $2::int)", [first, last]);
}

/** Throws on a wrong balance, a duplicate, a gap or a swap. Holds at any moment, so also at the cap. */
export async function audit(db, least, most = least) {
  const { rows } = await db.query(`
    select coalesce(sum(seq), 0)::int as applied, coalesce(sum(misplaced), 0)::int as misplaced,
      count(*) filter (where balance <> seq::bigint * (seq + 1) / 2 + seq::bigint * (id % 97))::int as wrong
    from account`);
  const { applied, misplaced, wrong } = rows[0];
  assert.equal(misplaced, 0, `${misplaced} messages came twice or out of order`);
  assert.equal(wrong, 0, `${wrong} balances are wrong`);
  assert.ok(applied >= least && applied <= most, `${applied} messages took effect, not ${least} to ${most}`);
}
