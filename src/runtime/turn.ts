import { Scope } from "../broker/scope.js";
import type { Session } from "../database/session.js";
import { externalSteps, type Handler } from "../definitions/handlers.js";
import type { QueryResult } from "../definitions/query.js";
import type { Service } from "../definitions/service.js";
import { SodaError } from "../errors.js";
import { type Claimed, putBack } from "./claim.js";
import { canHandle, Dispatch } from "./dispatch.js";
import { Effects } from "./effects.js";
import { Failure } from "./failure.js";
import { afterFailure, type Hold, holdGroup, logFailure } from "./holds.js";
import type { Station } from "./station.js";

/** A group's transaction takes on no further message after this long. */
const BUDGET_MS = 50;
/** After this many unexplained rollbacks a message runs alone, so that a crash can be pinned on it. */
export const SUSPECT = 2;
export const SAVEPOINT = "savepoint soda_handler";

/**
 * What one transaction does with the messages it claimed. Each is handled or put back in its place,
 * and a failure is recorded in the same transaction, while the group is still locked.
 */
export class Turn {
  handled = 0;
  outOfTime = false;
  /** State that came with the claim, behind a savepoint of its own. */
  prefetched: Promise<QueryResult> | undefined;
  readonly #effects = new Effects();
  readonly #unhandled: Claimed[] = [];
  readonly #holds = new Map<string, [Claimed, Hold]>();

  constructor(
    private readonly station: Station,
    private readonly session: Session,
  ) {}

  /** Returns the first message instead, untouched, if it must run alone. */
  async run(messages: readonly Claimed[]): Promise<Claimed | undefined> {
    if (messages.some((message) => message.interrupted && message.interruptions < SUSPECT)) {
      // Commit the count before anything can crash again.
      for (const message of messages)
        if (message.interrupted && message.interruptions < SUSPECT) message.interruptions++;
      this.#unhandled.push(...messages);
      this.handled = messages.length;
      return undefined;
    }
    const cut = messages.findIndex((message) => this.#mustRunAlone(message));
    const ready = cut < 0 ? messages : messages.slice(0, cut);
    await this.#runByService(ready);
    this.#unhandled.push(...messages.slice(ready.length));
    return cut === 0 ? messages[0] : undefined;
  }

  /** Runs a message that was resumed after its group had been reserved for it. */
  runAlone(message: Claimed, handler?: Handler<unknown, unknown>): Promise<void> {
    return this.#runUnit(this.station.services.get(message.service) as Service, [message], handler);
  }

  /** Records that a message failed outside this transaction. */
  fail(message: Claimed, error: unknown): void {
    this.#record(message, this.#classify(error));
  }

  hold(message: Claimed, hold: Hold): void {
    this.#holds.set(message.group, [message, hold]);
  }

  /** Issues the rest of the transaction without waiting. Resolves to the tokens of its holds. */
  async commit(): Promise<(string | null)[]> {
    const { session, station } = this;
    session.takePrelude();
    putBack(
      session,
      this.#unhandled.filter((message) => !this.#effects.isVoid(message)),
    );
    const holds = [...this.#holds.values()];
    const held = Promise.all(
      holds.map(([message, hold]) => holdGroup(session, station.queue, message, hold)),
    );
    const [tokens, { command }] = await Promise.all([held, session.query("commit")]);
    if (command !== "COMMIT") throw new Error("a statement outside any handler aborted the transaction");
    for (const [message, hold] of holds) {
      if (hold.attempts > message.attempts) {
        logFailure(
          station.database.log,
          `message ${message.id} ("${message.type}" for "${message.service}")`,
          message.group,
          hold,
        );
      }
    }
    if (this.#effects.setTimers || holds.some(([, hold]) => hold.reason !== "running"))
      station.expectTimers();
    return tokens;
  }

  #mustRunAlone(message: Claimed): boolean {
    const service = this.station.services.get(message.service);
    if (message.interruptions >= SUSPECT) return canHandle(service, message);
    return externalSteps(service?.on.get(message.type)) !== undefined;
  }

  async #runByService(messages: readonly Claimed[]): Promise<void> {
    const started = performance.now();
    const batches = new Map<Service, Claimed[]>();
    const unserved = new Set<string>();
    const later: Claimed[] = [];
    for (const [i, message] of messages.entries()) {
      const service = this.station.services.get(message.service);
      if (unserved.size > 0 && unserved.has(message.group)) later.push(message);
      else if (!canHandle(service, message)) {
        unserved.add(message.group);
        later.push(message);
      } else if (service.onBatch) {
        if (!batches.get(service)?.push(message)) batches.set(service, [message]);
      } else if (i > 0 && (this.station.supervisor.stopping || performance.now() - started > BUDGET_MS)) {
        this.outOfTime = true;
        later.push(...messages.slice(i));
        break;
      } else await this.#runUnit(service, [message]);
    }
    for (const [service, batch] of batches) await this.#runUnit(service, batch);

    for (const message of later) {
      this.#unhandled.push(message);
      if (unserved.delete(message.group) && !this.#holds.has(message.group)) this.#waitForHandler(message);
    }
  }

  /** Runs messages behind one savepoint. If they fail, it halves them until the bad one stands alone. */
  async #runUnit(
    service: Service,
    unit: readonly Claimed[],
    handler?: Handler<unknown, unknown>,
  ): Promise<void> {
    const messages = unit.filter((message) => {
      if (!this.#holds.has(message.group) && !this.#effects.hasMoved(message))
        return !this.#effects.isVoid(message);
      this.#unhandled.push(message);
      return false;
    });
    if (messages.length === 0) return;
    const failure = await this.#attempt(service, messages, handler);
    if (!failure) this.handled += messages.length;
    else if (messages.length === 1 || failure.kind === "excused") {
      for (const message of messages) this.#record(message, failure);
    } else {
      const half = messages.length >> 1;
      await this.#runUnit(service, messages.slice(0, half));
      await this.#runUnit(service, messages.slice(half));
    }
  }

  async #attempt(
    service: Service,
    messages: Claimed[],
    handler?: Handler<unknown, unknown>,
  ): Promise<Failure | undefined> {
    const { session, station, prefetched } = this;
    const scope = new Scope(station.database, session);
    const dispatch = new Dispatch(scope, service, this.#effects);
    const forget = this.#effects.mark();
    this.prefetched = undefined;
    // The savepoint costs no round trip, and nothing at all if the handler runs no SQL.
    if (!prefetched) session.prelude(SAVEPOINT);
    try {
      await station.supervisor.watch(scope, service.deadlineMs, async () => {
        if (service.stateQuery || service.stateType) await dispatch.loadState(messages, prefetched);
        await (service.onBatch && !handler
          ? dispatch.batch(messages)
          : dispatch.one(messages[0] as Claimed, handler));
      });
      // A deferred constraint may be what undid the last try, at COMMIT, where no message gets the blame.
      if (messages.some((message) => message.interruptions > 0)) await checkDeferredConstraints(session);
      return undefined;
    } catch (error) {
      if (session.busy) await station.supervisor.interrupt(session, scope.signal.aborted);
      if (session.broken) throw session.failure?.error ?? error;
      const failure = this.#classify(error);
      forget();
      if (!session.takePrelude())
        await Promise.all([session.query(`rollback to ${SAVEPOINT}`), session.query(`release ${SAVEPOINT}`)]);
      return failure;
    }
  }

  #classify(error: unknown): Failure {
    if (error instanceof Failure) return error;
    const excused = this.session.failure?.transient || error === this.station.supervisor.shutdown;
    return new Failure(error ?? String(error), excused ? "excused" : "failed");
  }

  #record(message: Claimed, failure: Failure): void {
    const { retry } = this.station.services.get(message.service) as Service;
    const { error, kind } = failure;
    this.#unhandled.push(message);
    if (this.#holds.has(message.group)) return;
    this.hold(
      message,
      kind === "excused"
        ? excuse(message, failure)
        : afterFailure(retry, message.attempts, error, kind === "permanent"),
    );
  }

  /** In a rolling deploy, or on a shared queue, another process may have the handler. */
  #waitForHandler(message: Claimed): void {
    const error = new SodaError(
      "no_handler",
      `no running process has a handler for "${message.type}" of service "${message.service}"`,
      {
        hint: "Start a process that has one.",
      },
    );
    const { attempts, interruptions } = message;
    this.hold(message, {
      reason: "unhandled",
      delayMs: 250 + Math.random() * 500,
      attempts,
      interruptions,
      error,
    });
  }
}

/** The short, uneven pause keeps two deadlocked handlers from meeting again. */
function excuse({ attempts, interruptions }: Claimed, { error }: Failure): Hold {
  return {
    reason: "retrying",
    delayMs: Math.random() * 20,
    attempts,
    interruptions: Math.min(interruptions, 1),
    error,
  };
}

/** Rolling back restores the constraints' mode, and leaves them to be checked again at COMMIT. */
function checkDeferredConstraints(session: Session): Promise<unknown> {
  const statements = [
    "savepoint soda_check",
    "set constraints all immediate",
    "rollback to soda_check",
    "release soda_check",
  ];
  return Promise.all(statements.map((sql) => session.query(sql)));
}
