import { connect } from "pg-soda";
import { median } from "../support/statistics.mjs";
import { scaled } from "../support/tools.mjs";

const ROUNDS = 5;

/** Half of the messages are set aside in parked groups of fifty. There are as many again in the archive. */
export async function fill(broker, messages) {
  const groups = Math.ceil(messages / 100);
  await broker.query(`
    select soda.create_message_type('Order', 'json'), soda.create_contract('Orders', '{Order}'),
      soda.create_queue('orders'), soda.create_service('orders', 'orders', '{Orders}'),
      soda.set_archive('orders', '1 day')`);
  for (let done = 0; done < messages; done += 10_000) {
    const posts = Array.from({ length: Math.min(10_000, messages - done) }, (_, i) => ({
      key: `customer-${(done + i) % (2 * groups)}`,
      body: JSON.stringify({ order: done + i, note: "two lamps and a kettle, to be left at the door" }),
    }));
    await broker.query("select soda.post_many('orders', $1::text[], 'Order', $2::bytea[])", [
      posts.map(({ key }) => key),
      posts.map(({ body }) => Buffer.from(body)),
    ]);
  }
  // Written straight to the tables, since failing and handling them all would take most of the run.
  await broker.query(`
    insert into soda.group_hold (group_id, queue_id, service_id, message_id, message_type_id, key, reason, attempts, error)
    select group_id, queue_id, service_id, id, message_type_id, key, 'parked', 5, 'the warehouse is closed'
    from soda.message order by id limit ${groups};
    update soda.message set hold = 's' where group_id in (select group_id from soda.group_hold);
    insert into soda.archived_message (id, enqueued_at, group_id, queue_id, service_id, contract_id, message_type_id, attempts, key, body)
    select nextval('soda.message_id'), enqueued_at, group_id, queue_id, service_id, contract_id, message_type_id, 0, key, body
    from soda.message`);
  await broker.query("vacuum soda.message");
}

export async function calls({ location, scale, messages }) {
  const broker = await connect(location);
  await fill(broker, scaled(messages, scale));
  const [{ key }] = (await broker.query("select soda.create_key('bench', admin => true) as key")).rows;
  const address = await broker.listen({ port: 0 });
  const get = async (path) => {
    const response = await fetch(`${address}/console/api/${path}`, {
      headers: { authorization: `Bearer ${key}` },
    });
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
    return response.json();
  };
  const time = async (path, rounds = ROUNDS) => {
    const times = [];
    for (let i = 0; i < rounds; i++) {
      const started = performance.now();
      await get(path);
      times.push(performance.now() - started);
    }
    return median(times);
  };

  const {
    rows: [hold],
    next,
  } = await get("held");
  const figures = {
    "waiting, first page": await time("messages"),
    "waiting, by key": await time(`messages?queue=orders&key=${hold.key}`),
    "waiting, text that none has": await time("messages?text=piano", 1),
    "archived, first page": await time("messages?place=archived"),
    "one message": await time(`messages/${hold.messageId}?group=${hold.group}`),
    "one group": await time(`groups/${hold.group}`),
    "parked, first page": await time("held"),
    "parked, later page": await time(`held?after=${next ?? ""}`),
    "transmission queue": await time("transmissions"),
  };
  // Last, since the charts go on being sampled.
  for (const path of ["topology", "status", "activity"]) {
    figures[`${path}, first sample`] = await time(path, 1);
    figures[`${path}, shared`] = await time(path);
  }
  await broker.close();
  return figures;
}
