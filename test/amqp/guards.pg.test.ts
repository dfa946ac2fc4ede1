import net from "node:net";
import fc from "fast-check";
import rhea from "rhea";
import frames from "rhea/lib/frames.js";
import terminus from "rhea/lib/terminus.js";
import { describe, expect, onTestFinished, test } from "vitest";
import { messageType } from "../../dist/index.js";
import { certificates } from "../support/certificates.js";
import { eventually, unique } from "../support/lab.js";
import { connectTo, data } from "./client.js";
import { fault, Note, upTo, usePort } from "./support.js";

const port = usePort();
const { lab } = port;
const hex = (digits: string) => Buffer.from(digits.replaceAll(" ", ""), "hex");
const refused = { condition: "amqp:unauthorized-access" };

describe("who may come", () => {
  test("nobody without a credential, and no password in clear beyond loopback", async () => {
    await expect(connectTo(port.url, "wrong")).rejects.toMatchObject(refused);
    await expect(connectTo(port.url, undefined, { username: "anonymous" })).rejects.toThrow(
      "server supports PLAIN",
    );
    await expect(connectTo(port.url)).rejects.toThrow("SASL");
    await expect(lab.admin.listenAmqp({ port: 0, host: "0.0.0.0" })).rejects.toThrow(
      "plain AMQP is only for loopback",
    );
  });

  test("a token is a password, and its connection ends with its issuer", async () => {
    const { SignJWT } = await import("jose");
    const secret = "s".repeat(32);
    await lab.rows("select soda.create_issuer('id', 'soda', '{api}', secret => $1)", secret);
    const token = await new SignJWT({ iss: "id", aud: "soda", sub: "ann" })
      .setProtectedHeader({ alg: "HS256" })
      .setExpirationTime("1h")
      .sign(Buffer.from(secret));
    const client = await port.connect(token);
    expect(await (await client.sender((await port.service()).address)).send({ body: 1 })).toBe("accepted");
    await lab.rows("select soda.drop_issuer('id')");
    expect(await client.closed).toMatchObject(refused);
  });

  test("only what is exposed and allowed, and a withdrawal closes its link", async () => {
    const [desk, sendOnly] = [await port.service(), await port.service()];
    await lab.rows(
      "select soda.expose_service('api', $1), soda.expose_service('other', $1, true)",
      sendOnly.name,
    );
    const client = await port.connect();
    await expect(client.receiver(sendOnly.address)).rejects.toEqual(
      fault("unauthorized-access", "not act as it"),
    );
    await expect(client.sender(`other/services/${sendOnly.name}`)).rejects.toEqual(
      fault("unauthorized-access", "endpoint"),
    );
    await expect(client.sender(desk.name)).rejects.toEqual(fault("not-found", "ENDPOINT/services/NAME"));
    const source = { address: desk.address, filter: { selector: "colour = 'red'" } };
    await expect(client.receiver(undefined, 0, { source })).rejects.toEqual(
      fault("not-implemented", "selectors"),
    );
    const links = [await client.receiver(desk.address), await client.sender(desk.address)];
    await lab.rows("select soda.unexpose('api', $1)", desk.name);
    for (const { detached } of links) expect(await detached).toEqual(fault("not-found", desk.name));
    expect(await (await client.sender(sendOnly.address)).send({ body: 1 })).toBe("accepted");
  });

  test("a service can be received before the news of its exposure has reached the host", async () => {
    const [known, desk] = [await port.service(), await port.service()];
    await lab.rows("delete from soda.exposure where name = $1", desk.name);
    const client = await port.connect();
    await client.receiver(known.address);
    await lab.rows(
      "insert into soda.exposure (endpoint_id, kind, name, definition) select endpoint_id, kind, $2, definition from soda.exposure where name = $1",
      known.name,
      desk.name,
    );
    await desk.post(null, 1);
    const { texts, drain } = await client.receiver(desk.address);
    await drain(1);
    expect(texts()).toEqual(["1"]);
  });

  test("a service that shares its queue is not received", async () => {
    const desk = await port.service();
    await port.service([Note], { queue: desk.name });
    await expect((await port.connect()).receiver(desk.address)).rejects.toEqual(
      fault("precondition-failed", "shares its queue"),
    );
  });

  test("a key's role needs its own grants", async () => {
    const [desk, role] = [await port.service(), `${unique("amqp")}_${process.pid}`];
    await lab.rows(`create role ${role}`);
    await lab.rows(`grant ${role} to current_user`);
    await lab.rows("select soda.expose_topics('api', 'news.#'), soda.expose_subscriptions('api', 'news.#')");
    const client = await port.connect(await lab.value("select soda.create_key($1, '{api}', $1)", role));
    const denied = fault("unauthorized-access", "role");
    for (const address of [desk.address, "api/topics/news.a"]) {
      await expect(client.receiver(address)).rejects.toEqual(denied);
      const { send, detached } = await client.sender(address);
      void send({ message_id: "m", subject: "Note", body: 1 });
      expect(await detached).toEqual(denied);
    }
    await lab.rows(
      "select soda.grant_send($1, $2), soda.grant_receive($1, $2), soda.grant_publish('news.#', $2), soda.grant_subscribe('news.#', $2)",
      desk.name,
      role,
    );
    for (const address of [desk.address, "api/topics/news.a"]) {
      const { texts } = await client.receiver(address, 5, { autoaccept: true });
      await (await client.sender(address)).send({ message_id: "m", subject: "Note", body: 2 });
      await eventually(texts).toEqual(["2"]);
    }

    await lab.admin.bridges.set("secret", {
      address: port.url,
      username: "u",
      password: "p",
      fromService: desk.name,
      toAddress: "x",
    });
    const asRole = (sql: string) =>
      lab.admin.transaction(async (tx) => {
        await tx.query(`set local role ${role}`);
        return (await tx.query(sql)).rows;
      });
    expect(
      await asRole(
        "select from soda.bridges union all select from soda.lease_bridges(gen_random_uuid(), 'h', true)",
      ),
    ).toEqual([]);
    await expect(asRole("table soda.bridge")).rejects.toThrow("permission denied");
    await lab.admin.bridges.drop("secret");
  });
});

describe("limits", () => {
  test.each([
    ["a frame of two gigabytes", "7fffffff 02000000", "connection:framing-error"],
    ["a frame shorter than its header", "00000004 02000000", "connection:framing-error"],
    ["an array of four billion nulls", "00000015 02000000 005313 f0 00000005 ffffffff 40", "decode-error"],
    ["a value of no type", "0000000c 02000000 005313 ff", "decode-error"],
    ["a frame for no session", "0000000c 02000009 005313 45", "not-allowed"],
  ])("%s closes its own connection and no other", async (_, frame, condition) => {
    const [client, other] = [await port.connect(), await port.connect()];
    client.connection.socket.write(hex(frame));
    expect(await client.closed).toMatchObject({ condition: `amqp:${condition}` });
    expect(await (await other.sender((await port.service()).address)).send({ body: 1 })).toBe("accepted");
  });

  test("no damage to a good exchange harms the host, or leaves a message on lease", async () => {
    const desk = await port.service();
    const frame = (kind, fields, payload?) =>
      frames.write_frame(frames.amqp_frame(0, frames[kind](fields).described(), payload));
    const windows = { next_outgoing_id: 0, incoming_window: 9, outgoing_window: 9 };
    const node = { address: desk.address };
    const message = rhea.message.encode({
      message_id: 1,
      group_id: "k",
      application_properties: { a: 1 },
      body: { n: [1] },
    });
    const opening = Buffer.concat([
      frame("begin", windows),
      frame("attach", { name: "a", handle: 0, role: false, target: terminus.target(node).described() }),
      frame("attach", { name: "b", handle: 1, role: true, source: terminus.source(node).described() }),
      frame("flow", { ...windows, handle: 1, link_credit: 5, drain: true, echo: true }),
    ]);
    const exchange = Buffer.concat([
      opening,
      frame("transfer", { handle: 0, delivery_id: 0, delivery_tag: hex("01") }, message),
      frame("disposition", {
        role: true,
        first: 0,
        last: 2 ** 32 - 1,
        state: rhea.message.released().described(),
      }),
      frame("detach", { handle: 1, closed: true }),
    ]);
    const damage = fc.array(fc.tuple(fc.nat(exchange.length - 1), fc.nat(255)), {
      minLength: 1,
      maxLength: 3,
    });
    await Promise.all(
      fc.sample(damage, { seed: 9, numRuns: 150 }).map(async (changes) => {
        const bytes = Buffer.from(exchange);
        for (const [at, byte] of changes) bytes[at] = byte;
        const { socket } = (await port.connect()).connection;
        socket.removeAllListeners("data").write(bytes.subarray(0, opening.length));
        await new Promise((resolve) => setTimeout(resolve, 500));
        socket.end(bytes.subarray(opening.length)).resume();
        await eventually(() => socket.closed).toBe(true);
      }),
    );
    await eventually(async () => (await desk.holds()).filter(({ reason }) => reason === "running")).toEqual(
      [],
    );
    expect(await (await (await port.connect()).sender(desk.address)).send({ body: 1 })).toBe("accepted");
  });

  test("a client that takes nothing in is not lent a batch for each of its links", async () => {
    const desk = await port.service([messageType("Blob", "bytes")]);
    await lab.rows(
      "select soda.post($1, null, 'Blob', convert_to(repeat('x', 1000000), 'UTF8')) from generate_series(1, 60)",
      desk.name,
    );
    const { connection, receiver } = await port.connect();
    const receivers = await Promise.all(upTo(60).map(() => receiver(desk.address)));
    const flow = (fields) =>
      connection.socket.write(
        frames.write_frame(
          frames.amqp_frame(
            0,
            frames.flow({ next_outgoing_id: 0, outgoing_window: 0, ...fields }).described(),
          ),
        ),
      );
    for (const handle of upTo(60)) flow({ incoming_window: 0, handle, link_credit: 1 });
    const lent = async () => (await desk.holds()).length;
    await eventually(lent).toBeGreaterThan(15);
    await new Promise((resolve) => setTimeout(resolve, 500));
    expect(await lent()).toBeLessThan(45);
    flow({ incoming_window: 10_000 });
    for (const { link } of receivers) link.credit = 1;
    await eventually(() => receivers.flatMap(({ got }) => got).length).toBe(60);
  });

  test("aborted transfers store nothing, and use up no credit", async () => {
    const desk = await port.service();
    const { connection, sender } = await port.connect();
    const { link } = await sender(desk.address);
    const limits = [];
    link.on_flow = ({ performative: flow }) => limits.push(flow.delivery_count + flow.link_credit);
    const transfer = (fields, payload?) =>
      connection.socket.write(
        frames.write_frame(
          frames.amqp_frame(0, frames.transfer({ handle: 0, ...fields }).described(), payload),
        ),
      );
    const message = rhea.message.encode({ body: data("12345") });
    for (const delivery_id of [0, 1]) {
      transfer({ delivery_id, delivery_tag: hex("01"), settled: true, more: true }, message.subarray(0, -2));
      transfer({ aborted: delivery_id === 0 }, message.subarray(-2));
    }
    await eventually(desk.bodies).toEqual(["12345"]);
    await eventually(() => limits).toContain(2001);
  });

  test("another protocol is told which one is spoken", async () => {
    const socket = net.connect(Number(new URL(port.url).port), "127.0.0.1");
    socket.write("AMQP\0\0\x09\x01");
    expect(Buffer.concat(await socket.toArray()).toString("latin1")).toBe("AMQP\x03\x01\0\0");
  });

  test("a connection has only so many links", async () => {
    const client = await port.connect();
    for (const _ of upTo(257)) client.connection.open_sender({ target: {} });
    expect(await client.closed).toMatchObject(fault("resource-limit-exceeded", "256 links"));
  });

  test("a body over the endpoint's limit is rejected, and its neighbours go on", async () => {
    const desk = await port.service();
    await lab.rows(
      "select soda.create_web_endpoint('small', max_body_bytes => 1024), soda.expose_service('small', $1)",
      desk.name,
    );
    const client = await port.connect(await lab.value("select soda.create_key('small', '{small}')"));
    const { sendAll } = await client.sender(`small/services/${desk.name}`);
    const tooLarge = fault("link:message-size-exceeded", "over the limit");
    expect(await sendAll([1024, 1025, 300_000, 1].map((size) => ({ body: "1".padEnd(size) })))).toEqual([
      "accepted",
      tooLarge,
      tooLarge,
      "accepted",
    ]);
  });

  test("nothing is accepted before it commits, and a sender is not read while its messages wait", async () => {
    const desk = await port.service([messageType("Blob", "bytes")]);
    const client = await port.connect();
    const { link, sendAll } = await client.sender(desk.address);
    let accepted = 0;
    link.on("accepted", () => accepted++);
    const body = data(Buffer.alloc(1024 * 1024));
    const { sent } = await lab.admin.transaction(async (tx) => {
      await tx.query("select soda.exclude_senders($1)", [desk.name]);
      const sent = sendAll(upTo(48).map(() => ({ body })));
      await eventually(() =>
        lab.rows(
          "select from pg_locks where not granted and database = (select oid from pg_database where datname = current_database())",
        ),
      ).toHaveLength(1);
      await new Promise((resolve) => setTimeout(resolve, 500));
      expect(client.connection.socket.writableLength).toBeGreaterThan(0);
      expect(accepted).toBe(0);
      return { sent };
    });
    expect(new Set(await sent)).toEqual(new Set(["accepted"]));

    // The other way, a receiver that gives credit and reads nothing is lent little.
    const slow = await port.connect();
    const receiver = await slow.receiver(desk.address);
    slow.connection.socket.pause();
    receiver.link.add_credit(1000);
    await eventually(desk.holds).not.toEqual([]);
    await new Promise((resolve) => setTimeout(resolve, 500));
    expect((await desk.holds()).length).toBeLessThan(33);
    slow.connection.socket.resume();
    await eventually(() => receiver.got.length).toBe(48);
  });

  test("a lost database closes the connection, and rejects nothing", async () => {
    const desk = await port.service();
    const client = await port.connect();
    const { send } = await client.sender(desk.address);
    const outcomes = [];
    const endWaiter = `
      select pg_terminate_backend(pid) from pg_locks
      where not granted and database = (select oid from pg_database where datname = current_database())`;
    await lab.admin.transaction(async (tx) => {
      await tx.query("select soda.exclude_senders($1)", [desk.name]);
      for (const body of [1, 2]) void send({ body }).then((outcome) => outcomes.push(outcome));
      await eventually(async () => (await tx.query(endWaiter)).rows).toHaveLength(1);
      expect(await client.closed).toMatchObject(fault("connection:forced", "message-id"));
    });
    expect([outcomes, await desk.bodies()]).toEqual([[], []]);
  });

  test("a closing host takes the outcomes that are on their way, and gives back the rest", async () => {
    const desk = await port.service();
    await desk.post(null, 1, 2);
    const host = await lab.connect();
    const client = await port.connect(port.key, await host.listenAmqp({ port: 0 }));
    const { got } = await client.receiver(desk.address, 2);
    await eventually(() => got.length).toBe(2);
    const closed = host.close({ timeout: "1s" });
    got[0].delivery.accept();
    expect(await client.closed).toMatchObject({ condition: "amqp:connection:forced" });
    await closed;
    expect([await desk.bodies(), await desk.holds()]).toEqual([["2"], []]);
  });
});

describe("a bridge", () => {
  const states = async () => (await lab.admin.bridges.list()).map(({ state, problem }) => problem ?? state);

  test("verifies TLS, is run by one host at a time, and can be paused", async () => {
    const [{ ca, server }, stranger] = [await certificates(), await certificates()];
    const [outbox, far] = [await port.service(), await port.service()];
    const url = await (await lab.connect({ tls: server })).listenAmqp({ port: 0 });
    const bridge = {
      address: url.replace("127.0.0.1", "localhost"),
      ca,
      username: "soda",
      password: port.key,
      fromService: outbox.name,
      toAddress: far.address,
    };
    await lab.admin.bridges.set("far", { ...bridge, ca: stranger.ca });
    onTestFinished(() => lab.admin.bridges.drop("far"));
    expect(await states()).toEqual(["no_host"]);
    const [first, second] = [await lab.connect(), await lab.connect()];
    await first.start();
    await eventually(states).toEqual([expect.stringContaining("certificate")]);
    await first.bridges.set("far", { ...bridge, address: url });
    await eventually(states).toEqual([expect.stringContaining("does not match")]);
    await first.bridges.set("far", { ...bridge, toAddress: "api/services/none" });
    await eventually(states).toEqual([expect.stringContaining("amqp:not-found")]);
    await first.bridges.set("far", bridge);
    await eventually(states).toEqual(["connected"]);

    await second.start();
    expect(await lab.rows("select * from soda.lease_bridges(gen_random_uuid(), 'third', true)")).toEqual([
      { definition: null },
    ]);
    await outbox.post("k", 1, 2);
    await eventually(far.bodies).toEqual(["1", "2"]);
    await first.close();
    await outbox.post("k", 3);
    await eventually(far.bodies).toEqual(["1", "2", "3"]);
    await second.bridges.alter("far", { enabled: false });
    expect((await second.status()).waiting).toContainEqual(
      expect.objectContaining({ fix: "soda bridge resume far" }),
    );
  });

  test("is held in a copy until that is kept, and paused if it is another database", async () => {
    const [far, near] = [await port.service(), await port.service()];
    const bridge = {
      address: port.url,
      username: "soda",
      password: port.key,
      fromAddress: far.address,
      toService: near.name,
    };
    const copy = () => lab.rows("update soda.broker set fingerprint = 'that of the original'");
    const leases = () => lab.rows("select from soda.lease_bridges(gen_random_uuid(), 'any', false)");
    await lab.admin.bridges.set("feed", bridge);
    onTestFinished(() => lab.admin.bridges.drop("feed"));
    await copy();
    // Neither a deployment nor a first peer makes it its own.
    await lab.admin.bridges.set("feed", bridge);
    await lab.rows("select soda.settle_identity()");
    await far.post("k", 1);
    const host = await lab.connect();
    await host.start();
    expect(await leases()).toEqual([]);
    expect((await host.status()).waiting).toContainEqual(
      expect.objectContaining({
        reason: "restored_copy",
        fix: expect.stringContaining("soda identity keep"),
      }),
    );
    await lab.rows("select soda.keep_identity()");
    await eventually(near.bodies).toEqual(["1"]);

    await lab.rows("select soda.alter_broker(enabled => false)");
    expect([await states(), await leases()]).toEqual([["broker_disabled"], []]);
    await copy();
    await lab.rows("select soda.alter_broker(enabled => true), soda.new_identity()");
    await lab.admin.bridges.set("feed", bridge);
    expect([await states(), await leases()]).toEqual([["paused"], []]);
  });

  test("publishes what it takes in", async () => {
    const [far, subscriber] = [await port.service(), await port.service()];
    await lab.rows("select soda.subscribe($1, 'far.#')", subscriber.name);
    const login = { address: port.url, username: "soda", password: port.key };
    await lab.admin.bridges.set("feed", { ...login, fromAddress: far.address, toTopic: "far.news" });
    onTestFinished(() => lab.admin.bridges.drop("feed"));
    await (await lab.connect()).start();
    await lab.admin.post(far.definition, Note, 1, { key: "k", properties: { region: "eu" } });
    await eventually(subscriber.stored).toEqual([
      { key: "k", type: "Note", body: "1", properties: '{"region": "eu"}' },
    ]);
  });

  test.each([
    [{ address: "amqp://mq.invalid" }, "only on loopback"],
    [{ address: "amqps://user:hunter2@mq.invalid" }, /^(?!.*hunter2).*holds a user name or a password/],
    [{ toAddress: undefined }, "both a service here and an address there"],
    [{ fromService: "nonesuch" }, 'service "nonesuch" does not exist'],
  ])("is refused with %o", async (change, reason) => {
    const bridge = { address: port.url, fromService: (await port.service()).name, toAddress: "there" };
    await expect(lab.admin.bridges.set("bad", { ...bridge, ...change })).rejects.toThrow(reason);
  });
});
