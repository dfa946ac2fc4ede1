import { setTimeout as sleep } from "node:timers/promises";
import type { Broker } from "../../index.js";
import { CommandError } from "../failure.js";
import { KEYS, type Rig } from "./rig.js";

/** It divides the keys, so that each key has one caller and so one order. */
const CALLERS = 10;
const POSTS_PER_CALL = 1_000;
const MESSAGES_PER_REQUEST = 10;
const STALLED_MS = 30_000;

export interface Run {
  readonly broker: Broker;
  readonly rig: Rig;
  readonly messages: number;
  readonly stop: AbortSignal;
}

export interface Measurement {
  readonly name: string;
  readonly how: string;
  /** Returns how many it did, and how long each took if each had a call to itself. */
  run(run: Run): Promise<{ count: number; latenciesMs?: Float64Array }>;
}

/** In this order: the posts are what the handlers then take. */
export const MEASUREMENTS: readonly Measurement[] = [
  {
    name: "post",
    how: `one at a time, by ${CALLERS} callers`,
    run: ({ broker, rig, messages, stop }) =>
      timeCalls(messages, stop, (n) => broker.post(rig.on, rig.Count, { n }, { key: keyOf(n) })),
  },
  {
    name: "postMany",
    how: `${POSTS_PER_CALL} to a call, by one caller`,
    async run({ broker, rig, messages, stop }) {
      for (let first = 0; first < messages; first += POSTS_PER_CALL) {
        stop.throwIfAborted();
        const numbers = Array.from(
          { length: Math.min(POSTS_PER_CALL, messages - first) },
          (_, i) => first + i,
        );
        await broker.postMany(
          rig.onBatch,
          rig.Count,
          numbers.map((n) => ({ key: keyOf(n), body: { n } })),
        );
      }
      return { count: messages };
    },
  },
  { name: "on", how: `an UPDATE each, over ${KEYS} keys`, run: (run) => drain(run, "on") },
  { name: "onBatch", how: `an UPDATE each, over ${KEYS} keys`, run: (run) => drain(run, "onBatch") },
  {
    name: "request",
    how: `a whole dialog each, by ${CALLERS} callers`,
    async run({ broker, rig, messages, stop }) {
      await broker.start([rig.echo]);
      return timeCalls(Math.ceil(messages / MESSAGES_PER_REQUEST), stop, async (n) => {
        const reply = await broker.request(rig.echo, rig.Count, { n });
        if (reply.n !== n) throw wrong(`request ${n} got the reply to request ${reply.n}`);
      });
    },
  },
];

/** Every message must have taken effect once, in the order of its key. */
export async function checkTallies(broker: Broker, rig: Rig, messages: number): Promise<void> {
  for (const handler of ["on", "onBatch"] as const) {
    const { handled, faults } = await rig.tally(broker, handler);
    if (handled === messages && faults === 0) continue;
    throw wrong(
      `${handler} handled ${handled} of ${messages} messages, ${faults} of them twice or out of order`,
    );
  }
}

function keyOf(n: number): string {
  return String(n % KEYS);
}

async function timeCalls(count: number, stop: AbortSignal, call: (n: number) => Promise<unknown>) {
  const latenciesMs = new Float64Array(count);
  const caller = async (first: number) => {
    for (let n = first; n < count; n += CALLERS) {
      stop.throwIfAborted();
      const started = performance.now();
      await call(n);
      latenciesMs[n] = performance.now() - started;
    }
  };
  await Promise.all(Array.from({ length: CALLERS }, (_, first) => caller(first)));
  return { count, latenciesMs };
}

async function drain({ broker, rig, messages, stop }: Run, handler: "on" | "onBatch") {
  await broker.start([rig[handler]]);
  let last = { handled: 0, at: performance.now() };
  while (last.handled < messages) {
    stop.throwIfAborted();
    await sleep(10);
    const { handled } = await rig.tally(broker, handler);
    if (handled > last.handled) last = { handled, at: performance.now() };
    if (performance.now() - last.at > STALLED_MS) throw wrong(`${handler} stalled after ${handled} messages`);
  }
  return { count: messages };
}

function wrong(problem: string): CommandError {
  return new CommandError(
    "check_failed",
    problem,
    "The figures cannot be trusted. See any errors logged above.",
  );
}
