import { setTimeout as sleep } from "node:timers/promises";
import type { Channel } from "../broker/channel.js";
import { toMessage } from "../broker/received.js";
import { ended } from "../broker/scope.js";
import { BEGIN } from "../database/session.js";
import { hasCode } from "../database/translate-error.js";
import { type Context, type External, externalSteps, type Handler } from "../definitions/handlers.js";
import type { Message } from "../definitions/messaging.js";
import type { Service } from "../definitions/service.js";
import type { Claimed } from "./claim.js";
import { decodeBody } from "./dispatch.js";
import { Failure } from "./failure.js";
import { afterFailure } from "./holds.js";
import { LEASE_MS } from "./leases.js";
import type { Station } from "./station.js";
import { SUSPECT, Turn } from "./turn.js";

/** Long enough to get from one transaction to the next. After a crash, it is the back-off. */
const RESERVATION_MS = 1_000;

const NO_TRANSACTION: Channel = { track: (verb) => verb, query: () => Promise.reject(ended()) };

/**
 * Some messages run alone: those of an external handler, and those suspected of crashing the
 * process. First a transaction reserves the group and counts the run, so that a crash cannot take
 * the count with it. This commits `turn`, and returns the run itself, which needs no session yet.
 */
export async function reserve(
  station: Station,
  turn: Turn,
  message: Claimed,
): Promise<(() => Promise<void>) | undefined> {
  const service = station.services.get(message.service) as Service;
  const { attempts, interruptions } = message;
  if (interruptions > SUSPECT && attempts + interruptions >= service.retry.attempts) {
    const error = `the process stopped ${interruptions} times while it was handling this message`;
    turn.hold(message, afterFailure(service.retry, attempts + interruptions - 1, error, true));
    await turn.commit();
    return undefined;
  }
  const endTurn = interruptions < SUSPECT ? () => {} : await station.leases.turnForSuspect(100);
  if (!endTurn) {
    const error = "it was interrupted before, and waits to run on its own";
    turn.hold(message, { reason: "retrying", delayMs: 250, attempts, interruptions, error });
    await turn.commit();
    return undefined;
  }

  const steps = externalSteps(service.on.get(message.type));
  const delayMs = steps ? LEASE_MS : RESERVATION_MS;
  turn.hold(message, { reason: "running", delayMs, attempts, interruptions: interruptions + 1 });
  const [token] = await turn.commit().catch((error) => {
    endTurn();
    throw error;
  });
  return async () => {
    const release = token && steps ? station.leases.keep(message.group, token) : undefined;
    try {
      if (!token) return;
      const outcome = steps && (await runExternal(station, service, message, steps));
      await finishDespiteOutages(station, message.group, token, outcome);
    } finally {
      release?.();
      endTurn();
    }
  };
}

type Outcome = { commit: Handler<unknown, unknown> } | { error: unknown };

async function runExternal(
  station: Station,
  service: Service,
  claimed: Claimed,
  steps: External,
): Promise<Outcome> {
  const controller = new AbortController();
  const task = {
    run: async <T>(work: () => T): Promise<Awaited<T>> => await work(),
    abort: (reason: unknown) => controller.abort(reason),
  };
  try {
    const result = await station.supervisor.watch(task, service.deadlineMs, async () => {
      const message = toMessage(claimed, await decodeBody(claimed, service), NO_TRANSACTION);
      const input = claimed.type === "timer" ? (message.body as Message) : message;
      return steps.run(input, { signal: controller.signal, attempt: claimed.attempts + 1 });
    });
    return { commit: (_, ctx) => steps.commit?.(result, ctx as Context & { message: Message }) };
  } catch (error) {
    return { error };
  }
}

/** A lost connection is no crash, so the count is taken back. An external result is worth keeping. */
async function finishDespiteOutages(
  station: Station,
  group: string,
  token: string,
  first: Outcome | undefined,
): Promise<void> {
  for (let outcome = first, pauseMs = 10; ; pauseMs = Math.min(pauseMs * 2, 250)) {
    try {
      return await finish(station, group, token, outcome);
    } catch (error) {
      if (!hasCode(error, "connection_lost", "database_unreachable") || station.supervisor.stopping)
        throw error;
      outcome ??= { error: new Failure(error, "excused") };
      await sleep(pauseMs);
    }
  }
}

function finish(station: Station, group: string, token: string, outcome: Outcome | undefined): Promise<void> {
  return station.database.readers.use(async (session) => {
    session.send(BEGIN);
    const message = await station.claimer.resume(session, group, token);
    const turn = new Turn(station, session);
    if (message && outcome && "error" in outcome) turn.fail(message, outcome.error);
    else if (message)
      await turn.runAlone(message, outcome && "commit" in outcome ? outcome.commit : undefined);
    await turn.commit();
  });
}
