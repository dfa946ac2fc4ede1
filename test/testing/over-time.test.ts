import { expect, test } from "vitest";
import { contract, messageType, RetryAfter, service } from "../../dist/index.js";
import { range, Step, Steps, steps } from "../support/definitions.js";
import { unique } from "../support/lab.js";

import { useTestBroker } from "./shared-broker.js";

const kit = useTestBroker();
const count = async (relation: string) => (await kit().query(`select from ${relation}`)).rowCount;

/** A service that notes the database's time at each message. */
async function clocked(more = {}, handle: (message, ctx) => unknown = () => {}) {
  const times: Date[] = [];
  const worker = service(unique("worker"), {
    contracts: [Steps],
    on: {
      async Step(message, ctx) {
        times.push((await ctx.query("select clock_timestamp() as now")).rows[0].now);
        await handle(message, ctx);
      },
    },
    ...more,
  });
  await kit().start([worker]);
  const hours = () => times.map((time) => Math.round((+time - +times[0]) / 3_600_000));
  return { worker, times, hours };
}

test("a schedule keeps its local time across a change of the clocks", async () => {
  const { worker, times } = await clocked();
  const year = kit().now().getUTCFullYear() + 1;
  await kit().advance(Date.UTC(year, 2, 23) - +kit().now());
  await kit().schedule("morning", worker, Step, { n: 0 }, { cron: "30 9 * * *", timeZone: "Europe/Paris" });
  await kit().advance("10d");
  await kit().unschedule("morning");
  await kit().advance("2d");
  const local = times.map((time) =>
    time.toLocaleTimeString("en-GB", { timeZone: "Europe/Paris", timeStyle: "short" }),
  );
  expect(local).toEqual(Array(10).fill("09:30"));
  expect([times[0].getUTCHours(), times[9].getUTCHours()]).toEqual([8, 7]);
});

test("a service's retry policy doubles its delay up to its maximum, then parks", async () => {
  const { worker, hours } = await clocked({ retry: { attempts: 5, delay: "1h", maxDelay: "3h" } }, () => {
    throw new Error("down");
  });
  await kit().post(worker, Step, { n: 0 });
  await kit().advance("2d");
  const gaps = hours()
    .slice(1)
    .map((hour, i) => hour - hours()[i]);
  expect(gaps).toEqual([1, expect.toBeOneOf([2, 3]), 3, 3]);
  expect(await kit().discard({ service: worker.name })).toHaveLength(1);
});

test("RetryAfter waits as long as it says, keeps the message's place, and uses up no attempt", async () => {
  const seen: number[][] = [];
  const { worker, hours } = await clocked({ retry: { attempts: 1 } }, ({ body }, ctx) => {
    seen.push([body.n, ctx.attempt]);
    if (seen.length <= 2) throw new RetryAfter("5h");
  });
  await kit().postMany(worker, Step, steps(2));
  await kit().advance("1d");
  expect(seen).toEqual([
    [0, 1],
    [0, 1],
    [0, 1],
    [1, 1],
  ]);
  expect(hours()).toEqual([0, 5, 10, 10]);
});

test("a rate limit lets through no more than its number in any period", async () => {
  const { worker, hours } = await clocked({ rateLimit: { messages: 3, per: "1h" } });
  await kit().postMany(
    worker,
    Step,
    steps(8, (n) => `k${n % 2}`),
  );
  await kit().runUntilIdle();
  expect((await kit().status()).waiting).toContainEqual(
    expect.objectContaining({ reason: "rate_limited", count: 5 }),
  );
  await kit().advance("3h");
  expect(hours()).toEqual([0, 0, 0, 1, 1, 1, 2, 2]);
});

test("an idempotency key is remembered for seven days, and then leaves no row", async () => {
  const { worker } = await clocked();
  const post = () => kit().post(worker, Step, { n: 0 }, { idempotencyKey: "once" });
  expect(await post()).toBe(true);
  await kit().advance("167h");
  expect(await post()).toBe(false);
  await kit().advance("2h");
  expect(await count("soda.idempotency_key")).toBe(0);
  expect(await post()).toBe(true);
});

test("the archive drops a message at the end of its retention period", async () => {
  const { worker } = await clocked({ archive: "30d" });
  await kit().post(worker, Step, { n: 0 });
  await kit().advance("29d");
  expect(await count("soda.archived_messages")).toBe(1);
  await kit().advance("2d");
  expect(await count("soda.archived_messages")).toBe(0);
});

test("a large body stays while anything holds its ticket, and goes afterwards", async () => {
  const File = messageType("File", "stream");
  const inbox = service("files", { contracts: [contract("Files", { initiator: [File] })] });
  await kit().deploy([inbox]);
  await kit().postLater(inbox, File, Buffer.alloc(3 << 20), { delay: "1h" });
  await kit().query("select soda.append_body(null, 'never sent')");
  for (const _ of range(4)) await kit().advance("1h");
  expect(await count("soda.body_chunk")).toBe(3);
  await kit().receive(inbox);
  for (const _ of range(4)) await kit().advance("1h");
  expect([await count("soda.body_chunk"), await count("soda.large_body")]).toEqual([0, 0]);
});
