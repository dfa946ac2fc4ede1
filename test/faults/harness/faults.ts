import type { CutPoint, Link } from "../support/link.js";
import type { Servers } from "./servers.js";
import { DEADLINE_MS } from "./services.mjs";
import type { Workers } from "./workers.js";

/** The server gives a handler two seconds past its deadline. */
const STOP_MS = DEADLINE_MS + 3_000;
const AMBUSH_TIMEOUT_MS = 60_000;

/** The `application_name` of the producers. */
export const PRODUCER = "producer";

interface Target {
  readonly servers: Servers;
  readonly workers: Workers;
}

interface Fault {
  /** It strikes as this statement is on its way, so that there is always work in progress to spoil. */
  readonly at: RegExp;
  strike(link: Link, target: Target): unknown;
}

const HANDLING = /^insert into effect/;
const SENDING = /post_many|send_many/;

const cut = (at: RegExp, point: CutPoint): Fault => ({ at, strike: (link) => link.cutAtCommit(point) });

export const FAULTS = {
  "kill -9": {
    at: HANDLING,
    strike: (link, { workers }) => workers.kill(link.application).then(() => workers.start()),
  },
  SIGSTOP: { at: HANDLING, strike: (link, { workers }) => workers.stopFor(link.application, STOP_MS) },
  "cut before a worker's commit": cut(HANDLING, "request"),
  "cut after a worker's commit": cut(HANDLING, "answer"),
  "cut before a sender's commit": cut(SENDING, "request"),
  "cut after a sender's commit": cut(SENDING, "answer"),
  "immediate restart": { at: HANDLING, strike: (_, { servers }) => servers.crashAndRecover() },
  promotion: { at: HANDLING, strike: (_, { servers }) => servers.failOver() },
} satisfies Record<string, Fault>;

export type FaultName = keyof typeof FAULTS;

/** Lets `skip` of the fault's statements pass, and strikes at the next. `done` is when the fault is over. */
export function ambush(
  name: FaultName,
  skip: number,
  target: Target,
): { struck: boolean; done: Promise<void> } {
  const { at, strike }: Fault = FAULTS[name];
  const { servers, workers } = target;
  let passed = 0;
  const done = new Promise<void>((resolve, reject) => {
    const disarm = () => {
      clearTimeout(timer);
      servers.onStatement = undefined;
      state.struck = true;
    };
    const timer = setTimeout(() => {
      disarm();
      reject(new Error(`no work went on for ${AMBUSH_TIMEOUT_MS} ms, so "${name}" never struck`));
    }, AMBUSH_TIMEOUT_MS).unref();
    servers.onStatement = (sql, link) => {
      // Workers send too, when they reply.
      const wanted = at === SENDING ? link.application === PRODUCER : workers.isRunning(link.application);
      if (!wanted || !at.test(sql) || passed++ < skip) return;
      disarm();
      Promise.resolve(strike(link, target)).then(() => resolve(), reject);
    };
  });
  const state = { struck: false, done };
  return state;
}
