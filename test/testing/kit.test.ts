import { expect, test } from "vitest";
import { PermanentError, service } from "../../dist/index.js";
import { range, Step, Steps } from "../support/definitions.js";

import { useTestBroker } from "./shared-broker.js";

const kit = useTestBroker();

test("runUntilIdle follows a chain of handlers to its end, and only committed sends are recorded", async () => {
  const relay = service("relay", {
    contracts: [Steps],
    on: {
      async Step({ body }, ctx) {
        await ctx.post("relay", Step, { n: body.n + 1 }, { key: `k${body.n}` });
        if (body.n === 30) throw new PermanentError("far enough");
      },
    },
  });
  await kit().start([relay]);
  await kit().post(relay, Step, { n: 0 });
  await kit().runUntilIdle();
  expect((await kit().sent(Step, { to: relay })).map(({ body }) => body.n)).toEqual(range(31));
  await kit().expectSent(Step, { n: 3 }, { key: "k2" });
  await expect(kit().expectSent(Step, { n: 31 })).rejects.toThrow(/no "Step" was sent[\s\S]*far enough/);
  await expect(kit().expectNotSent(Step)).rejects.toThrow('"Step" was sent');

  await kit().clearSent();
  await kit().retry({ all: true });
  await kit().expectNotSent(Step);
});

test("what is sent to a service that does not exist is recorded too", async () => {
  const caller = service("caller", { uses: [Steps] });
  await kit().deploy([caller]);
  await (await kit().beginDialog(caller, "elsewhere", Steps)).send(Step, { n: 7 });
  await kit().expectSent(Step, { n: 7 }, { to: "elsewhere" });
});

test("advance stops at each timer, and SQL sees the time it stopped at", async () => {
  const days: number[] = [];
  const start = kit().now();
  const reminder = service("reminder", {
    contracts: [Steps],
    on: {
      Step: (_, ctx) => ctx.setTimer("again", "7d"),
      async timer(name, ctx) {
        days.push(Math.round(((await ctx.query("select now()")).rows[0].now - +start) / 86_400_000));
        if (days.length < 4) await ctx.setTimer(name, "7d");
      },
    },
  });
  await kit().start([reminder]);
  await kit().post(reminder, Step, { n: 0 }, { key: "k" });
  await kit().advance("6d");
  expect(days).toEqual([]);
  await kit().advance("30d");
  expect(days).toEqual([7, 14, 21, 28]);
});
