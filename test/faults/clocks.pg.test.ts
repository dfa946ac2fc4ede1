import { expect, onTestFinished, test, vi } from "vitest";
import { service } from "../../dist/index.js";
import { Step, Steps } from "../support/definitions.js";
import { eventually, unique, useLab } from "../support/lab.js";

const lab = useLab();

const YEAR_MS = 365 * 24 * 3600 * 1000;

const CLOCKS = {
  "a year ahead": () => YEAR_MS,
  "a year behind": () => -YEAR_MS,
  "jumping back and forth": (reading: number) => (reading % 2 ? YEAR_MS : -YEAR_MS),
};

test.each(Object.entries(CLOCKS))(
  "timers and back-off go by the database's clock, with the worker's %s",
  async (_, offset) => {
    const now = Date.now();
    let readings = 0;
    vi.useFakeTimers({ toFake: ["Date"], now: now + offset(0) });
    const jumping = setInterval(() => vi.setSystemTime(now + offset(++readings)), 10);
    onTestFinished(() => {
      clearInterval(jumping);
      vi.useRealTimers();
    });

    const at = new Map<string, number>();
    const note = async (event: string, ctx) =>
      at.set(
        event,
        (await ctx.query("select date_part('epoch', clock_timestamp()) * 1000 as ms")).rows[0].ms,
      );
    const timed = service(unique("timed"), {
      contracts: [Steps],
      retry: { delay: 300 },
      on: {
        async Step(_, ctx) {
          await note(`attempt ${ctx.attempt}`, ctx);
          if (ctx.attempt === 1) throw new Error("not yet");
          await ctx.setTimer("distant", "1h");
          await ctx.setTimer("near", 300);
        },
        timer: note,
      },
    });
    const patient = service(unique("patient"), {
      contracts: [Steps],
      retry: { delay: "1h" },
      on: {
        Step: (_, ctx) => note(`patient ${ctx.attempt}`, ctx).then(() => Promise.reject(new Error("no"))),
      },
    });
    const broker = await lab.connect();
    await broker.start([timed, patient]);
    await broker.post(patient, Step, { n: 0 });
    await eventually(() => at.size).toBe(1);
    await broker.post(timed, Step, { n: 0 }, { key: "k" });

    await eventually(() => [...at.keys()]).toEqual(["patient 1", "attempt 1", "attempt 2", "near"]);
    // Never early, by the database's clock. How late depends on the machine.
    expect(at.get("attempt 2") - at.get("attempt 1")).toBeGreaterThanOrEqual(300);
    expect(at.get("near") - at.get("attempt 2")).toBeGreaterThanOrEqual(300);
    const held =
      "select until - held_at between '59 min' and '61 min' from soda.held_groups where service_name = $1";
    expect(await lab.value(held, patient.name)).toBe(true);
  },
);
