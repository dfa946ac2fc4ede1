import { expect, test } from "vitest";
import { contract, messageType, service } from "../../dist/index.js";
import { start } from "../cli/soda.js";
import { engine } from "../support/engine.js";
import { eventually, unique } from "../support/lab.js";
import { Note, Notes, Raw, useConsole } from "./support.js";

const site = useConsole();
const { lab } = site;

async function all(path: string, query: object) {
  const rows = [];
  for (let after = ""; after !== null; ) {
    const page = await site.get(path, { ...query, after });
    rows.push(...page.rows);
    after = page.next;
  }
  return rows;
}

const bodies = async (query: object) => (await all("messages", query)).map(({ body }) => body.text);
const send = (handle: string, body: unknown) =>
  lab.rows("select soda.send($1, 'Note', $2::text)", handle, JSON.stringify(body));
const begin = (from: string, to: string) => lab.value("select soda.begin_dialog($1, $2, 'Notes')", from, to);
const receive = (queue: string) => lab.rows("select * from soda.receive($1)", queue);
const groupOf = (handle: string) =>
  lab.value(
    "select conversation_group_id from soda.conversation_endpoints where conversation_handle = $1",
    handle,
  );
const drawn = ({ messages }) =>
  messages.map(({ isSent, body, type, place }) => `${isSent ? ">" : "<"} ${body?.text ?? type} ${place}`);

test("a search gives each match once over its pages, wherever the messages wait", async () => {
  const queue = await site.park(["stuck"]);
  const numbers = Array.from({ length: 700 }, (_, i) => 1000 + i);
  await lab.admin.postMany(
    queue,
    Note,
    numbers.map((body) => ({ body, key: body % 7 === 0 ? "stuck" : `k${body % 3}` })),
  );
  await lab.rows("update soda.message set hold = 's' where key = 'stuck'");
  await lab.admin.post(await site.idle(), Note, 1699);

  expect((await bodies({ queue })).sort()).toEqual(["1", ...numbers.map(String)]);
  expect(await bodies({ service: queue, text: "699" })).toEqual(["1699"]);
  expect(await bodies({ queue, key: "k1", type: "Note" })).toEqual(
    numbers.filter((n) => n % 3 === 1 && n % 7).map(String),
  );
  expect(await bodies({ queue, type: "Raw" })).toEqual([]);
  expect(await bodies({ queue, text: "%" })).toEqual([]);

  const [failed, behind] = await all("messages", { queue, key: "stuck" });
  expect([failed, behind]).toMatchObject([
    { state: "parked", error: expect.stringContaining("out of ink") },
    { state: "behind", error: null },
  ]);
  expect(await bodies({ group: failed.group })).toEqual([
    "1",
    ...numbers.filter((n) => n % 7 === 0).map(String),
  ]);
  expect(await bodies({ id: behind.id })).toEqual(["1001"]);
  expect(await site.get(`messages/${behind.id}`, { group: behind.group })).toEqual(behind);
  const group = await site.get(`groups/${failed.group}`);
  expect(group).toMatchObject({ key: "stuck", isCut: true, hold: { messageId: failed.id } });
  expect(group.messages[0].id).toBe(failed.id);
});

test("a body is read as the text that it is, or else as bytes, and a large one is cut short", async () => {
  const queue = await site.idle({ archive: "1h" });
  const wide = Buffer.from("<a>żółw</a>", "utf16le");
  const cases = [
    [Buffer.from("\uFEFFżółw\r\n"), { encoding: "utf-8", text: "żółw\r\n" }],
    [wide, { encoding: "utf-16le", text: "<a>żółw</a>" }],
    [Buffer.from("\uFEFF日本", "utf16le").swap16(), { encoding: "utf-16be", text: "日本" }],
    [Buffer.from([1, 0, 2, 0, 255, 0]), { encoding: null, text: "01000200ff00" }],
    [Buffer.from("€".repeat(100_000)), { text: "€".repeat(21_845), bytes: 300_000, isCut: true }],
  ];
  await lab.admin.postMany(
    queue,
    Raw,
    cases.map(([body]) => ({ body, key: "k", properties: { lang: "pl" } })),
  );
  const waiting = await all("messages", { queue });
  await receive(queue);
  for (const [i, { id }] of waiting.entries()) {
    expect(await site.get(`messages/${id}`)).toMatchObject({
      place: "archived",
      properties: { lang: "pl" },
      body: cases[i][1],
    });
  }
  expect(await bodies({ queue, place: "archived", key: "k", text: "żółw" })).toEqual([
    "<a>żółw</a>",
    "żółw\r\n",
  ]);

  const Scan = messageType("Scan", "stream");
  const scans = service("scans", { contracts: [contract("Scans", { initiator: [Scan] })] });
  await lab.admin.deploy([scans]);
  await lab.admin.post(scans, Scan, Buffer.alloc(1_500_000, "page "));
  expect(await all("messages", { queue: "scans", text: "page page" })).toMatchObject([
    { body: { bytes: 1_500_000, isCut: true } },
  ]);
});

test("a group shows both directions from the archives, even after its dialog has ended", async () => {
  const [buyer, seller] = [await site.idle({ archive: "1h" }), await site.idle({ archive: "1h" })];
  await lab.rows("select soda.alter_queue($1, retention => true)", buyer);
  const handle = await begin(buyer, seller);
  const group = await groupOf(handle);
  await send(handle, 1);
  const [{ conversation_handle: far, conversation_group_id: farGroup }] = await receive(seller);
  await send(far, 2);
  await send(handle, 3);

  const open = await site.get(`groups/${group}`);
  expect(drawn(open)).toEqual(["> 1 archived", "< 2 waiting", "> 3 waiting"]);
  expect(open).toMatchObject({
    missing: 0,
    unarchived: [],
    dialogs: [{ farService: seller, farGroup, state: "conversing" }],
  });

  await receive(seller);
  await lab.rows("select soda.end_conversation($1)", far);
  await receive(buyer);
  await lab.rows("select soda.end_conversation($1)", handle);
  const ended = await site.get(`groups/${group}`);
  expect(ended).toMatchObject({ service: buyer, dialogs: [] });
  expect(drawn(ended)).toEqual(["> 1 archived", "< 2 archived", "> 3 archived", "< end archived"]);
  expect((await site.get("topology")).edges).toContainEqual({
    kind: "service",
    from: buyer,
    to: seller,
    label: "Notes",
  });
});

test("a dialog that was moved brings what it received to its new group", async () => {
  const [buyer, seller] = [await site.idle(), await site.idle({ archive: "1h" })];
  await send(await begin(buyer, seller), 1);
  const [{ conversation_handle: handle }] = await receive(seller);
  const group = await groupOf(await begin(seller, buyer));
  await lab.rows("select soda.move_conversation($1, $2)", handle, group);
  await send(handle, 2);
  expect(drawn(await site.get(`groups/${group}`))).toEqual(["< 1 archived", "> 2 waiting"]);
});

test("a group counts what is gone, and shows what is retained or cannot leave", async () => {
  const [buyer, seller] = [await site.idle(), await site.idle()];
  const handle = await begin(buyer, seller);
  const group = await groupOf(handle);
  await send(handle, 1);
  await lab.rows("select soda.alter_queue($1, retention => true)", buyer);
  await send(handle, 2);
  await receive(seller);
  await send(
    await lab.value("select soda.begin_dialog($1, 'nowhere', 'Notes', related_group => $2)", buyer, group),
    3,
  );

  const found = await site.get(`groups/${group}`);
  expect(drawn(found)).toEqual(["> 2 retained", "> 3 outgoing"]);
  expect(found).toMatchObject({ missing: 1, unarchived: [buyer, seller].sort() });
  expect((await site.get("transmissions", { service: "nowhere" })).rows).toMatchObject([
    { from: buyer, status: expect.stringContaining("does not exist") },
  ]);
});

test("parked groups are paged, and only the message that was shown is discarded", async () => {
  const keys = Array.from({ length: 52 }, (_, i) => `key ${i}`);
  const queue = await site.park(keys);
  const held = await all("held", { queue, text: "OUT OF" });
  expect(held.map(({ key }) => key)).toEqual(keys.toReversed());

  const act = (verb: string, selector: object) =>
    site.call(`${verb}?${new URLSearchParams({ ...selector })}`, { method: "POST" });
  const [{ group, messageId }, other] = held;
  expect((await act("discard", { group, messageId: other.messageId })).status).toBe(409);
  for (const vague of [{}, { queue }, { group }]) expect((await act("discard", vague)).status).toBe(400);
  expect((await act("discard", { group, messageId })).body).toEqual({ count: 1 });
  expect(await all("messages", { queue, place: "discarded" })).toMatchObject([
    { id: messageId, state: "discarded" },
  ]);
  const { parked } = await site.get("held", { queue });
  await lab.admin.retry({ group: other.group });
  const parkAgain = "select soda.hold_group($1, $2, $3, 'parked', null, 1, 0, 'not yet seen')";
  await lab.rows(parkAgain, queue, other.group, other.messageId);
  expect((await act("discard", { ...parked, count: 49 })).status).toBe(409);
  expect((await act("retry", parked)).body).toEqual({ count: 50 });
  expect(await all("held", { queue })).toMatchObject([{ error: "not yet seen" }]);
  expect((await act("retry", (await site.get("held", { queue })).parked)).body).toEqual({ count: 1 });
  const { waiting } = await site.get("status");
  expect(waiting.filter((wait) => wait.queue === queue && wait.reason !== "discarded")).toMatchObject([
    { reason: "no_host", count: 51 },
  ]);
});

test("the transmission queue is paged, with a link's packed messages ahead of the rest", async () => {
  await lab.rows("select soda.create_peer('depot')");
  await lab.rows("select soda.create_route('depot', 'depot', 'peer:depot')");
  const keys = Array.from({ length: 110 }, (_, i) => `k${i}`);
  const post = (some: string[]) =>
    lab.rows("select soda.post('depot', key, 'Note', '1') from unnest($1::text[]) key", some);
  await post(keys.slice(0, 60));
  await lab.rows("select soda.pack(link_id, 1000000) from soda.links where name = 'depot'");
  await post(keys.slice(60));
  expect(await lab.value("select sum(cardinality(messages))::int from soda.parcel")).toBe(60);
  expect((await all("transmissions", { service: "depot" })).map(({ key }) => key)).toEqual(keys);
  await lab.rows("select soda.drop_route('depot'), soda.drop_peer('depot')");
});

test("the counts agree with the messages, however those are held", async () => {
  const queue = await site.park(["stuck"]);
  await lab.admin.post(queue, Note, 2, { key: "stuck" });
  const [open, ended] = [await begin(queue, queue), await begin(queue, queue)];
  const [counted, listed] = await lab.admin.transaction(async (tx) => {
    await tx.query(
      "select soda.send(handle, 'Note', n::text) from unnest($1::uuid[]) handle, generate_series(1, 3) n",
      [[open, ended]],
    );
    await tx.query("select soda.post($1, 'k', 'Note', n::text) from generate_series(1, 3) n", [queue]);
    await tx.query(
      "update soda.message set hold = 'u' where body = '2' and service_id = (select id from soda.service where name = $1)",
      [queue],
    );
    // What a send leaves when it races with the far side's end.
    await tx.query("update soda.endpoint set ended = true where far_handle = $1", [ended]);
    const tally = async (columns: string, from: string) =>
      (
        await tx.query(
          `select hold_reason, ${columns} from ${from} where queue_id = (select id from soda.queue where name = $1) group by 1 order by 1`,
          [queue],
        )
      ).rows;
    return [
      await tally("sum(messages)::int as count, min(oldest_enqueue_time)", "soda.message_counts"),
      await tally("count(*)::int, min(message_enqueue_time)", "soda.messages"),
    ];
  });
  expect(counted).toEqual(listed);
  expect(counted.map(({ hold_reason, count }) => [hold_reason, count])).toEqual([
    ["parked", 1],
    ["unchecked", 5],
    [null, 2],
  ]);
});

test("each plain list is paged", async () => {
  const name = await site.idle();
  await lab.rows(
    `select soda.subscribe($1, 'topic.' || n), soda.subscribe_query('select 1 as n' || n, '{}', $2)
     from generate_series(1, 51) n`,
    name,
    await lab.value(
      `select 'told' from soda.create_queue('told'), soda.create_service('told', 'told', '{http://schemas.microsoft.com/SQL/Notifications/PostQueryNotification}')`,
    ),
  );
  for (let n = 0; n < 51; n++) {
    await lab.admin.postLater(name, Note, n, { at: new Date("2100-01-01") });
    await lab.admin.schedule(unique("yearly"), name, Note, n, { cron: "0 0 1 1 *" });
  }
  for (const list of ["topic-subscriptions", "query-subscriptions", "schedules", "delayed-posts"])
    expect(new Set((await all(list, {})).map(({ cursor }) => cursor)).size, list).toBe(51);
  await (await lab.admin.map("carts")).put("a", 1);
  expect(await all("maps", {})).toMatchObject([{ name: "carts", entries: 1, hasMore: false }]);
  await lab.rows("select soda.create_peer('store'), soda.store_module('reports', 'x', '{}', '{totals}')");
  expect(await all("links", {})).toMatchObject([{ name: "store", reason: "peer_absent" }]);
  expect(await all("modules", {})).toMatchObject([{ name: "reports", procedures: ["totals"], hosts: [] }]);
  expect(await all("bridges", {})).toEqual([]);
});

test("the charts follow what hosts handle", async () => {
  const busy = service(unique("busy"), { contracts: [Notes], on: { Note() {}, Raw() {} } });
  const host = await lab.connect();
  await host.deploy([busy]);
  await host.postMany(busy, Note, [{ body: 1 }, { body: 2 }]);
  const last = async () => (await site.get("activity", { queue: busy.name })).points.at(-1);
  expect(await last()).toMatchObject({ depth: 2, handled: null });
  await host.start([busy]);
  await eventually(async () => (await last()).handled).toBeGreaterThan(0);
  expect(await last()).toMatchObject({ depth: 0, failed: 0 });
});

test("a host prints a link that signs in on the embedded engine, and none on a server", async () => {
  const { child, output, finished } = start(["serve", "--port", "0", "--no-modules", ...lab.database.args]);
  await eventually(() => output.stdout).toContain(engine === "embedded" ? "#link_" : "soda ready");
  child.kill("SIGINT");
  const { stdout, stderr } = await finished;
  const secrets = stdout.match(/link_\S+/g) ?? [];
  const answers = await Promise.all(
    secrets.map((secret) => site.call("session", { method: "POST", secret })),
  );
  expect(answers.map(({ status }) => status)).toEqual(engine === "embedded" ? [200] : []);
  expect(stderr).not.toContain("link_");
});

test.each([
  ["messages?id=x", 400],
  ["messages?place=attic", 400],
  ["messages?key=%00", 400],
  ["messages?after=0_a_b_c", 400],
  ["messages?after=length", 400],
  ["delayed-posts?after=soon", 400],
  ["messages/99999999", 404],
  ["groups/7", 400],
  ["groups/00000000-0000-4000-8000-000000000000", 404],
  ["constructor", 404],
  ["retry", 405],
])("%s is refused with %i", async (path, status) => {
  expect((await site.call(path)).status).toBe(status);
});
