import type { Broker } from "../../index.js";

export interface Check {
  readonly name: string;
  readonly ok: boolean;
  readonly detail: string;
}

const TABLES = `
  create schema soda_demo;
  create table soda_demo.shelf (item text primary key, quantity int not null, opening int not null);
  create table soda_demo.reservation (conversation_group uuid, item text, quantity int);
  create table soda_demo.account (customer text primary key, dollars int not null, opening int not null);
  create table soda_demo.payment (conversation_group uuid, customer text, dollars int);
  create table soda_demo.order (
    conversation_group uuid primary key, customer text, item text, quantity int, dollars int,
    approvals int not null default 0, outcome text, settlements int not null default 0);

  insert into soda_demo.shelf values ('lamp', 5, 5), ('kettle', 2, 2), ('piano', 1, 1);
  insert into soda_demo.account values ('hotel', 300, 300), ('cafe', 200, 200), ('studio', 100, 100)`;

// Each item and each customer is checked against the confirmed orders, which another service keeps.
const STOCK = `
  select bool_and(quantity + sold = opening) as ok,
    format('%s on the shelves + %s sold, of %s', sum(quantity), sum(sold), sum(opening)) as detail
  from soda_demo.shelf s, lateral (
    select coalesce(sum(quantity), 0) as sold from soda_demo.order where item = s.item and outcome = 'confirmed') o`;

const MONEY = `
  select bool_and(dollars + paid = opening and paid = owed) as ok,
    format('$%s in accounts + $%s paid, of $%s', sum(dollars), sum(paid), sum(opening)) as detail
  from soda_demo.account a,
    lateral (select coalesce(sum(dollars), 0) as paid from soda_demo.payment where customer = a.customer) p,
    lateral (
      select coalesce(sum(dollars), 0) as owed from soda_demo.order
      where customer = a.customer and outcome = 'confirmed') o`;

const SETTLED = `
  select count(*) = $1 and count(*) filter (where settlements <> 1) = 0 as ok,
    format('%s confirmed + %s cancelled, of %s', count(*) filter (where outcome = 'confirmed'),
      count(*) filter (where outcome <> 'confirmed'), $1) as detail
  from soda_demo.order`;

const LEFT_OVER = `
  select dialogs + messages = 0 as ok, format('%s dialogs, %s messages', dialogs, messages) as detail
  from
    (select count(*) as dialogs from soda.conversation_endpoints where starts_with(far_service, 'soda_demo/')
      or starts_with(service_name, 'soda_demo/')) e,
    (select count(*) as messages from soda.messages where starts_with(service_name, 'soda_demo/')) m`;

export async function openBooks(broker: Broker): Promise<void> {
  await broker.query(TABLES);
}

export async function dropBooks(broker: Broker): Promise<void> {
  await broker.query("drop schema if exists soda_demo cascade");
}

export async function checkBooks(broker: Broker, ordersPlaced: number): Promise<Check[]> {
  return [
    await check(broker, "Stock is conserved", STOCK),
    await check(broker, "Money is conserved", MONEY),
    await check(broker, "Each order settled once", SETTLED, [ordersPlaced]),
    await nothingLeft(broker),
  ];
}

export function nothingLeft(broker: Broker): Promise<Check> {
  return check(broker, "Nothing is left behind", LEFT_OVER);
}

async function check(broker: Broker, name: string, sql: string, values: unknown[] = []): Promise<Check> {
  const { rows } = await broker.query<Omit<Check, "name">>(sql, values);
  return { name, ok: rows[0]?.ok === true, detail: rows[0]?.detail ?? "" };
}
