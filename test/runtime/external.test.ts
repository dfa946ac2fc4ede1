import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { z } from "zod";
import { contract, external, messageType, service } from "../../dist/index.js";
import { QUICK_RETRY, Step, Steps, steps } from "../support/definitions.js";
import { useJournal } from "../support/journal.js";
import { eventually, gate, unique, useLab } from "../support/lab.js";

const lab = useLab();
const journal = useJournal(lab);

test("run holds no transaction, keeps its place in the group, and commit gets its result", async () => {
  const name = unique("mailer");
  const running = gate();
  const finish = gate();
  const Plain = messageType("Plain", z.object({ n: z.number() }));
  const mailer = service(name, {
    contracts: [contract("Mail", { initiator: [Step, Plain] })],
    on: {
      Step: external({
        async run(message) {
          running.open();
          await finish.opened;
          return message.body.n * 10;
        },
        commit: (result, ctx) => ctx.query(journal.sql, [name, ctx.key, result]),
      }),
      Plain: (message, ctx) => journal.write(ctx, name, message),
    },
  });
  const broker = await lab.connect({ readerConnections: 1 });
  await broker.deploy([mailer]);
  await broker.transaction(async (tx) => {
    await tx.post(mailer, Plain, { n: 1 }, { key: "a" });
    await tx.post(mailer, Step, { n: 2 }, { key: "a" });
    await tx.post(mailer, Plain, { n: 3 }, { key: "a" });
  });
  await broker.start([mailer]);
  await running.opened;

  // The only reader connection is free for another group.
  await broker.post(mailer, Plain, { n: 4 }, { key: "b" });
  await eventually(() => journal.read(name)).toEqual([1, 4]);
  expect(await lab.rows("select reason from soda.held_groups where service_name = $1", name)).toEqual([
    { reason: "running" },
  ]);
  finish.open();
  await eventually(() => journal.read(name, "a")).toEqual([1, 20, 3]);
});

test.each(["run", "commit"])(
  "a failure in %s runs it again with the same message id, then parks",
  async (step) => {
    const runs: [string, number][] = [];
    const mailer = service(unique("mailer"), {
      contracts: [Steps],
      retry: QUICK_RETRY,
      on: {
        Step: external({
          run(message, { attempt }) {
            runs.push([message.id, attempt]);
            if (step === "run") throw new Error("no answer");
          },
          commit: (_, ctx) => ctx.query("select 'no answer'::int"),
        }),
      },
    });
    const broker = await lab.connect();
    await broker.start([mailer]);
    await broker.postMany(mailer, Step, steps(2));
    const parked = await journal.parked(mailer.name);
    expect(parked.error).toContain("no answer");
    expect(runs).toEqual([1, 2, 3].map((attempt) => [parked.queuing_order, attempt]));
  },
);

test("ACT-3: external runs overlap, up to the queue's maximum across processes", async () => {
  let running = 0;
  let most = 0;
  const release = gate();
  const mailer = service(unique("mailer"), {
    contracts: [Steps],
    maxReaders: 3,
    on: {
      Step: external({
        async run() {
          most = Math.max(most, ++running);
          await release.opened;
          await sleep(5);
          running--;
        },
      }),
    },
  });
  for (const broker of [await lab.connect(), await lab.connect()]) await broker.start([mailer]);
  await lab.admin.postMany(mailer, Step, steps(30, String));
  await eventually(() => running).toBe(3);
  await sleep(300);
  release.open();
  await journal.drained(mailer.name);
  expect(most).toBe(3);
});

test("a run outlasts its lease without being started twice", async () => {
  let runs = 0;
  const finish = gate();
  const mailer = service(unique("mailer"), {
    contracts: [Steps],
    on: { Step: external({ run: () => (runs++ === 0 ? finish.opened : undefined) }) },
  });
  const broker = await lab.connect();
  await broker.start([mailer]);
  await broker.post(mailer, Step, { n: 0 });
  await eventually(() => runs).toBe(1);
  const renewed = "select until > held_at + interval '11 s' from soda.held_groups where service_name = $1";
  await eventually(() => lab.value(renewed, mailer.name)).toBe(true);
  finish.open();
  await journal.drained(mailer.name);
  expect(runs).toBe(1);
});

test("close aborts a run at its deadline, and the message is free at once and uncounted", async () => {
  const running = gate<AbortSignal>();
  const mailer = service(unique("mailer"), {
    contracts: [Steps],
    on: { Step: external({ run: (_, { signal }) => new Promise(() => running.open(signal)) }) },
  });
  const broker = await lab.connect();
  await broker.start([mailer]);
  await broker.post(mailer, Step, { n: 0 });
  const signal = await running.opened;
  await broker.close({ timeout: 10 });
  expect(signal.aborted).toBe(true);
  // The pause of a few milliseconds may be over already.
  expect(
    await lab.rows("select hold_reason, attempts from soda.messages where service_name = $1", mailer.name),
  ).toEqual([{ hold_reason: expect.toBeOneOf(["retrying", null]), attempts: 0 }]);
});
