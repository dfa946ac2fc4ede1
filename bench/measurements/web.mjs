import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { connect } from "pg-soda";
import { envelope, wrapped } from "../support/envelope.mjs";
import { openConnection } from "../support/http-load.mjs";
import { startProcess } from "../support/process.mjs";
import { seconds, settle, together } from "../support/tools.mjs";

const ACCOUNTS = 100_000;
const WARM_UP_SECONDS = 2;
const WSA = "http://www.w3.org/2005/08/addressing";
const PREFIXES = `xmlns:a="${WSA}" xmlns:r="http://docs.oasis-open.org/ws-rx/wsrm/200702"`;

const SCHEMA = `
  create table account (id int primary key, balance int, holder text, opened date);
  insert into account select i, i, 'holder ' || i, date '2020-01-01' + i % 1000 from generate_series(1, ${ACCOUNTS + 10_000}) i;
  create function balance(account int) returns int language plpgsql stable as $$
    begin return (select a.balance from account a where a.id = account); end $$;
  create function deposit(account int, amount int) returns int language plpgsql as $$
    begin update account a set balance = a.balance + amount where a.id = account; return account; end $$;
  create function statement(account int, size int) returns table (id int, balance int, holder text, opened date)
    language sql stable as 'select * from account a where a.id >= $1 order by a.id limit $2';
  select soda.expose('bank', name) from unnest('{balance, deposit, statement}'::text[]) name`;

/** Calls a second, from `callers` connections that each wait for an answer and check it. */
export async function calls({
  location,
  cap,
  method,
  protocol,
  callers = 32,
  size,
  reliable,
  ...contestant
}) {
  const broker = await connect(location);
  await broker.query(SCHEMA);
  await settle(broker);
  const [{ key }] = (await broker.query("select soda.create_key('bench', '{bank}') as key")).rows;
  const authorization = `Bearer ${key}`;
  const wsdl = await (
    await fetch(`${await broker.listen({ port: 0 })}/bank?wsdl`, { headers: { authorization } })
  ).text();
  const server = startProcess("web-server");
  const url = await server.ask({ location, wsdl, ...contestant });

  const [path, type, write] =
    protocol === "soap"
      ? ["/bank", "text/xml; charset=utf-8", envelope]
      : [`/bank/${method}`, "application/json", (_, input) => JSON.stringify(input)];
  const headers = `authorization: ${authorization}\r\ncontent-type: ${type}\r\n`;
  const start = seconds() + WARM_UP_SECONDS;
  const length = Math.min(cap, 4);
  let [made, counted] = [0, 0];
  await together(callers, async () => {
    const post = await openConnection(url);
    const nextHeader = reliable ? await openSequence((text) => post(path, headers, text)) : () => "";
    while (seconds() < start + length) {
      const account = 1 + ((made++ * 7919) % ACCOUNTS);
      const input = { account, ...(method === "deposit" && { amount: 1 }), ...(size && { size }) };
      const answer = await post(path, headers, write(method, input, nextHeader()));
      assert(answer.includes(size ? `holder ${account + size - 1}` : String(account)), answer);
      if (seconds() >= start) counted++;
    }
  });
  const rate = counted / (seconds() - start);
  const [{ added }] = (await broker.query("select sum(balance - id)::int as added from account")).rows;
  assert.equal(added, method === "deposit" ? made : 0);
  await server.stop();
  return { rate };
}

/** Posts a second over HTTP, of 200 bytes each on 1,000 keys. `once` gives each an Idempotency-Key. */
export async function posts({ location, cap, callers, once }) {
  const broker = await connect(location);
  await broker.query(`
    select soda.create_queue('inbox'), soda.create_service('inbox', 'inbox', '{DEFAULT}'), soda.expose_service('bank', 'inbox')`);
  const [{ key }] = (await broker.query("select soda.create_key('bench', '{bank}') as key")).rows;
  const server = startProcess("web-server");
  const url = await server.ask({ location, server: "soda" });
  const start = seconds() + WARM_UP_SECONDS;
  let [made, counted] = [0, 0];
  await together(callers, async () => {
    const post = await openConnection(url);
    while (seconds() < start + Math.min(cap, 4)) {
      const headers = `authorization: Bearer ${key}\r\n${once ? `idempotency-key: ${randomUUID()}\r\n` : ""}`;
      await post(`/bank/services/inbox/messages?type=DEFAULT&key=${made++ % 1000}`, headers, "x".repeat(200));
      if (seconds() >= start) counted++;
    }
  });
  const rate = counted / (seconds() - start);
  assert.equal((await broker.query("select count(*)::int from soda.messages")).rows[0].count, made);
  await server.stop();
  return { rate };
}

/** Returns the function that writes each message's headers, which acknowledge the answers before it. */
async function openSequence(post) {
  const offer = `<r:Identifier>urn:uuid:${randomUUID()}</r:Identifier>`;
  const anonymous = `<a:Address>${WSA}/anonymous</a:Address>`;
  const request = `<r:CreateSequence ${PREFIXES}><r:AcksTo>${anonymous}</r:AcksTo><r:Offer>${offer}<r:Endpoint>${anonymous}</r:Endpoint></r:Offer></r:CreateSequence>`;
  const [identifier] = /urn:uuid:[\w-]+/.exec(await post(wrapped("", request)));
  let sent = 0;
  return () => {
    const seen = sent
      ? `<r:SequenceAcknowledgement>${offer}<r:AcknowledgementRange Lower="1" Upper="${sent}"/></r:SequenceAcknowledgement>`
      : "";
    const place = `<r:Sequence s:mustUnderstand="1"><r:Identifier>${identifier}</r:Identifier><r:MessageNumber>${++sent}</r:MessageNumber></r:Sequence>`;
    const addressing = `<a:Action>http://tempuri.org/deposit</a:Action><a:MessageID>urn:uuid:${randomUUID()}</a:MessageID>`;
    return `<s:Header ${PREFIXES}>${addressing}${place}${seen}</s:Header>`;
  };
}
