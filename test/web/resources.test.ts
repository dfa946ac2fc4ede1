import { expect, test } from "vitest";
import { z } from "zod";
import { contract, endpoint, messageType, service } from "../../dist/index.js";
import { eventually } from "../support/lab.js";
import { problem, useSite } from "./support.js";

const Order = messageType("Order", z.object({ n: z.number() }));
const Note = messageType("Note", "xml");
const Scan = messageType("Scan", "stream");
const Done = messageType("Done", "json");
const Ordering = contract("Ordering", { initiator: [Order, Note, Scan], target: [Done] });
const [shop, audit, hidden] = ["//shop/orders", "audit", "hidden"].map((name) =>
  service(name, { contracts: [Ordering] }),
);
const desk = service("desk", { uses: [Ordering] });
const queries = {
  stock: { sql: "select sku, amount, note from stock where shelf = $1 order by sku;", parameters: ["shelf"] },
};

const site = useSite(async ({ admin }) => {
  await admin.query("create table stock (sku text, shelf int, amount bigint, note json)");
  await admin.deploy([
    shop,
    audit,
    hidden,
    desk,
    endpoint("api", { sendTo: [audit], receiveAs: [shop, desk], queries }),
  ]);
});
const { lab, post } = site;
const SHOP = "/api/services/%2F%2Fshop%2Forders";
const receive = async (options = "", from = SHOP) => (await post(`${from}/deliveries?${options}`)).body;

test("a client follows links from the endpoint to a whole dialog, which leaves no rows", async () => {
  const { services } = (await site.fetch("/api")).body;
  const { links } = (await site.fetch(services.find(({ name }) => name === "desk").href)).body;
  const begun = await post(`${links.conversations}?to=${encodeURIComponent(shop.name)}&type=Order`, { n: 1 });
  expect(begun).toMatchObject({
    status: 201,
    body: { service: "desk", farService: shop.name, contract: "Ordering", isInitiator: true },
  });
  const conversation = begun.body.links;
  expect(begun.headers.get("location")).toBe(conversation.self);
  expect(
    (await post(`${conversation.messages}?type=Note`, Buffer.from("\uFEFF<a>é</a>", "utf16le"))).status,
  ).toBe(202);
  expect((await post(`${conversation.messages}?type=Scan`, Buffer.from([0, 1, 255]))).status).toBe(202);
  expect(await post(`${conversation.messages}?type=Done`, "1")).toMatchObject(
    problem(400, "Done", "wrong_side"),
  );
  expect(await post(`${conversation.messages}?type=Order`, { n: "1" })).toMatchObject(
    problem(400, "body.n must be number"),
  );

  const waiting = post(`${conversation.deliveries}&wait=30s`);
  for (const expected of [
    { type: "Order", body: { n: 1 } },
    { form: "xml", body: "<a>é</a>" },
  ]) {
    const delivery = await receive();
    expect(delivery).toMatchObject({ ...expected, attempt: 1 });
    expect(await receive()).toBe("");
    expect((await post(delivery.links.acknowledge)).status).toBe(204);
  }
  const last = await receive();
  expect(last).toMatchObject({ form: "bytes", body: "AAH/", sequence: 2 });
  expect((await post(`${last.links.reply}?type=Done&end`, '{"n": 12345678901234567890}')).status).toBe(204);
  expect(await post(`${last.links.reply}?type=Done`, "2")).toMatchObject(
    problem(410, "is over", "lease_lapsed"),
  );

  const reply = await waiting;
  expect(reply.text).toContain('"body":{"n":12345678901234567890}');
  await post(reply.body.links.acknowledge);
  const end = await receive("", "/api/services/desk");
  expect(end).toMatchObject({ type: "end", body: null });
  await post(end.links.acknowledge);
  expect((await site.fetch(conversation.self)).status).toBe(404);
  expect(
    await lab.rows("select from soda.conversation_endpoints union all select from soda.messages"),
  ).toEqual([]);
  await expect
    .poll(() => lab.value("select sum(handled)::int from soda.queue_activity"), { timeout: 30_000 })
    .toBe(5);
});

test("a conversation can be ended with an error", async () => {
  const { links } = (
    await post(`/api/services/desk/conversations?to=${encodeURIComponent(shop.name)}&type=Order`, { n: 1 })
  ).body;
  const order = await receive();
  await post(`${order.links.acknowledge}?error=5&description=${encodeURIComponent("<sold> out")}`);
  expect((await post(links.deliveries)).body).toMatchObject({
    type: "error",
    body: { code: 5, description: "<sold> out" },
  });
  expect(await post(`${links.messages}?type=Order`, { n: 2 })).toMatchObject(
    problem(409, /./, "dialog_closed"),
  );
  expect((await site.fetch(links.self, { method: "DELETE" })).status).toBe(204);
  expect(
    await lab.rows("select from soda.conversation_endpoints union all select from soda.messages"),
  ).toEqual([]);
});

test("a key's messages come in order, again after a lapse or a release, and park after five attempts", async () => {
  for (const n of [1, 2])
    await post(`${SHOP}/messages?type=Order&key=k`, { n }, { "idempotency-key": `order ${n}` });
  await post(`${SHOP}/messages?type=Order&key=k`, { n: 1 }, { "idempotency-key": "order 1" });
  const lapsing = await receive("lease=1ms");
  const second = await receive("wait=30s");
  expect(second).toMatchObject({ id: lapsing.id, key: "k", attempt: 2 });
  expect((await post(lapsing.links.acknowledge)).status).toBe(410);
  expect((await post(lapsing.links.extend)).status).toBe(410);
  expect((await post(`${second.links.extend}?lease=1m`)).status).toBe(204);
  expect(await post(`${second.links.acknowledge}?end`)).toMatchObject(problem(409, "no conversation"));
  await post(second.links.release);
  for (const attempt of [2, 3, 4, 5]) {
    const delivery = await receive("wait=30s");
    expect(delivery).toMatchObject({ body: { n: 1 }, attempt });
    await post(`${delivery.links.release}?failure=broken&delay=0ms`);
  }
  await eventually(async () => [
    await receive(),
    await lab.value("select reason from soda.held_groups"),
  ]).toEqual(["", "parked"]);
  await lab.admin.discard({ queue: shop.name, key: "k" });
  const next = await receive();
  expect(next).toMatchObject({ body: { n: 2 }, attempt: 1 });
  await post(next.links.acknowledge);
  expect(await receive()).toBe("");
});

test("a body that cannot be sent parks its own group, and the next is delivered", async () => {
  await lab.rows(
    "select soda.create_contract('Deep', '{Done}'), soda.alter_service($1, add_contracts => '{Deep}')",
    shop.name,
  );
  await lab.rows(
    "select soda.post($1, 'deep', 'Done', (repeat('[', 300) || repeat(']', 300))::json)",
    shop.name,
  );
  await lab.admin.post(shop, Order, { n: 1 });
  const next = await receive();
  expect(next).toMatchObject({ body: { n: 1 } });
  await post(next.links.acknowledge);
  expect(await lab.rows("select reason, error from soda.held_groups")).toEqual([
    { reason: "parked", error: expect.stringContaining("nests deeper") },
  ]);
  await lab.admin.discard({ all: true });
  await lab.rows("select soda.alter_service($1, drop_contracts => '{Deep}')", shop.name);
});

test("concurrent receivers each get a message once", async () => {
  await lab.admin.postMany(
    shop,
    Order,
    Array.from({ length: 30 }, (_, n) => ({ key: `key ${n % 5}`, body: { n } })),
  );
  const seen = [];
  const work = async () => {
    while (seen.length < 30) {
      const delivery = await receive("wait=20ms");
      if (!delivery) continue;
      seen.push(delivery.body.n);
      expect((await post(delivery.links.acknowledge)).status).toBe(204);
    }
  };
  await Promise.all([work(), work(), work()]);
  for (let key = 0; key < 5; key++)
    expect(seen.filter((n) => n % 5 === key)).toEqual([0, 5, 10, 15, 20, 25].map((n) => n + key));
});

test("only what is exposed can be reached", async () => {
  expect((await post("/api/services/audit/messages?type=Order&delay=1h", { n: 1 })).status).toBe(202);
  expect(await lab.rows("select from soda.delayed_posts")).toHaveLength(1);
  expect((await post("/api/services/audit/deliveries")).status).toBe(403);
  expect((await post("/api/services/audit/conversations?to=audit")).status).toBe(403);
  expect((await post("/api/services/hidden/messages?type=Order", { n: 1 })).status).toBe(404);
  expect((await post("/api/services/desk/conversations?to=hidden")).status).toBe(404);
  const { handle } = await lab.admin.beginDialog(hidden, audit, Ordering);
  expect((await post(`/api/conversations/${handle}/messages?type=Order`, { n: 1 })).status).toBe(404);
  expect((await site.fetch("/api/conversations/nonsense")).status).toBe(404);
  expect(await post(`${SHOP}/messages?type=Order&kee=1`, { n: 1 })).toMatchObject(
    problem(400, "type, key, delay"),
  );
  expect(await post(`${SHOP}/deliveries`, { wait: "1s" })).toMatchObject(problem(400, "query string"));
  expect(await post(`${SHOP}/deliveries?wait=1h`)).toMatchObject(problem(400, "at most 50s"));

  await lab.rows("select soda.alter_service('hidden', 'desk')");
  await lab.admin.post(hidden, Order, { n: 1 });
  expect(await post("/api/services/desk/deliveries")).toMatchObject(
    problem(409, "another service", "shared_queue"),
  );
  expect(await lab.admin.receive("desk")).toHaveLength(1);
});

test("XML that is not UTF-8 is read as it declares, and UTF-8 whatever it declares", async () => {
  const xml = '<?xml version="1.0" encoding="ISO-8859-1"?><a>é</a>';
  for (const encoding of ["latin1", "utf8"] as const) {
    await post(`${SHOP}/messages?type=Note`, Buffer.from(xml, encoding));
    const { body, links } = await receive();
    expect(body).toContain("<a>é</a>");
    await post(links.acknowledge);
  }
});

test("Accept chooses JSON or XML, before anything is done", async () => {
  const xml = { accept: "text/html;q=0.1, application/xml" };
  expect((await post(`${SHOP}/messages?type=Order`, { n: 1 }, { accept: "image/png" })).status).toBe(406);
  await post(`${SHOP}/messages?type=Order&key=${encodeURIComponent("<k>")}`, { n: 2 });
  const { text, headers } = await post(`${SHOP}/deliveries`, undefined, xml);
  expect(headers.get("content-type")).toBe("application/xml; charset=utf-8");
  expect(
    await lab.value("select xpath('concat(/delivery/key = \"<k>\", /delivery/body/n)', $1::xml)::text", text),
  ).toBe("{true2}");
  expect((await site.fetch("/api/services/hidden", { headers: xml })).text).toContain(
    '<problem xmlns="urn:ietf:rfc:7807"><status>404',
  );
});

test("a query gives its rows, or a stream of them that ends when its key is revoked", async () => {
  const insert = (sku: string, shelf: number) =>
    lab.rows("insert into stock values ($1, $2, 5, e'[1,\\n2]')", sku, shelf);
  const row = (sku: string) => ({ sku, amount: "5", note: [1, 2] });
  await insert("a", 1);
  expect((await site.fetch("/api/queries/stock?shelf=1")).body).toEqual([row("a")]);
  expect(await site.fetch("/api/queries/stock")).toMatchObject(problem(400, '"shelf"'));
  const stream = { accept: "text/event-stream" };
  for (const headers of [{}, stream])
    expect((await site.fetch("/api/queries/stock?shelf=1", { method: "HEAD", headers })).status).toBe(200);
  expect(await site.fetch("/api/queries/stock?shelf=1;--", { headers: stream })).toMatchObject(
    problem(400, "shelf: invalid input"),
  );

  const key = await lab.value("select soda.create_key('streamer', '{api}', rate => 1)");
  const response = await fetch(`${site.url}/api/queries/stock?shelf=1`, {
    headers: { ...stream, authorization: `Bearer ${key}` },
  });
  let text = "";
  const ended = (async () => {
    for await (const piece of response.body.pipeThrough(new TextDecoderStream())) text += piece;
  })();
  const events = () =>
    [...text.matchAll(/^event: (\w+)\ndata: (.*)\n\n/gm)].map(([, name, data]) => [name, JSON.parse(data)]);
  await insert("other shelf", 2);
  await insert("b", 1);
  await eventually(events).toEqual([
    ["rows", [row("a")]],
    ["rows", [row("a"), row("b")]],
  ]);
  await lab.rows("select soda.drop_key('streamer')");
  await eventually(
    async () => (await site.fetch("/api", { headers: { authorization: `Bearer ${key}` } })).status,
  ).toBe(401);
  await insert("c", 1);
  await ended;
  expect(events().slice(2)).toMatchObject([["problem", { status: 401 }]]);
  await eventually(() => lab.rows("select from pg_trigger where tgrelid = 'stock'::regclass")).toEqual([]);
});

test("a query that no call could run is refused when it is exposed", async () => {
  const expose = (sql: string, names: string[] = []) =>
    lab.rows("select soda.expose_query('trial', 'q', $1, $2)", sql, names);
  await expect(expose("select * from stok")).rejects.toThrow('"stok" does not exist');
  await expect(expose("select skew from stock")).rejects.toThrow('"skew" does not exist');
  await expect(expose("delete from stock")).rejects.toThrow('query "q" cannot be run');
  await expect(expose("select from stock where shelf in ($1, $2)", ["a"])).rejects.toThrow("and 1 name");
  await expect(expose("select from stock", ["a"])).rejects.toThrow("has 0 parameter");
  // It may be on the search path of a host, or of a caller's role.
  await lab.rows("create schema tenant create table own (n int)");
  await lab.admin.transaction(async (tx) => {
    const path = async () => (await tx.query("show search_path")).rows;
    const before = await path();
    await tx.query("select soda.expose_query('trial', 'q', 'select n from own where n = $1; ', '{n}')");
    expect(await path()).toEqual(before);
  });
});
