import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { messageType } from "../../dist/index.js";
import { emptyDirectory, soda, start } from "../cli/soda.js";
import { eventually, unique } from "../support/lab.js";
import { data } from "./client.js";
import { startRabbitMq } from "./peers.js";
import { Note, upTo, usePort } from "./support.js";

const port = usePort();
const { lab } = port;
let rabbit: Awaited<ReturnType<typeof startRabbitMq>>;
beforeAll(async () => {
  rabbit = await startRabbitMq();
}, 180_000);
afterAll(() => rabbit?.stop());

const COUNT = 3000;
const KEYS = 50;
const queue = (name: string) => ({ address: `/queue/${name}`, durable: 2 });
const keyOf = (n: number) => `k${n % KEYS}`;
const byKey = (numbers: number[]) => upTo(KEYS).map((key) => numbers.filter((n) => n % KEYS === key));

async function fill(name: string, messages: object[]) {
  const client = await rabbit.connect();
  const { sendAll } = await client.sender(undefined, { target: queue(name) });
  expect(await sendAll(messages)).toEqual(messages.map(() => "accepted"));
  await client.close();
}

/**
 * RabbitMQ 3 answers before its record that a new queue is committed reaches the disk, and a kill in the next two
 * seconds takes the queue with all that it has accepted. Making one more queue flushes the records before it.
 */
async function makeLasting(...names: string[]) {
  for (const name of [...names, unique("flush")]) await fill(name, []);
}

async function setBridge(name: string, options: object) {
  await lab.admin.bridges.set(name, { address: rabbit.url, ...rabbit.login, ...options });
  onTestFinished(() => lab.admin.bridges.drop(name));
}

const stalls = async () =>
  (await lab.admin.status()).waiting.filter(({ reason }) => reason === "bridge_stalled");

test("RabbitMQ is killed midway, and nothing is lost in either direction", { timeout: 240_000 }, async () => {
  const [outbox, inbox] = [await port.service(), await port.service()];
  const count = async (desk) => (await desk.bodies()).length;
  await makeLasting("in", "out");
  await fill(
    "in",
    upTo(COUNT).map((n) => ({ durable: true, message_id: `m${n}`, group_id: keyOf(n), body: data(`${n}`) })),
  );
  await lab.rows(
    `select soda.post_many($1, array_agg('k' || n % ${KEYS}), 'Note', array_agg(n::text)) from generate_series(0, ${COUNT - 1}) n`,
    outbox.name,
  );
  // An open transaction keeps either direction from finishing before the kill.
  const holder = await lab.connect();
  const held = holder.transaction(async (tx) => {
    await tx.query("select soda.first_use($1, $2)", [inbox.name, `amqp bridge both "m${COUNT / 2}"`]);
    await tx.query("select soda.enter_key($1, 'k0')", [outbox.name]);
    await setBridge("both", {
      fromService: outbox.name,
      toAddress: "/queue/out",
      fromAddress: "/queue/in",
      toService: inbox.name,
    });
    await (await lab.connect()).start();
    await eventually(() => count(inbox)).toBeGreaterThan(0);
    await eventually(() => count(outbox)).toBeLessThan(COUNT - 200);
    await rabbit.kill();
    expect(await count(inbox)).toBeLessThan(COUNT);
    expect(await count(outbox)).toBeGreaterThan(0);
    throw new Error("let go");
  });
  await expect(held).rejects.toThrow("let go");
  await eventually(stalls).toMatchObject([
    { service: outbox.name, summary: expect.stringContaining("ECONNREFUSED") },
  ]);

  await rabbit.start();
  await eventually(() => count(outbox), 90_000).toBe(0);
  await eventually(() => count(inbox), 90_000).toBeGreaterThanOrEqual(COUNT);
  await eventually(stalls).toEqual([]);
  // Coming in, ids remove the repeats.
  expect(byKey((await inbox.bodies()).map(Number))).toEqual(byKey(upTo(COUNT)));

  // Going out there may be repeats, each with the id of its first.
  const client = await rabbit.connect();
  const { got } = await client.receiver(undefined, 0, {
    source: queue("out"),
    credit_window: 500,
    autoaccept: true,
  });
  const firsts = () => [...new Map(got.map((message) => [message.message_id, message])).values()];
  await eventually(() => firsts().length).toBe(COUNT);
  expect(byKey(firsts().map(({ text }) => Number(text)))).toEqual(byKey(upTo(COUNT)));
  expect(got[0]).toMatchObject({ subject: "Note", group_id: keyOf(Number(got[0].text)), durable: true });
  await client.close();
});

test("the bridge's host is killed midway, and another loses nothing in either direction", async () => {
  const [outbox, inbox] = [await port.service(), await port.service()];
  const numbers = upTo(1500);
  await lab.admin.postMany(
    outbox.definition,
    Note,
    numbers.map((n) => ({ key: keyOf(n), body: n })),
  );
  const directory = await emptyDirectory();
  await writeFile(join(directory, "password"), `${rabbit.login.password}\r\n`);
  const where = ["--url", lab.database.options.url];
  // Out and back in again through one queue.
  const definition = `bridge set loop ${rabbit.url} --username soda --password-file password
    --from-service ${outbox.name} --to-address /queue/loop --from-address /queue/loop --to-service ${inbox.name}`;
  expect(await soda([...definition.split(/\s+/), ...where], { cwd: directory })).toMatchObject({ code: 0 });
  onTestFinished(() => lab.admin.bridges.drop("loop"));
  const doomed = start(["serve", "--no-modules", "--amqp-port", "0", ...where]);
  await eventually(() => doomed.output.stdout).toMatch(/listening on amqp:\/\/127\.0\.0\.1:\d+/);
  await eventually(async () => (await inbox.bodies()).length).toBeGreaterThan(0);
  doomed.child.kill("SIGKILL");
  await doomed.finished;
  expect((await inbox.bodies()).length).toBeLessThan(numbers.length);

  await (await lab.connect()).start();
  await eventually(outbox.bodies).toEqual([]);
  await eventually(async () => byKey((await inbox.bodies()).map(Number))).toEqual(byKey(numbers));
});

test("a message that cannot be stored is kept, and its neighbours go on", async () => {
  const inbox = await port.service([messageType("Count", { type: "integer" })]);
  const large = `${" ".repeat(300_000)}4`;
  await fill(
    "mixed",
    ["1", '"two"', "3", large].map((text) => ({ subject: "a.routing.key", body: data(text) })),
  );
  await setBridge("mixed", { fromAddress: "/queue/mixed", toService: inbox.name, messageType: "Count" });
  await (await lab.connect()).start();
  await eventually(inbox.bodies).toEqual(["1", "3", large]);
  expect(
    await lab.rows(
      "select convert_from(message_body, 'UTF8') as body, reason, error from soda.discarded_messages",
    ),
  ).toEqual([
    {
      body: '"two"',
      reason: "invalid",
      error: expect.stringMatching(/^it came over bridge "mixed": .*integer/),
    },
  ]);
});

test("a wrong password shows in the status, and is not shown itself", async () => {
  const outbox = await port.service();
  await setBridge("locked", { password: "hunter2", fromService: outbox.name, toAddress: "/queue/locked" });
  const host = await lab.connect();
  await host.start();
  await outbox.post("k", 1);
  await eventually(stalls).toMatchObject([
    { count: 1, summary: expect.stringContaining("refused the user name and password") },
  ]);
  expect(
    JSON.stringify([await host.status(), await lab.rows("table soda.bridges"), host.logged]),
  ).not.toContain("hunter2");
  await host.bridges.alter("locked", { password: rabbit.login.password });
  await eventually(outbox.bodies).toEqual([]);
});
