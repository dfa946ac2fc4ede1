import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { external, PermanentError, service } from "../../dist/index.js";
import { range, Step, Steps, steps } from "../support/definitions.js";
import { useJournal } from "../support/journal.js";
import { eventually, unique, useLab } from "../support/lab.js";

const lab = useLab();
const journal = useJournal(lab);

async function inbox() {
  const target = service(unique("inbox"), { contracts: [Steps] });
  await lab.admin.deploy([target]);
  return target;
}

const numbersIn = async (source, timeout = 0) =>
  (await lab.admin.receive(source, { timeout })).map(({ body }) => body.n);

test("an idempotency key drops repeats, within a batch too, for its own service and only once committed", async () => {
  const [target, other] = [await inbox(), await inbox()];
  const once = (idempotencyKey?: string) => ({ key: "k", idempotencyKey });
  const undone = lab.admin.transaction(async (tx) => {
    await tx.post(target, Step, { n: -1 }, once("a"));
    throw new Error("undo");
  });
  await expect(undone).rejects.toThrow("undo");
  expect(
    (await Promise.all(range(5).map(() => lab.admin.post(target, Step, { n: 0 }, once("a"))))).filter(
      Boolean,
    ),
  ).toHaveLength(1);
  const batch = ["b", "a", undefined, "b", undefined, "c"].map((id, n) => ({
    ...once(id),
    body: { n: n + 1 },
  }));
  expect(await lab.admin.postMany(target, Step, batch)).toBe(4);
  expect(await lab.admin.postLater(target, Step, { n: 9 }, { ...once("c"), delay: 0 })).toBeUndefined();
  await lab.rows(`select soda.post($1, 'k', 'Step', '{"n": 9}') where soda.first_use($1, 'b')`, target.name);
  expect(await numbersIn(target)).toEqual([0, 1, 3, 5, 6]);
  expect(
    await lab.value("select count(*)::int from soda.messages where service_name = $1", target.name),
  ).toBe(0);
  expect(await lab.admin.post(other, Step, { n: 0 }, once("a"))).toBe(true);
});

test("a delayed post joins its key when it is due, in order of time, and can be cancelled until then", async () => {
  const target = await inbox();
  const later = (n: number, when) => lab.admin.postLater(target, Step, { n }, { key: "k", ...when });
  const [, due, cancelled] = [
    await later(3, { delay: 0 }),
    await later(2, { at: new Date(0) }),
    await later(9, { delay: 0 }),
  ];
  await later(9, { delay: "1h" });
  await lab.admin.post(target, Step, { n: 1 }, { key: "k" });
  expect(await lab.admin.cancelPost(cancelled)).toBe(true);
  expect((await lab.admin.status()).waiting).toContainEqual(
    expect.objectContaining({ reason: "timers_due", count: 2 }),
  );

  await (await lab.connect()).start([]);
  await eventually(() => lab.value("select count(*)::int from soda.delayed_posts")).toBe(1);
  expect(await numbersIn(target)).toEqual([1, 2, 3]);
  expect([await lab.admin.cancelPost(due), await lab.admin.cancelPost(cancelled)]).toEqual([false, false]);
  for (const [code, bad] of [
    ["invalid_argument", () => later(0, {})],
    ["invalid_argument", () => later(0, { at: new Date(Number.NaN) })],
    ["invalid_body", () => later("x", { delay: 1 })],
    ["unknown_service", () => lab.admin.postLater("nobody", Step, { n: 0 }, { delay: 1 })],
  ]) {
    await expect(bad()).rejects.toMatchObject({ code });
  }
});

test("a schedule fires once at each time, however many hosts run and declare it", async () => {
  const target = await inbox();
  for (const host of [await lab.connect(), await lab.connect(), await lab.connect()]) {
    await host.start([]);
    await host.schedule("tick", target, Step, { n: 0 }, { cron: "* * * * * *" });
  }
  const seconds =
    "select date_trunc('second', message_enqueue_time)::text as at from soda.messages where service_name = $1";
  await eventually(async () => (await lab.rows(seconds, target.name)).length).toBeGreaterThanOrEqual(3);
  await lab.admin.unschedule("tick");
  const times = (await lab.rows(seconds, target.name)).map(({ at }) => at);
  expect(new Set(times).size).toBe(times.length);
});

test("a bad pattern or time zone is refused, and one set from SQL shows in the status", async () => {
  const target = await inbox();
  for (const options of [
    { cron: "61 * * * *" },
    { cron: "0 0 30 2 *" },
    { cron: "0 9 * * *", timeZone: "Mars/Olympus" },
  ]) {
    await expect(lab.admin.schedule("bad", target, Step, { n: 0 }, options)).rejects.toMatchObject({
      code: "invalid_argument",
    });
  }
  await lab.rows(`select soda.set_schedule('bad', 'often', $1, null, 'Step', '{"n": 0}')`, target.name);
  await (await lab.connect()).start([]);
  await eventually(async () => (await lab.admin.status()).waiting.map(({ reason }) => reason)).toContain(
    "schedule_broken",
  );
});

test("SQL's delayed posts and schedules take json and jsonb, as its posts do", async () => {
  const { name } = await inbox();
  for (const type of ["json", "jsonb"]) {
    const body = `${type}_build_object('n', 1)`;
    await lab.rows(`select soda.post_later($1, null, 'Step', ${body}, now() + '1 day')`, name);
    await lab.rows(`select soda.set_schedule('${type}', '0 0 1 1 *', $1, null, 'Step', ${body})`, name);
  }
  const stored = ["delayed_posts", "schedules"].map(
    (view) =>
      `select convert_from(message_body, 'UTF8')::jsonb as body from soda.${view} where service_name = $1`,
  );
  expect(await lab.rows(stored.join(" union all "), name)).toEqual(Array(4).fill({ body: { n: 1 } }));
});

test.each(["on", "onBatch"])(
  "the archive holds exactly what was handled, and replays it in order: %s",
  async (style) => {
    const name = unique("worker");
    async function handle(message, ctx) {
      if (message.body.n === 3) throw new PermanentError("never");
      await journal.write(ctx, name, message);
    }
    const worker = service(name, {
      contracts: [Steps],
      archive: "1d",
      ...(style === "on"
        ? { on: { Step: handle } }
        : { onBatch: (messages, ctx) => Promise.all(messages.map((m) => handle(m, ctx))) }),
    });
    const broker = await lab.connect();
    await broker.deploy([worker]);
    await broker.postMany(
      worker,
      Step,
      steps(8, (n) => `k${n % 2}`),
    );
    await broker.start([worker]);
    await journal.parked(name);
    const archived =
      "select array_agg(convert_from(message_body, 'UTF8')::json->>'n' order by queuing_order) from soda.archived_messages where service_name = $1";
    await eventually(() => lab.value(archived, name)).toEqual(["0", "1", "2", "4", "6"]);

    expect(await broker.replay(worker, { until: new Date(0) })).toBe(0);
    expect(await broker.replay(worker, { key: "k0" })).toBe(4);
    await eventually(() => journal.read(name, "k0")).toEqual([0, 2, 4, 6, 0, 2, 4, 6]);
  },
);

test("a permanent error parks at once, and onParked runs in that transaction", async () => {
  const alerts = await inbox();
  const parked: unknown[] = [];
  const worker = service(unique("worker"), {
    contracts: [Steps],
    on: { Step: external({ run: () => Promise.reject(new PermanentError("no such card")) }) },
    async onParked(event, ctx) {
      parked.push(event);
      await ctx.post(alerts, Step, { n: Number(event.key) }, { key: "alerts" });
      if (event.key === "2") await ctx.query("select 1 / 0");
    },
  });
  const broker = await lab.connect();
  await broker.start([worker]);
  await broker.postMany(
    worker,
    Step,
    steps(2, (n) => String(n + 1)),
  );
  await eventually(() =>
    lab.value(
      "select count(*)::int from soda.held_groups where service_name = $1 and reason = 'parked'",
      worker.name,
    ),
  ).toBe(2);
  expect(parked).toHaveLength(2);
  expect(parked).toContainEqual(
    expect.objectContaining({ type: "Step", key: "1", attempts: 1, error: expect.any(PermanentError) }),
  );
  expect(await numbersIn(alerts)).toEqual([1]);
  expect(broker.logged.map(({ message }) => message)).toContainEqual(
    expect.stringMatching(/onParked.*division by zero/),
  );
});

test.each(["on", "onBatch"])("a rate limit holds across processes: %s", async (style) => {
  let handled = 0;
  const worker = service(unique("worker"), {
    contracts: [Steps],
    rateLimit: { messages: 7, per: "1h" },
    ...(style === "on"
      ? { on: { Step: () => handled++ } }
      : { onBatch: (messages) => (handled += messages.length) }),
  });
  for (const host of [await lab.connect(), await lab.connect()]) await host.start([worker]);
  await lab.admin.postMany(worker, Step, steps(30, String));
  await eventually(() => handled).toBe(7);
  await sleep(400);
  expect(handled).toBe(7);
  await lab.rows("select soda.set_rate_limit($1, 9, '1 hour')", worker.name);
  await eventually(() => handled).toBe(9);
  await lab.rows("select soda.set_rate_limit($1, null)", worker.name);
  await eventually(() => handled).toBe(30);
});

test("replay includes what was archived before the service moved to another queue", async () => {
  const name = unique("mover");
  for (const n of range(2)) {
    const mover = service(name, { contracts: [Steps], queue: `${name} ${n}`, archive: "1d" });
    await lab.admin.deploy([mover]);
    await lab.admin.post(mover, Step, { n }, { key: "k" });
    await lab.admin.receive(mover);
  }
  expect(await lab.admin.replay(name)).toBe(2);
  await expect(lab.admin.replay(await inbox())).rejects.toThrow("has no archive to replay");
  expect(await numbersIn(service(name, { contracts: [Steps] }), 10_000)).toEqual([0, 1]);
});
