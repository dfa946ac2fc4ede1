import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { contract, messageType, service } from "../../dist/index.js";
import { Done, range, Step, Steps, steps } from "../support/definitions.js";
import { useJournal } from "../support/journal.js";
import { eventually, unique, useLab } from "../support/lab.js";

const lab = useLab();
const journal = useJournal(lab);

test("RCV-8: a manual receive is undone when its work fails", async () => {
  const inbox = service(unique("inbox"), { contracts: [Steps] });
  await lab.admin.deploy([inbox]);
  await lab.admin.postMany(inbox, Step, steps(3));
  await expect(lab.admin.receive(inbox, {}, () => Promise.reject(new Error("no")))).rejects.toThrow("no");
  await lab.admin.receive(inbox, { top: 2 }, (messages, tx) =>
    Promise.all(messages.map((m) => journal.write(tx, inbox.name, m))),
  );
  expect(await journal.read(inbox.name)).toEqual([0, 1]);
  const [raw] = await lab.admin.transaction((tx) => tx.receive(inbox.name));
  expect(raw).toMatchObject({
    type: "Step",
    key: "k",
    body: Buffer.from('{"n":2}'),
    dialog: undefined,
    enqueuedAt: expect.any(Date),
  });
});

test("RCV-7: a waiting receive holds no connection, and gets what is sent meanwhile, even from SQL", async () => {
  const inbox = service(unique("inbox"), { contracts: [Steps] });
  const broker = await lab.connect({ connections: 1 });
  await broker.deploy([inbox]);
  expect(await broker.receive(inbox, { timeout: 30 })).toEqual([]);
  const waiting = broker.receive(inbox, { timeout: "30s" });
  await sleep(50);
  await broker.query(`select soda.post($1, 'k', 'Step', '{"n": 1}')`, [inbox.name]);
  expect(await waiting).toMatchObject([{ body: { n: 1 } }]);

  const interrupted = broker.receive(inbox, { timeout: "1h" }).catch((error) => error.code);
  await sleep(50);
  await broker.close();
  expect(await interrupted).toBe("broker_closed");
});

test("a body that cannot be decoded is not lost, even if the caller swallows the error", async () => {
  const Loose = messageType("Loose", "json");
  const inbox = service(unique("inbox"), { contracts: [contract("Loose", { initiator: [Loose] })] });
  await lab.admin.deploy([inbox]);
  await lab.rows("select soda.post($1, 'k', 'Loose', '9007199254740993')", inbox.name);
  await expect(lab.admin.receive(inbox)).rejects.toMatchObject({ code: "invalid_body" });
  await expect(lab.admin.transaction((tx) => tx.receive(inbox).catch(() => {}))).rejects.toMatchObject({
    code: "transaction_aborted",
  });
  expect(await lab.admin.receive(inbox.name)).toHaveLength(1);
});

test("a request that timed out still takes effect, and its dialog is cleared away", async () => {
  const name = unique("worker");
  const worker = service(name, {
    contracts: [Steps],
    on: {
      async Step(message, ctx) {
        await journal.write(ctx, name, message);
        await ctx.reply(Done, message.body);
      },
    },
  });
  const broker = await lab.connect();
  await broker.deploy([worker]);
  await expect(broker.request(worker, Step, { n: 1 }, { timeout: 10 })).rejects.toMatchObject({
    code: "request_timeout",
  });
  await broker.start([worker]);
  await eventually(() => lab.rows("select * from soda.conversation_groups")).toEqual([]);
  expect(await journal.read(name)).toEqual([1]);
  expect(broker.logged).toEqual([]);
});

test("a request gets a reply that is followed by an end, and says so when there is only the end", async () => {
  const worker = service(unique("worker"), {
    contracts: [Steps],
    on: {
      async Step({ body }, ctx) {
        if (body.n > 0) await ctx.reply(Done, body);
        await ctx.end();
      },
    },
  });
  const broker = await lab.connect();
  await broker.start([worker]);
  const replies = await Promise.all(
    range(200).map((n) => broker.request(worker, Step, { n }).catch((error) => error.code)),
  );
  expect(replies).toEqual(range(200).map((n) => (n === 0 ? "no_reply" : { n })));
  expect(await lab.rows("select * from soda.conversation_endpoints")).toEqual([]);
});
