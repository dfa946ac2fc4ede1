import { once } from "node:events";
import rhea from "rhea";
import { beforeAll, describe, expect, test } from "vitest";
import { contract, messageType, service } from "../../dist/index.js";
import { eventually, gate } from "../support/lab.js";
import { data } from "./client.js";
import { fault, Note, upTo, usePort } from "./support.js";

const port = usePort();
const { lab } = port;
const { types } = rhea;
const Order = messageType("Order", {
  type: "object",
  properties: { n: { type: "integer" } },
  required: ["n"],
});
const hex = (digits: string) => Buffer.from(digits, "hex");

describe("sending", () => {
  test("stores more than one window of messages in order, by key and once for each id", async () => {
    const desk = await port.service();
    const { sendAll } = await (await port.connect()).sender(desk.address);
    const message = (n) => ({ message_id: `m${n}`, group_id: `k${n % 3}`, body: data(`${n}`) });
    const outcomes = await sendAll([...upTo(2500), 7, 2499].map(message));
    expect(new Set(outcomes)).toEqual(new Set(["accepted"]));
    expect(await desk.stored()).toEqual(
      upTo(2500).map((n) => ({
        key: `k${n % 3}`,
        type: "Note",
        body: `${n}`,
        properties: null,
      })),
    );
  });

  test("one caller's ids hide neither another's nor those of another AMQP type", async () => {
    const desk = await port.service();
    const other = await lab.value("select soda.create_key('other', '{api}')");
    for (const key of [port.key, other, port.key]) {
      const { sendAll } = await (await port.connect(key)).sender(`/${desk.address}`);
      await sendAll([1, "1"].map((id) => ({ message_id: id, body: JSON.stringify(id) })));
    }
    expect(await desk.bodies()).toEqual(["1", '"1"', "1", '"1"']);
  });

  test("rejects each bad message with its reason, and stores its neighbours in order", async () => {
    const desk = await port.service([Order, messageType("Ping")]);
    await port.service([Note]);
    const { sendAll } = await (await port.connect()).sender(desk.address);
    const order = (n, more = {}) => ({ subject: "Order", group_id: "k", body: { n }, ...more });
    expect(
      await sendAll([
        order(1),
        order("two", { message_id: "a" }),
        order(3, { subject: undefined }),
        order(4, { subject: "Nonesuch" }),
        order(5, { subject: "Note" }),
        order(6, { group_id: "k".repeat(5000) }),
        order(7, { application_properties: { nested: { a: 1 } } }),
        order(8, { content_encoding: "gzip" }),
        // An array of four billion nulls, in thirteen bytes.
        hex("005377f000000005ffffffff40"),
        order(9, { message_id: "a" }),
        { subject: "Ping" },
      ]),
    ).toEqual([
      "accepted",
      fault("invalid-field", "body.n"),
      fault("invalid-field", "one of: Order, Ping"),
      fault("invalid-field", 'no message type "Nonesuch"'),
      fault("invalid-field", '"Note"'),
      fault("invalid-field", "over the limit of 4096"),
      fault("invalid-field", "the properties"),
      fault("invalid-field", "gzip"),
      fault("decode-error", "more values"),
      "accepted",
      "accepted",
    ]);
    expect(await desk.bodies()).toEqual(['{"n":1}', '{"n":9}', null]);
  });

  test("takes bodies as clients write them, and rounds no number", async () => {
    const desk = await port.service();
    const { sendAll } = await (await port.connect()).sender(desk.address);
    const cases = [
      [{ body: data('{"n": 12345678901234567890}') }, '{"n": 12345678901234567890}'],
      [{ body: '\uFEFF"é"' }, '"é"'],
      [{ body: Buffer.from("[1]") }, "[1]"],
      [{ body: data(Buffer.from('\uFEFF"é"', "utf16le")) }, '"é"'],
      [{ body: data(hex("228022")), content_type: "application/json; charset=windows-1252" }, '"€"'],
      [{ body: data('"é"'), content_encoding: "UTF-8" }, '"é"'],
      [{ body: rhea.message.data_sections([Buffer.from("[1,"), Buffer.from("2]")]) }, "[1,2]"],
      [{ body: rhea.message.sequence_section([1, "a"]) }, '[1,"a"]'],
      [
        { body: [types.wrap_long(hex("0020000000000001")), types.wrap_ulong(hex("ff".repeat(8)))] },
        "[9007199254740993,18446744073709551615]",
      ],
      [
        { body: [types.Decimal64(hex("31800000000007ce")), types.Decimal32(hex("ecb8967f"))] },
        "[19.98,-9999999]",
      ],
      [
        {
          body: {
            at: new Date(0),
            id: types.wrap_uuid(Buffer.alloc(16)),
            bytes: hex("ff"),
            no: null,
            yes: true,
          },
        },
        '{"at":"1970-01-01T00:00:00.000Z","id":"00000000-0000-0000-0000-000000000000","bytes":"/w==","no":null,"yes":true}',
      ],
    ];
    await sendAll(cases.map(([message]) => message));
    expect(await desk.bodies()).toEqual(cases.map(([, stored]) => stored));
    expect(await sendAll([{ body: [types.wrap_double(Infinity)] }, { body: data(hex("22ff22")) }])).toEqual([
      fault("invalid-field", "Infinity"),
      fault("invalid-field", "not text in utf-8"),
    ]);
  });

  test("a link with no address sends each message where it says", async () => {
    const [a, b] = [await port.service(), await port.service()];
    const { sendAll } = await (await port.connect()).sender();
    expect(
      await sendAll([a.address, "api/services/none", b.address].map((to, n) => ({ to, body: n }))),
    ).toEqual(["accepted", fault("not-found", "none"), "accepted"]);
    expect([await a.bodies(), await b.bodies()]).toEqual([["0"], ["2"]]);
  });

  test("what was sent settled is stored, or kept if it is bad, by the time that the close is answered", async () => {
    const desk = await port.service();
    const client = await port.connect();
    const { link } = await client.sender(desk.address, { snd_settle_mode: 1 });
    await eventually(() => link.sendable()).toBe(true);
    for (const n of upTo(100)) link.send({ body: n });
    link.send({ body: "{" });
    await client.close();
    expect(await desk.bodies()).toEqual(upTo(100).map(String));
    expect(
      await lab.rows(
        "select message_body as body, error from soda.discarded_messages where service_name = $1",
        desk.name,
      ),
    ).toEqual([
      {
        body: Buffer.from("{"),
        error: expect.stringContaining("sent it settled over AMQP: body is not JSON"),
      },
    ]);
  });
});

describe("receiving", () => {
  test("a new link finds a service that has just been made again, on a new queue", async () => {
    const desk = await port.service();
    const client = await port.connect();
    await (await client.sender(desk.address)).send({ body: "0" });
    await lab.rows(
      `select soda.drop_service($1), soda.drop_queue($1), soda.create_queue($1), soda.create_service($1, $1, '{DEFAULT}'),
         soda.post($1, 'k', 'DEFAULT', 'anew')`,
      desk.name,
    );
    const receiver = await client.receiver(desk.address, 1);
    await eventually(() => receiver.texts(), 5000).toEqual(["anew"]);
    // The link is admitted again for this one, by when the catalog has been read anew.
    await lab.rows("select soda.announce('web')");
    await lab.rows("select soda.post($1, 'other', 'DEFAULT', 'later')", desk.name);
    await receiver.drain(1);
    expect(receiver.texts()).toEqual(["anew", "later"]);
  });

  test("a message comes back out with its type, key, properties and a large body", async () => {
    const desk = await port.service([messageType("Blob", "bytes")]);
    const client = await port.connect(port.key, port.url, { max_frame_size: 512 });
    const bytes = Buffer.alloc(700_000, "soda");
    const properties = {
      region: "eu",
      traceparent: "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01",
      urgent: true,
      price: 1.5,
      big: types.wrap_long(hex("7fffffffffffffff")),
    };
    const { send } = await client.sender(desk.address);
    await send({
      group_id: "k",
      reply_to: "there",
      correlation_id: 7,
      application_properties: { ...properties, no: null },
      body: data(bytes),
    });
    const { got } = await client.receiver(desk.address, 1);
    await eventually(() => got.length).toBe(1);
    expect(got[0]).toMatchObject({
      subject: "Blob",
      group_id: "k",
      reply_to: "there",
      correlation_id: 7,
      durable: true,
    });
    expect(got[0].application_properties).toEqual({ ...properties, big: hex("7fffffffffffffff") });
    expect(got[0].bytes.equals(bytes)).toBe(true);
  });

  test("honours credit and drain, and lends one message of a key at a time", async () => {
    const desk = await port.service();
    await desk.post("a", 1, 2);
    await desk.post("b", 3);
    await desk.post(null, 4, 5);
    const { got, texts, drain } = await (await port.connect()).receiver(desk.address);
    await drain(1);
    expect(texts()).toEqual(["1"]);
    await drain(10);
    expect(texts()).toEqual(["1", "3", "4", "5"]);
    for (const { delivery } of got) delivery.accept();
    await drain(10);
    expect(texts().slice(4)).toEqual(["2"]);
    expect(await desk.bodies()).toEqual(["2"]);
  });

  test("a deep key at the head of the queue delays no other", async () => {
    const desk = await port.service();
    await desk.post("deep", ...upTo(3000));
    for (const key of ["x", "y"]) await desk.post(key, key);
    const { texts, drain } = await (await port.connect()).receiver(desk.address);
    await drain(5);
    expect(texts()).toEqual(["0", '"x"', '"y"']);
  });

  test("several receivers take each message once, and each key in order", async () => {
    const desk = await port.service();
    const seen = new Map();
    for (const _ of upTo(3)) {
      const { link } = await (await port.connect()).receiver(desk.address, 0, {
        credit_window: 20,
        autoaccept: true,
      });
      link.on("message", ({ message: { group_id: key, body } }) =>
        seen.set(key, [...(seen.get(key) ?? []), Number(body.content)]),
      );
    }
    for (const key of upTo(30)) await desk.post(`k${key}`, ...upTo(10));
    await eventually(desk.bodies).toEqual([]);
    expect([...seen.values()]).toEqual(upTo(30).map(() => upTo(10)));
  });

  test("released comes again at no cost, modified costs an attempt, and rejected parks its key", async () => {
    const desk = await port.service();
    await desk.post("k", 1, 2);
    const { got, texts } = await (await port.connect()).receiver(desk.address, 10);
    const nth = async (n) => {
      await eventually(() => got.length).toBe(n);
      return got[n - 1];
    };
    (await nth(1)).delivery.release();
    (await nth(2)).delivery.modified({ delivery_failed: true });
    (await nth(3)).delivery.reject({ condition: "app:no", description: "out of stock" });
    expect(got.map((message) => message.delivery_count)).toEqual([0, 0, 1]);
    expect(new Set(got.map((message) => message.message_id)).size).toBe(1);
    await eventually(desk.holds).toEqual([
      {
        key: "k",
        reason: "parked",
        attempts: 2,
        error: 'receiver "tester" rejected it: out of stock (app:no)',
      },
    ]);
    await lab.rows("select soda.discard(soda.group_of_key($1, 'k'))", desk.name);
    await nth(4);
    expect(texts()).toEqual(["1", "1", "1", "2"]);
  });

  test("a lost connection costs its oldest message an attempt, and a close costs none", async () => {
    const desk = await port.service();
    await desk.post("a", 1);
    await desk.post("b", 2);
    const counts = [];
    for (const leave of ["close", "drop", "close"]) {
      const client = await port.connect();
      const { got } = await client.receiver(desk.address, 10);
      await eventually(() => got.length).toBe(2);
      counts.push(Object.fromEntries(got.map((message) => [message.group_id, message.delivery_count])));
      await client[leave]();
    }
    expect(counts).toEqual([
      { a: 0, b: 0 },
      { a: 0, b: 0 },
      { a: 1, b: 0 },
    ]);
  });

  test("an outcome that comes after its lease has lapsed takes no other message", async () => {
    const desk = await port.service();
    await desk.post("k", 1, 2);
    const client = await port.connect();
    const { got } = await client.receiver(desk.address, 1);
    await eventually(() => got.length).toBe(1);
    await lab.rows("select soda.release_group(soda.group_of_key($1, 'k'))", desk.name);
    expect(await lab.rows("select from soda.receive($1, top => 1)", desk.name)).toHaveLength(1);
    got[0].delivery.accept();
    await client.close();
    expect(await desk.bodies()).toEqual(["2"]);
  });

  /** Accepts a key's messages one by one, and hands over the first that is `last`, unsettled. */
  async function busyKey(last: number) {
    const desk = await port.service();
    await desk.post("k", ...upTo(60));
    const client = await port.connect();
    const { link, got, texts } = await client.receiver(desk.address);
    const reached = gate();
    let hasReached = false;
    link.on("message", ({ delivery }) => {
      if (hasReached || got.length <= last) return delivery.accept();
      hasReached = true;
      reached.open(delivery);
    });
    link.add_credit(100);
    return { desk, client, got, texts, delivery: await reached.opened };
  }
  const from = (first: number) => upTo(60).slice(first).map(String);

  test("a retry amid a busy key keeps its place, and bears its own failure", async () => {
    const { desk, got, texts, delivery } = await busyKey(40);
    delivery.modified({ delivery_failed: true });
    await eventually(desk.bodies).toEqual([]);
    expect(texts()).toEqual([...upTo(41).map(String), ...from(40)]);
    expect(got.filter((message) => message.delivery_count > 0).map(({ text }) => text)).toEqual(["40"]);
    await eventually(() =>
      lab.rows("select handled::int, failed::int from soda.queue_activity where queue_name = $1", desk.name),
    ).toEqual([{ handled: 60, failed: 1 }]);
  });

  test("a lost connection leaves a busy key at the message that was not accepted", async () => {
    const { desk, client } = await busyKey(40);
    client.drop();
    await eventually(desk.bodies).toEqual(from(40));
    const { got } = await (await port.connect()).receiver(desk.address, 5);
    await eventually(() => got.map((message) => [message.text, message.delivery_count])).toEqual([["40", 1]]);
  });

  test("a busy key is archived whole, though it gains a state midway", async () => {
    const { desk, delivery } = await busyKey(40);
    await lab.rows("select soda.set_archive($1, '1 day')", desk.name);
    await lab.rows("select soda.set_group_state($1, soda.group_of_key($1, 'k'), '1', 'k')", desk.name);
    const left = await desk.bodies();
    delivery.accept();
    await eventually(desk.bodies).toEqual([]);
    const sql = `
      select array(select convert_from(message_body, 'UTF8') from soda.archived_messages
        where service_name = $1 order by queuing_order)`;
    expect(await lab.value(sql, desk.name)).toEqual(left);
  });

  test("a lease reads ahead in a key by count and by bytes, under one hold", async () => {
    const desk = await port.service();
    for (const key of ["a", "b"]) await desk.post(key, ...upTo(5));
    const lease = (bytes: number) =>
      lab.value(
        "select array(select key || convert_from(body, 'UTF8') from soda.lease_messages($1, 1, '1 minute', 4, $2))",
        desk.name,
        bytes,
      );
    expect([await lease(10_000), await lease(450)]).toEqual([
      ["a0", "a1", "a2", "a3"],
      ["b0", "b1"],
    ]);
    expect(await desk.holds()).toHaveLength(2);
  });

  test("a receiver with no credit left does not keep a busy key from another", async () => {
    const desk = await port.service();
    await desk.post("k", ...upTo(60));
    const first = await (await port.connect()).receiver(desk.address, 20, { autoaccept: true });
    await eventually(desk.bodies).toEqual(from(20));
    const second = await (await port.connect()).receiver(desk.address, 100, { autoaccept: true });
    await eventually(() => [...first.texts(), ...second.texts()]).toEqual(from(0));
  });

  test("the status tells a backlog with no receiver from one that is being received", async () => {
    const desk = await port.service();
    await desk.post("k", 1, 2);
    await desk.post("j", 3);
    const waits = async () =>
      (await lab.admin.status()).waiting.filter(({ service }) => service === desk.name);
    expect(await waits()).toMatchObject([
      { reason: "awaiting_receiver", count: 3, fix: expect.stringContaining(desk.address) },
    ]);
    await (await (await port.connect()).receiver(desk.address)).drain(1);
    expect(await waits()).toMatchObject([
      { reason: "running", summary: expect.stringContaining("receiver") },
    ]);
  });

  test("an id that a restored database gives out again makes no repeat", async () => {
    const desk = await port.service();
    await desk.post(null, 1);
    const { got, drain } = await (await port.connect()).receiver(desk.address);
    await drain(1);
    await lab.rows(
      "update soda.message set enqueued_at = enqueued_at + '1 hour' where queue_id = (soda.find_queue($1)).id",
      desk.name,
    );
    got[0].delivery.release();
    await drain(1);
    expect(new Set(got.map((message) => message.message_id)).size).toBe(2);
  });

  test("a receiver that settles second is told once its outcome is committed", async () => {
    const desk = await port.service();
    await lab.rows("select soda.set_archive($1, '1 day')", desk.name);
    await desk.post(null, 1);
    const { link } = await (await port.connect()).receiver(desk.address, 1, {
      rcv_settle_mode: 1,
      autoaccept: true,
    });
    await once(link, "settled");
    expect(await desk.bodies()).toEqual([]);
    expect(
      await lab.rows("select from soda.archived_messages where service_name = $1", desk.name),
    ).toHaveLength(1);
  });
});

describe("topics", () => {
  const subscribers = () => lab.value("select count(*)::int from soda.queues where name like 'soda/amqp/%'");
  beforeAll(() =>
    lab.rows(
      "select soda.expose_topics('api', 'orders.#'), soda.expose_subscriptions('api', 'orders.*.paid')",
    ),
  );

  test("a client publishes once for each id, and a link subscribes while it lasts", async () => {
    const desk = await port.service();
    await lab.rows("select soda.subscribe($1, 'orders.#')", desk.name);
    const client = await port.connect();
    const { got } = await client.receiver("api/topics/orders.*.paid", 10, { autoaccept: true });
    const { sendAll } = await client.sender();
    const sent = [
      ["eu.paid", 1],
      ["eu.paid", 1],
      ["eu.sent", 2],
      ["us.paid", 3],
    ];
    await sendAll(
      sent.map(([topic, n]) => ({ to: `api/topics/orders.${topic}`, message_id: n, group_id: "k", body: n })),
    );
    expect(await desk.bodies()).toEqual(["1", "2", "3"]);
    await eventually(() => got.map(({ to, subject, text }) => [to, subject, text])).toEqual([
      ["api/topics/orders.eu.paid", "Note", "1"],
      ["api/topics/orders.us.paid", "Note", "3"],
    ]);
    await expect(client.receiver("api/topics/orders.#")).rejects.toEqual(fault("not-found", "orders.#"));
    await expect(client.sender("api/topics/prices")).rejects.toEqual(fault("not-found", "prices"));
    await client.close();
    expect(await subscribers()).toBe(0);
  });

  test("a durable subscription collects while it is detached, and goes when its link is closed", async () => {
    const attach = async () => {
      const client = await port.connect(port.key, port.url, { container_id: "till" });
      const source = { address: "api/topics/orders.eu.paid", durable: 2 };
      return { client, ...(await client.receiver(undefined, 10, { name: "paid", source })) };
    };
    await (await attach()).client.close();
    await lab.rows("select soda.publish('orders.eu.paid', 'Note', '7')");
    expect((await lab.admin.status()).waiting).toContainEqual(
      expect.objectContaining({
        count: 1,
        fix: expect.stringContaining("drop_amqp_subscriber('soda/amqp/tester/"),
      }),
    );
    const { link, texts } = await attach();
    await eventually(texts).toEqual(["7"]);
    link.close();
    await eventually(subscribers).toBe(0);
  });

  test("the temporary subscription of a host that has died expires", async () => {
    await lab.rows("select soda.open_subscriber('soda/amqp/gone', 'someone', null, 'orders.#', false)");
    await lab.rows("update soda.amqp_subscriber set expires_at = now() - interval '1 second'");
    await lab.rows("select soda.expire(null)");
    expect(await subscribers()).toBe(0);
  });
});

describe("request and reply", () => {
  test("a client asks a service, and a repeat of its id gets the same reply", async () => {
    let runs = 0;
    const on = {
      async Order({ body, dialog }, ctx) {
        runs++;
        await (body.n < 0
          ? dialog.end({ error: { code: 42, description: "negative" } })
          : ctx.reply(Note, body.n * 2));
      },
    };
    const desk = await port.service([Order], { replies: [Note], on });
    await (await lab.connect()).start([desk.definition]);
    const client = await port.connect();
    const replies = await client.receiver(undefined, 10, { source: { dynamic: true } });
    const { send } = await client.sender(desk.address);
    const ask = (id, n) => send({ message_id: id, reply_to: replies.link.source.address, body: { n } });
    expect([await ask("a", 21), await ask("a", 21), await ask("b", -1)]).toEqual(Array(3).fill("accepted"));
    expect(replies.got.map(({ correlation_id: id, subject, text }) => [id, subject, text])).toEqual([
      ["a", "Note", "42"],
      ["a", "Note", "42"],
      ["b", "error", '{"code":42,"description":"negative"}'],
    ]);
    expect(runs).toBe(2);
  });

  test("a client answers a request to the service that it acts as", async () => {
    const desk = await port.service([Order], { replies: [Note] });
    const client = await port.connect();
    const { got } = await client.receiver(desk.address, 10, { autoaccept: true });
    const answer = lab.admin.request(desk.definition, Order, { n: 1 });
    await eventually(() => got.length).toBe(1);
    expect(await (await client.sender()).send({ to: got[0].reply_to, message_id: "r", body: ["done"] })).toBe(
      "accepted",
    );
    expect(await answer).toEqual(["done"]);
    await eventually(() => got.map(({ subject }) => subject)).toEqual(["Order", "end"]);
    await eventually(() =>
      lab.rows("select from soda.conversation_endpoints where service_name = $1", desk.name),
    ).toEqual([]);
  });

  test("a message that crossed one of its receiver's is marked, and no other", async () => {
    const [Ask, Quote, Buy] = [messageType("Ask"), messageType("Quote"), messageType("Buy")];
    const protocol = ["Ask", "Quote", { optional: ["Buy", "Quote"] }];
    const terms = contract("Buying", { initiator: [Ask, Buy], target: [Quote], protocol });
    const [buyer, seller] = [service("buyer", { uses: [terms] }), service("seller", { contracts: [terms] })];
    await lab.admin.deploy([buyer, seller]);
    await lab.rows("select soda.expose_service('api', $1, true)", buyer.name);
    const here = await lab.admin.beginDialog(buyer, seller, terms);
    await here.send(Ask);
    const [{ dialog: there }] = await lab.admin.receive(seller);
    await there.send(Quote);
    const { got } = await (await port.connect()).receiver(`api/services/${buyer.name}`, 2, {
      autoaccept: true,
    });
    await eventually(() => lab.admin.peek(buyer.name)).toEqual([]);
    await here.send(Buy);
    await there.end();
    await eventually(() => got.map(({ subject, message_annotations: marks }) => [subject, marks])).toEqual([
      ["Quote", undefined],
      ["end", { "x-opt-crossed": true }],
    ]);
  });
});
