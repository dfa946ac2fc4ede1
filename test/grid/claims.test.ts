import { randomBytes } from "node:crypto";
import { createReadStream } from "node:fs";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { checkedIn, claimPatch, contract, messageType, service } from "../../dist/index.js";
import { eventually, unique, useLab } from "../support/lab.js";
import {
  Carrying,
  collect,
  exists,
  inbox,
  JSON_TYPE,
  Json,
  order,
  textOf,
  XML,
  Xml,
} from "./claims-support.js";

const lab = useLab();

test.each([0, 1024 * 1024, 2_500_000])("%i bytes come back as they were put", async (size) => {
  const { claims } = lab.admin;
  const bytes = randomBytes(size);
  const ticket = await claims.put(Readable.from([bytes.subarray(0, 7), bytes.subarray(7)]));
  expect(ticket).toEqual({
    claim: expect.stringMatching(/^soda~claim~[0-9a-f]{32}$/),
    contentType: "application/octet-stream",
  });
  expect((await buffer(claims.stream(ticket))).equals(bytes)).toBe(true);
  expect(await claims.describe(ticket.claim)).toEqual({
    contentType: "application/octet-stream",
    size,
    version: 1,
  });
});

test("a patch stores only its own bytes, and a reader in mid-stream keeps its version", async () => {
  const { claims } = lab.admin;
  const text = order(25_000);
  const ticket = await claims.put(text, XML);
  const stored = () => lab.value("select sum(octet_length(bytes))::int from soda.body_chunk");
  const before = await stored();
  const reader = claims.stream(ticket);
  const { value: start } = await reader.next();

  const price = "/order/lines/line[@id='L24000']/price/text()";
  const changes = [
    { op: "replace", path: price, value: "12" },
    { op: "append", path: "/order/lines", value: '<line id="new"/>' },
    { op: "remove", path: "/order/header" },
  ];
  expect(await claims.patch(ticket, changes, { ifVersion: 1 })).toBe(2);
  expect((await stored()) - before).toBe('12<line id="new"/>'.length);
  expect(String(Buffer.concat([start, await buffer(reader)]))).toBe(text);

  const patched = text
    .replace("é24000</sku><price>10", "é24000</sku><price>12")
    .replace("</lines>", '<line id="new"/></lines>')
    .replace("<header>h</header>", "");
  expect(await textOf(claims, ticket)).toBe(patched);
  expect(String(await lab.value("select soda.read_payload($1)", ticket.claim))).toBe(patched);
  expect(await claims.fragment(ticket, price)).toBe("12");
  expect(await claims.fragment(ticket, "//line[@id='new']")).toBe('<line id="new"/>');
  expect(await claims.fragment(ticket, "/order/header")).toBeUndefined();
  await expect(claims.patch(ticket, changes[0], { ifVersion: 1 })).rejects.toMatchObject({
    code: "claim_conflict",
  });
  await expect(claims.patch(ticket, changes[0], { ifversion: 1 })).rejects.toThrow('no option "ifversion"');
  await expect(claims.patch(ticket, changes[0], { ifVersion: "2" })).rejects.toThrow("not a whole number");
  await expect(claims.put({ a: 1 })).rejects.toThrow("a string, bytes or a stream");
  await expect(claims.observe(ticket, { since: 0 })).rejects.toThrow("takes a function");
  await expect(claims.put("x", { keepfor: "9d" })).rejects.toThrow('no option "keepfor"');
  await expect(claims.patch(ticket, changes)).rejects.toThrow("selects nothing");
  expect((await claims.describe(ticket)).version).toBe(2);
});

test("what SQL has put is indexed by its first reader", async () => {
  const ticket = await lab.value(
    "select soda.put_payload($1, 'text/xml')",
    Buffer.from(`\uFEFF${order(4000)}`),
  );
  const indexed = () => lab.value("select outline is not null from soda.open_payload($1)", ticket.claim);
  expect(await indexed()).toBe(false);
  for (const _ of ["indexes", "uses the index"])
    expect(await lab.admin.claims.fragment(ticket, "//line[@id='L3000']/sku")).toBe("<sku>é3000</sku>");
  expect(await indexed()).toBe(true);
});

test("a file gives the same parts however it was saved", async () => {
  const { claims } = lab.admin;
  const xml = (encoding) => `<?xml version="1.0" encoding="${encoding}"?>\r\n<a>é\r\n€</a>\r\n`;
  const utf16 = (text) => Buffer.from(text, "utf16le");
  for (const bytes of [
    Buffer.from(`\uFEFF${xml("utf-8")}`),
    utf16(`\uFEFF${xml("UTF-16")}`),
    utf16(xml("UTF-16")).swap16(),
    Buffer.from(xml("windows-1252").replace("€", "\x80"), "latin1"),
    xml("UTF-16"),
  ])
    expect(await claims.fragment(await claims.put(bytes, XML), "/a")).toBe("<a>é\n€</a>");
  const json = await claims.put(utf16('\uFEFF{"a":"é"}\r\n'), {
    contentType: "application/ld+json; charset=utf-16",
  });
  expect([json.contentType, await claims.fragment(json, "$.a")]).toEqual(["application/ld+json", "é"]);
});

test("bad input is refused with its cause", async () => {
  const { claims } = lab.admin;
  await expect(claims.put(Buffer.from("<a>é</a>", "latin1"), XML)).rejects.toThrow("not UTF-8");
  await expect(claims.put('{"a":1,}', JSON_TYPE)).rejects.toThrow("at byte 7");
  await expect(claims.put("", { contentType: "xml" })).rejects.toThrow("not a media type");
  await expect(claims.put(createReadStream("test/grid/no-such-file"))).rejects.toMatchObject({
    code: "ENOENT",
  });
  await expect(claims.fragment(await claims.put("a"), "/a")).rejects.toThrow("XML or JSON");
  await expect(claims.fragment(await claims.put("<a/>", XML), "/q:a")).rejects.toMatchObject({
    code: "invalid_path",
  });
  await expect(claims.describe(`soda~claim~${"0".repeat(32)}`)).rejects.toMatchObject({
    code: "unknown_claim",
  });
  await expect(claims.describe({})).rejects.toThrow("not a ticket");
  await expect(claims.describe(JSON.stringify(await claims.put("")))).rejects.toThrow("not the claim of");
});

test("puts and patches are part of their transaction", async () => {
  const broker = await lab.connect();
  const ticket = await broker.claims.put("[]", JSON_TYPE);
  const append = (claims, value) => claims.patch(ticket, { op: "append", path: "$", value });
  let lost = ticket;
  const failing = broker.transaction(async (tx) => {
    lost = await broker.claims.put("x", { tx });
    await append(tx.claims, "lost");
    throw new Error("no");
  });
  await expect(failing).rejects.toThrow("no");
  expect(await exists(broker, lost)).toBe(false);

  const appender = service(unique("appender"), {
    contracts: [Carrying],
    on: {
      Xml() {},
      async Json(_, ctx) {
        await Promise.all([append(ctx.claims, 1), append(ctx.claims, 2)]);
        await ctx.reply(Json, await ctx.claims.fragment(ticket, "$"));
      },
    },
  });
  await broker.start([appender]);
  expect(await broker.request(appender, Json, {})).toEqual([1, 2]);
});

test("observers get just the change, live and durably", async () => {
  const broker = await lab.connect();
  const Patched = claimPatch("Patched");
  const audit = service(unique("audit"), { contracts: [contract("Auditing", { initiator: [Patched] })] });
  await broker.deploy([audit]);
  const ticket = await broker.claims.put('{"n":0}', JSON_TYPE);
  const change = (value) => ({ op: "replace", path: "$.n", value });
  await broker.claims.patch(ticket, change(1));
  const [live, all] = [[], []];
  await broker.claims.observe(ticket, (patch) => live.push(patch));
  await broker.claims.observe(ticket, ({ version }) => all.push(version), { since: 1 });
  await broker.claims.subscribe(ticket, audit, Patched, { key: "loan 7" });
  await lab.admin.claims.patch(ticket, change(2));
  await broker.claims.unsubscribe(ticket, audit);
  await lab.admin.claims.patch(ticket, change(3));

  const patches = [2, 3].map((n) => ({ version: n + 1, changes: [change(n)] }));
  await eventually(() => [live, all]).toEqual([patches, [2, 3, 4]]);
  expect(await broker.receive(audit)).toMatchObject([{ key: "loan 7", body: patches[0] }]);
});

describe("a payload stays", () => {
  const put = () => lab.admin.claims.put("x", { keepFor: 0 });
  const stays = async (ticket) => {
    await collect(lab.admin);
    return exists(lab.admin, ticket);
  };

  test("for as long as it is kept", async () => {
    const ticket = await lab.admin.claims.put("x");
    expect(await stays(ticket)).toBe(true);
    const id = await lab.value(
      "select id from soda.large_body where ticket = soda.body_of_ticket($1)",
      ticket.claim,
    );
    expect(await lab.value("select last_id from soda.collect_bodies($1::bigint - 1)", id)).toBeNull();
    await lab.admin.claims.keep(ticket, 0);
    expect(await stays(ticket)).toBe(false);
  });

  test.each([
    ["deep in JSON", (to, ticket) => lab.admin.post(to, Json, { a: ["\\", { ticket }, "~claim~"] })],
    [
      "in XML from SQL",
      (to, { claim }) => lab.rows("select soda.post($1, null, 'Xml', $2::xml)", to.name, `<a b="${claim}"/>`),
    ],
    ["in a property", (to, { claim }) => lab.admin.post(to, Json, {}, { properties: { n: 1, file: claim } })],
    [
      "in a property of a publication",
      async (to, ticket) => {
        await lab.admin.subscribe(to, to.name);
        await lab.admin.publish(to.name, Json, {}, { properties: { file: JSON.stringify(ticket) } });
      },
    ],
    [
      "in a large published body",
      async (to, ticket) => {
        const other = inbox();
        await lab.admin.deploy([other]);
        for (const each of [to, other]) await lab.admin.subscribe(each, to.name);
        await lab.admin.publish(to.name, Json, ["x".repeat(100_000), ticket]);
        await lab.admin.receive(other);
      },
    ],
  ])("while a message in a queue has its ticket %s", async (_, send) => {
    const [to, ticket] = [inbox(), await put()];
    await lab.admin.deploy([to]);
    await send(to, ticket);
    expect(await stays(ticket)).toBe(true);
    expect(await lab.admin.receive(to)).toHaveLength(1);
    expect(await stays(ticket)).toBe(false);
  });

  test("while a delayed post, a dialog with no target or a group's state has its ticket", async () => {
    const [to, tickets] = [inbox(), [await put(), await put(), await put()]];
    await lab.admin.deploy([to]);
    const delayed = await lab.admin.postLater(to, Json, tickets[0], { delay: "1h" });
    const dialog = await lab.admin.beginDialog(to, "nowhere", Carrying);
    await dialog.send(Xml, `<a>${tickets[1].claim}</a>`);
    const setState = (state) =>
      lab.rows(
        "select soda.set_group_state($1, soda.group_of_key($1, 'k'), $2, 'k')",
        to.name,
        JSON.stringify(state),
      );
    await setState({ files: [tickets[2]] });
    for (const ticket of tickets) expect(await stays(ticket)).toBe(true);

    await lab.admin.cancelPost(delayed);
    await dialog.end({ cleanup: true });
    await setState({ files: [] });
    for (const ticket of tickets) expect(await stays(ticket)).toBe(false);
  });

  test("while a map's value or a timer's property has its ticket, and then says why it went", async () => {
    const [to, tickets] = [inbox(), [await put(), await put(), await put()]];
    await lab.admin.deploy([to]);
    const files = await lab.admin.map(unique("files"));
    await files.put("new", { ticket: tickets[0] });
    await files.put("changed", []);
    await files.update("changed", () => [tickets[1].claim]);
    const setTimer = (timeout) =>
      lab.rows(
        "select soda.set_group_timer($1, soda.group_of_key($1, 'k'), 't', $2, 'k', $3)",
        to.name,
        timeout,
        JSON.stringify(tickets[2]),
      );
    await setTimer("1 hour");
    for (const ticket of tickets) expect(await stays(ticket)).toBe(true);

    await files.delete("new");
    await files.put("changed", []);
    await setTimer(null);
    for (const ticket of tickets) expect(await stays(ticket)).toBe(false);
    await expect(lab.admin.claims.fragment(tickets[0], "/a")).rejects.toMatchObject({
      message: expect.stringContaining("its keepFor has passed and nothing held the ticket"),
      hint: expect.stringContaining("claims.keep()"),
    });
  });
});

describe("a type that checks bodies in", () => {
  const Whole = messageType("Basket", z.object({ items: z.array(z.number()) }));
  const Basket = checkedIn(Whole, { over: 100 });
  const Baskets = contract("Baskets", { initiator: [Basket] });
  const [small, large] = [3, 500].map((length) => ({ items: [...Array(length).keys()] }));
  const payloads = () => lab.value("select count(*)::int from soda.payload where checked_in");

  test("stores a large one once, and gives handlers both kinds alike", async () => {
    const broker = await lab.connect();
    const seen = [];
    const last = service(unique("last"), { contracts: [Baskets] });
    const first = service(unique("first"), {
      contracts: [Baskets],
      on: {
        async Basket({ body }, ctx) {
          seen.push([await body.fragment("$.items[-1]"), await body.value()]);
          await ctx.post(last, Basket, body, { key: "k" });
        },
      },
    });
    await broker.start([first, last]);
    await broker.postMany(
      first,
      Basket,
      [small, large].map((body) => ({ key: "k", body })),
    );
    await eventually(() => broker.peek(last.name)).toHaveLength(2);
    expect(seen).toEqual([
      [2, small],
      [499, large],
    ]);
    await collect(broker);
    expect(await payloads()).toBe(1);
    const received = await lab.rows(
      "select convert_from(message_body, 'UTF8')::json as body from soda.receive($1)",
      last.name,
    );
    expect(received).toEqual([{ body: small }, { body: large }]);
    await collect(broker);
    expect(await payloads()).toBe(0);
  });

  test("lets no receiver see a body that breaks its schema", async () => {
    const broker = await lab.connect();
    const seen = [];
    const to = service(unique("whole"), {
      contracts: [contract("Baskets", { initiator: [Whole] })],
      on: { Basket: ({ body }) => seen.push(body) },
    });
    await broker.start([to]);
    await expect(broker.post(to, Basket, { items: [...large.items, "x"] })).rejects.toMatchObject({
      code: "invalid_body",
    });

    const send = ({ claim }) =>
      lab.rows("select soda.post($1, 'k', 'Basket', $2::text)", to.name, `checked:${claim}`);
    const bad = await broker.claims.put('{"items":["x"]}', JSON_TYPE);
    await expect(send(bad)).rejects.toThrow("no payload has been checked in");
    await lab.rows("select soda.check_in_payload($1)", bad.claim);
    await expect(broker.claims.patch(bad, { op: "remove", path: "$.items" })).rejects.toMatchObject({
      code: "claim_read_only",
    });
    await send(bad);
    await broker.post(to, Basket, large, { key: "k" });
    await eventually(() => seen).toEqual([large]);
    expect(
      await lab.rows("select reason from soda.discarded_messages where service_name = $1", to.name),
    ).toEqual([{ reason: "invalid" }]);
  });
});
