import { expect, test } from "vitest";
import { z } from "zod";
import { contract, messageType, RequestError, service, stateQuery } from "../../dist/index.js";
import { Done, QUICK_RETRY, range, Step, Steps, steps } from "../support/definitions.js";
import { useJournal } from "../support/journal.js";
import { eventually, unique, useLab } from "../support/lab.js";

const lab = useLab();
const journal = useJournal(lab);

const Place = messageType("Place", z.object({ n: z.number() }));
const Outcome = messageType("Outcome", z.string());
const Ordering = contract("Ordering", { initiator: [Place], target: [Outcome] });

const leftOf = (name: string) =>
  lab.rows("select state from soda.conversation_groups where service_name = $1", name);

/** Answers every step but 0, which it ignores, and fails the dialog on a negative one. */
function supplier() {
  return service(unique("supplier"), {
    contracts: [Steps],
    on: {
      async Step({ body }, ctx) {
        if (body.n < 0) await ctx.end({ error: { code: 7, description: "a < b & c\r" } });
        else if (body.n > 0) await ctx.reply(Done, body);
      },
    },
  });
}

function orders(suppliers, more = {}) {
  return service(unique("orders"), {
    contracts: [Ordering],
    uses: [Steps],
    state: z.object({ answers: z.number() }),
    on: {
      async Place({ body }, ctx) {
        for (const [i, to] of suppliers.entries()) {
          await (await ctx.beginDialog(to, Steps, { as: `s${i}` })).send(Step, body);
        }
        await ctx.setState({ answers: 0 });
        await ctx.setTimer("deadline", body.n === 0 ? 50 : "1h");
      },
      async Done(_, ctx) {
        await ctx.end();
        await ctx.setState({ answers: ctx.state.answers + 1 });
        if (ctx.state.answers < suppliers.length) return;
        await ctx.clearTimer("deadline");
        await ctx.dialog(Ordering).send(Outcome, "confirmed");
      },
      async timer(name, ctx) {
        for (const i of suppliers.keys()) await ctx.dialog(`s${i}`).end();
        await ctx.dialog(Ordering).send(Outcome, `${name} after ${ctx.state.answers} answers`);
      },
      ...more,
    },
  });
}

test("an order gathers answers from two dialogs in one group, or gives up at its timer, and leaves no rows", async () => {
  const suppliers = [supplier(), supplier()];
  const shop = orders(suppliers);
  const broker = await lab.connect();
  await broker.start([shop, ...suppliers]);
  const outcomes = await Promise.all(range(40).map((n) => broker.request(shop, Place, { n: n % 4 })));
  expect(outcomes).toEqual(range(40).map((n) => (n % 4 ? "confirmed" : "deadline after 0 answers")));
  await eventually(() => lab.rows("select * from soda.conversation_groups")).toEqual([]);
  expect(await lab.rows("select * from soda.conversation_endpoints")).toEqual([]);
  expect(broker.logged).toEqual([]);
});

test("an Error with no handler parks the group, and discarding it ends the dialog", async () => {
  const refusing = supplier();
  const shop = orders([refusing]);
  const broker = await lab.connect();
  await broker.start([shop, refusing]);
  await broker.post(shop, Place, { n: -1 }, { key: "order 1" });
  const parked = await journal.parked(shop.name);
  expect(parked).toMatchObject({ message_key: "order 1", error: expect.stringContaining("error 7") });
  await lab.rows("select soda.discard($1)", parked.conversation_group_id);
  expect(
    await lab.rows("select * from soda.conversation_endpoints where far_service = $1", refusing.name),
  ).toEqual([]);
});

test("an error handler gets the code and the description as sent", async () => {
  const refusing = supplier();
  const shop = orders([refusing], {
    async error(message, ctx) {
      await ctx.end();
      await ctx.clearTimer("deadline");
      await ctx.dialog(Ordering).end({ error: message.body });
    },
  });
  const broker = await lab.connect();
  await broker.start([shop, refusing]);
  const failure = await broker.request(shop, Place, { n: -1 }).catch((error) => error);
  expect(failure).toBeInstanceOf(RequestError);
  expect(failure).toMatchObject({ code: "dialog_error", error: { code: 7, description: "a < b & c\r" } });
  await eventually(() => leftOf(shop.name)).toEqual([]);
});

test("a key's state lasts from post to post, rolls back with a failure, and goes when it is cleared", async () => {
  const seen: unknown[] = [];
  const counter = service(unique("counter"), {
    contracts: [Steps],
    state: z.object({ sum: z.number() }),
    retry: QUICK_RETRY,
    on: {
      async Step({ body }, ctx) {
        seen.push(ctx.state?.sum);
        await ctx.setState(body.n === 0 ? undefined : { sum: (ctx.state?.sum ?? 0) + body.n });
        if (body.n === 2 && ctx.attempt === 1) throw new Error("once");
      },
    },
  });
  const broker = await lab.connect();
  await broker.start([counter]);
  await broker.postMany(
    counter,
    Step,
    [1, 2, 3].map((n) => ({ key: "k", body: { n } })),
  );
  await eventually(() => leftOf(counter.name)).toEqual([{ state: { sum: 6 } }]);
  await broker.post(counter, Step, { n: 0 }, { key: "k" });
  await eventually(() => leftOf(counter.name)).toEqual([]);
  expect(seen).toEqual([undefined, 1, 1, 3, 6]);
});

test("a state query's rows arrive with the messages, and are fresh for each of them", async () => {
  await lab.rows(
    "create table account (id text primary key, balance int); insert into account values ('a', 100), ('', 7)",
  );
  const seen: unknown[] = [];
  const ledger = service(unique("ledger"), {
    contracts: [Steps],
    state: stateQuery("select balance from account where id = soda.current_key()"),
    on: {
      async Step({ body, key }, ctx) {
        seen.push(ctx.state);
        await ctx.query("update account set balance = balance + $1 where id = $2", [body.n, key]);
      },
    },
  });
  const broker = await lab.connect();
  await broker.deploy([ledger]);
  await broker.postMany(
    ledger,
    Step,
    steps(5, (n) => ["a", "a", "a", "", undefined][n]),
  );
  await broker.start([ledger], { readers: 1 });
  await eventually(() => seen).toEqual([
    [{ balance: 100 }],
    [{ balance: 100 }],
    [{ balance: 101 }],
    [{ balance: 7 }],
    [],
  ]);
});

test("a broken state query parks the group with its error", async () => {
  const ledger = service(unique("ledger"), {
    contracts: [Steps],
    retry: QUICK_RETRY,
    state: stateQuery("select * from nowhere"),
    on: { Step() {} },
  });
  const broker = await lab.connect();
  await broker.start([ledger]);
  await broker.post(ledger, Step, { n: 0 });
  expect((await journal.parked(ledger.name)).error).toContain("nowhere");
});

test("a timer that has fired is still withdrawn by the message ahead of it", async () => {
  const fired: string[] = [];
  const worker = service(unique("worker"), {
    contracts: [Steps],
    on: { Step: (_, ctx) => ctx.clearTimer("a"), timer: (name) => fired.push(name) },
  });
  await lab.admin.deploy([worker]);
  await lab.admin.post(worker, Step, { n: 0 }, { key: "k" });
  for (const name of ["a", "b"]) {
    await lab.rows(
      "select soda.set_group_timer($1, soda.group_of_key($1, 'k'), $2, '0', 'k')",
      worker.name,
      name,
    );
  }
  await lab.rows("select soda.fire_timers()");
  await (await lab.connect()).start([worker]);
  await journal.drained(worker.name);
  expect(fired).toEqual(["b"]);
  expect(await leftOf(worker.name)).toEqual([]);
});

test("END-1: a handler that ends its dialog gets none of the messages behind", async () => {
  const name = unique("worker");
  const worker = service(name, {
    contracts: [Steps],
    on: {
      async Step(message, ctx) {
        await journal.write(ctx, name, message);
        if (message.sequence === 1) await ctx.end();
      },
    },
  });
  const caller = service(unique("caller"), { uses: [Steps] });
  const broker = await lab.connect();
  await broker.deploy([worker, caller]);
  await (await broker.beginDialog(caller, worker, Steps)).sendMany(
    Step,
    range(4).map((n) => ({ n })),
  );
  await broker.start([worker]);
  expect(await broker.receive(caller, { timeout: "30s" })).toMatchObject([{ type: "end" }]);
  expect(await journal.read(name)).toEqual([0, 1]);
});

test("GRP-5: the messages behind a move are handled in the new group", async () => {
  const groups: string[] = [];
  const worker = service(unique("worker"), {
    contracts: [Steps],
    state: z.string(),
    on: {
      async Step(message, ctx) {
        groups.push(ctx.state ?? "new");
        if (!message.dialog) await ctx.setState("home");
        else if (message.sequence === 0) await message.dialog.moveTo(home);
      },
    },
  });
  const caller = service(unique("caller"), { uses: [Steps] });
  const broker = await lab.connect();
  await broker.start([worker, caller]);
  const home = await lab.value("select soda.group_of_key($1, 'k')", worker.name);
  await broker.post(worker, Step, { n: 0 }, { key: "k" });
  await journal.drained(worker.name);
  await (await broker.beginDialog(caller, worker, Steps)).sendMany(
    Step,
    range(3).map((n) => ({ n })),
  );
  await eventually(() => groups).toEqual(["new", "new", "home", "home"]);
});

test("TMR-1, TMR-2: a dialog's timer and its lifetime reach their handlers", async () => {
  const seen: unknown[] = [];
  const caller = service(unique("caller"), {
    uses: [Steps],
    on: {
      Done() {},
      dialogTimer: (message) => seen.push(message.type),
      async error(message, ctx) {
        seen.push(message.body.code);
        await ctx.end();
      },
    },
  });
  const broker = await lab.connect();
  await broker.start([caller]);
  await (await broker.beginDialog(caller, "nobody", Steps)).setTimer(10);
  await eventually(() => seen).toEqual(["dialogTimer"]);
  await broker.beginDialog(caller, "nobody", Steps, { lifetime: 50 });
  await eventually(() => seen).toEqual(["dialogTimer", -8489]);
});
