import { expect, test } from "vitest";
import { contract, jsonSchema, messageType, SodaError, service } from "../../dist/index.js";
import { Done, QUICK_RETRY, range, Step, Steps, steps } from "../support/definitions.js";
import { engine } from "../support/engine.js";
import { eventually, unique, useLab } from "../support/lab.js";

const lab = useLab();

async function inbox(contracts = [Steps]) {
  const target = service(unique("inbox"), { contracts });
  await lab.admin.deploy([target]);
  return target;
}

const bodiesIn = async (source) => (await lab.admin.receive(source)).map(({ body }) => body);

test("DLG-1: a post commits or rolls back with its transaction", async () => {
  const target = await inbox();
  const failing = lab.admin.transaction(async (tx) => {
    await tx.post(target, Step, { n: 0 }, { key: "k" });
    throw new Error("changed my mind");
  });
  await expect(failing).rejects.toThrow("changed my mind");
  await lab.admin.transaction((tx) => lab.admin.post(target, Step, { n: 1 }, { key: "k", tx }));
  expect(await bodiesIn(target)).toEqual([{ n: 1 }]);
});

test("a misspelt option of a verb is refused with the nearest name, and nothing is sent", async () => {
  const target = await inbox();
  const broker = lab.admin;
  const body = { n: 0 };
  const dialog = await broker.beginDialog(target, target, Steps);
  const calls = [
    ["key", () => broker.post(target, Step, body, { kye: "7" })],
    ["tx", () => broker.transaction((trx) => broker.post(target, Step, body, { trx }))],
    ["key", () => broker.transaction((tx) => void tx.post(target, Step, body, { kye: "7" }))],
    ["key", () => broker.postMany(target, Step, [{ body }, { kye: "7", body }])],
    ["tx", () => broker.postMany(target, Step, [{ body }], { trx: {} })],
    ["key", () => broker.postLater(target, Step, body, { delay: 0, kye: "7" })],
    ["key", () => broker.publish("a", Step, body, { kye: "7" })],
    ["filter", () => broker.subscribe(target, "a", { filtre: {} })],
    ["timeout", () => broker.request(target, Step, body, { timeOut: 1 })],
    ["lifetime", () => broker.beginDialog(target, target, Steps, { lifeTime: "1m" })],
    ["tx", () => dialog.send(Step, body, { trx: {} })],
    ["error", () => dialog.end({ eror: {} })],
    ["top", () => broker.receive(target, { tpo: 1 })],
    ["top", () => broker.transaction((tx) => tx.receive(target, { tpo: 1 }))],
    ["timeZone", () => broker.schedule("a", target, Step, body, { cron: "* * * * *", timezone: "UTC" })],
    ["key", () => broker.replay(target, { kye: "7" })],
    ["check", () => broker.deploy([target], { chek: true })],
    ["readers", () => broker.start([target], { reader: 1 })],
  ];
  for (const [name, call] of calls) {
    await expect(call(), String(call)).rejects.toMatchObject({
      code: "invalid_argument",
      hint: expect.stringContaining(`Did you mean "${name}"?`),
    });
  }
  await expect(broker.post(target, Step, body, "7")).rejects.toThrow("takes an object of options");
  await expect(dialog.sendMany(Step, "ab")).rejects.toThrow("not a list");
  await expect(dialog.end({ error: new Error("no stock") })).rejects.toThrow("has no code");
  await expect(broker.beginDialog(target, Steps)).rejects.toThrow("no contract");
  await expect(broker.query("select $1::int", 5)).rejects.toThrow("an array of values");
  await expect(broker.transaction((tx) => void tx.query`select ${1}`)).rejects.toThrow("an array of values");
  await expect(broker.schedule("a", target, Step, body, { cron: "2099-01-01T00:00:00" })).rejects.toThrow(
    "is a time",
  );
  const twins = range(2).map(() => service(target.name, { contracts: [Steps], onBatch() {} }));
  await expect(broker.start(twins)).rejects.toThrow("two services with handlers");
  expect(await broker.peek(target.name)).toEqual([]);
  await dialog.end({ cleanup: true });
});

test("a transaction that swallowed an SQL error does not pass for committed", async () => {
  const swallowing = lab.admin.transaction((tx) => tx.query("select 1 / 0").catch(() => "fine"));
  await expect(swallowing).rejects.toThrow("division by zero");
});

test("concurrent posts keep their call order, and a bad one fails alone", async () => {
  const target = await inbox();
  const outcomes = await Promise.allSettled(
    range(200).map((n) =>
      lab.admin.post(n % 50 === 7 ? "nobody" : target, n % 3 ? Step : { ...Step }, { n }, { key: "k" }),
    ),
  );
  expect(
    outcomes.flatMap((outcome, n) => (outcome.status === "rejected" ? [[n, outcome.reason.code]] : [])),
  ).toEqual([7, 57, 107, 157].map((n) => [n, "unknown_service"]));
  expect(await bodiesIn(target)).toEqual(
    range(200)
      .filter((n) => n % 50 !== 7)
      .map((n) => ({ n })),
  );
});

test("postMany stores all or nothing, across as many statements as it takes", async () => {
  const target = await inbox();
  const posts = steps(25_000);
  await expect(
    lab.admin.postMany(target, Step, [...posts, { key: "x".repeat(5000), body: { n: 0 } }]),
  ).rejects.toMatchObject({
    code: "invalid_argument",
  });
  await lab.admin.postMany(target, Step, []);
  await lab.admin.postMany(target, Step, posts);
  expect(await bodiesIn(target)).toEqual(posts.map(({ body }) => body));
});

test("close waits for posts that were not awaited", async () => {
  const target = await inbox();
  const broker = await lab.connect();
  const posted = Promise.all(range(3).map((n) => broker.post(target, { ...Step }, { n }, { key: "k" })));
  await broker.close();
  await posted;
  expect(await bodiesIn(target)).toHaveLength(3);
});

const XSD = `<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema"><xs:element name="n" type="xs:int"/></xs:schema>`;
const AWKWARD = "'\"\\{}, NULL \u{1F600} é\n";

test.each([
  [messageType("Nothing"), undefined, "x"],
  [messageType("Bytes", "bytes"), Buffer.from([0, 255, 92, 39]), "text"],
  [messageType("NoBytes", "bytes"), Buffer.alloc(0), undefined],
  [messageType("Json", "json"), { text: `${AWKWARD}\0`, list: [1.5, null] }, 1n],
  [messageType("Xml", "xml"), `<a b="&quot;">é</a>`, "<a>"],
  [messageType("Xsd", { xsd: XSD }), "<n>5</n>", "<n>five</n>"],
  [messageType("Schema", jsonSchema({ type: "array", maxItems: 1 })), [AWKWARD], [1, 2]],
])(
  "SND-2, SND-3: a $name body arrives as sent, also after a retry, and a bad one fails the send",
  async (type, good, bad) => {
    const seen: unknown[] = [];
    const worker = service(unique("worker"), {
      contracts: [contract(unique("Contract"), { initiator: [type] })],
      retry: QUICK_RETRY,
      on: {
        [type.name]({ body, key }, ctx) {
          seen.push({ body, key });
          if (ctx.attempt === 1) throw new Error("once");
        },
      },
    });
    const broker = await lab.connect();
    await broker.start([worker]);
    await expect(broker.post(worker, type, bad)).rejects.toMatchObject({ code: "invalid_body" });
    await broker.post(worker, type, good, { key: AWKWARD });
    await eventually(() => seen).toEqual(Array(2).fill({ body: good, key: AWKWARD }));
  },
);

test("bad input gets a typed error with a code and a next step", async () => {
  const target = await inbox();
  const caller = service(unique("caller"), { uses: [Steps] });
  const broker = lab.admin;
  await broker.deploy([caller]);
  const closed = await broker.beginDialog(caller, target, Steps);
  await closed.send(Step, { n: 0 });
  await closed.end();
  const open = await broker.beginDialog(caller, target, Steps);
  const cases = {
    unknown_service: () => broker.post(target.name.toUpperCase(), Step, { n: 0 }),
    unknown_message_type: () => broker.post(target, messageType("Unheard")),
    type_not_in_contract: () => broker.post(target, Done, { n: 0 }),
    wrong_side: () => open.send(Done, { n: 0 }),
    invalid_body: () => broker.post(target, Step, { n: "0" }),
    invalid_argument: () => broker.post(target, Step, { n: 0 }, { key: 7 }),
    dialog_closed: () => closed.send(Step, { n: 1 }),
    unknown_dialog: () => broker.dialog(crypto.randomUUID()).end(),
    unknown_queue: () => broker.receive("nowhere"),
    inside_transaction: () => broker.transaction(() => broker.request(target, Step, { n: 0 })),
    request_timeout: () => broker.request(target, Step, { n: 0 }, { timeout: 20 }),
  };
  for (const [code, act] of Object.entries(cases)) {
    const error = await act().catch((thrown) => thrown);
    expect(error).toBeInstanceOf(SodaError);
    expect(error).toMatchObject({ code, hint: expect.stringMatching(/\w{3}/) });
  }
});

test("a second transaction inside a first works on a server, and is refused at once embedded", async () => {
  const target = await inbox();
  const outcome = await lab.admin.transaction(() =>
    Promise.allSettled([
      lab.admin.post(target, Step, { n: 0 }),
      lab.admin.query("select"),
      lab.admin.transaction(() => {}),
    ]),
  );
  const expected =
    engine === "embedded" ? { reason: { code: "inside_transaction" } } : { status: "fulfilled" };
  expect(outcome).toMatchObject([expected, expected, expected]);
});

test("mistakes that only JavaScript allows are rejected with a code", async () => {
  const target = await inbox();
  const broker = lab.admin;
  const body = { n: 0 };
  await expect(broker.post(undefined, Step, body)).rejects.toMatchObject({ code: "unknown_service" });
  await expect(broker.postMany(target, Step, body)).rejects.toMatchObject({ code: "invalid_argument" });
  await expect(broker.postMany(target, Step, [null])).rejects.toMatchObject({ code: "invalid_argument" });
  await expect(broker.transaction((tx) => tx.request(target, Step, body))).rejects.toMatchObject({
    code: "inside_transaction",
  });
  await expect(broker.request(target, Step, body, { tx: undefined, timeout: 0 })).rejects.toMatchObject({
    code: "request_timeout",
  });
});

test("rows with further fields can be posted as they are", async () => {
  const target = await inbox();
  const { rows } = await lab.admin.query(`select 7 as id, 'a' as key, 'b' as keys, '{"n": 1}'::json as body`);
  await lab.admin.postMany(target, Step, rows);
  await lab.admin.postMany(target, Step, [{ seq: 1, qty: 2, ref: "r", body: { n: 2 } }]);
  expect(await lab.admin.peek(target.name)).toMatchObject([{ key: "a", body: { n: 1 } }, { body: { n: 2 } }]);
});

test("comments neither hide a COMMIT nor make one of another statement", async () => {
  const run = (sql: string) => lab.admin.transaction(async (tx) => (await tx.query(sql)).rows);
  expect(await run("/* a */ select case when true then 1 /* b */ end as n")).toEqual([{ n: 1 }]);
  expect(await run("/* a /* b */ commit */ select 1 as n")).toEqual([{ n: 1 }]);
  for (const start of ["-- a\r\n", "/* a /* b */ c */", "/*/ a */ ;\n"])
    await expect(run(`${start}commit`), start).rejects.toThrow("may not end the transaction");
  expect(await run(`${"/* a */\n".repeat(1000)}select 1 as n`)).toEqual([{ n: 1 }]);
});

test("no statement of a script ends the transaction, and text in quotes is no statement", async () => {
  const run = (sql: string) => lab.admin.transaction((tx) => tx.query(sql));
  for (const start of [
    "select ';commit', e'''\\';commit', date'2020-01-01', '\\' as \";commit\", 1 as a$$ -- ;commit '\n",
    "select $é$ $$;commit $é$ /* ;commit /* */ ;commit */",
    "do $$ begin perform 1; end $$",
    "create or replace function one() returns int begin atomic select case when true then 1 end; end",
    "create or replace procedure nothing() begin atomic end",
    "savepoint s; rollback to s",
  ]) {
    await run(`${start}; select 1`);
    for (const end of ["commit", "/* a */ END", "rollback; begin"])
      await expect(run(`${start}; ${end}`), start).rejects.toThrow("may not end the transaction");
  }
});
