import { Scope } from "../broker/scope.js";
import type { Session } from "../database/session.js";
import type { Service } from "../definitions/service.js";
import { traced } from "../tracing.js";
import type { Claimed } from "./claim.js";
import { Dispatch } from "./dispatch.js";
import type { Effects } from "./effects.js";
import { Failure } from "./failure.js";
import { processing } from "./spans.js";
import type { Station } from "./station.js";

export const SAVEPOINT = "savepoint soda_handler";

interface Attempt {
  readonly service: Service;
  readonly messages: readonly Claimed[];
  /** The savepoint has gone out with the claim. */
  readonly hasSavepoint?: boolean;
  /** Find a broken deferred constraint now, rather than at COMMIT, where no message gets the blame. */
  readonly checkConstraints?: boolean;
  work(dispatch: Dispatch): Promise<void>;
}

/** Runs users' code behind a savepoint, under its deadline. If it fails, all that it did is undone. */
export async function attempt(
  { database, supervisor, queue }: Station,
  session: Session,
  effects: Effects,
  { service, messages, hasSavepoint, checkConstraints, work }: Attempt,
): Promise<Failure | undefined> {
  const scope = new Scope(database, session);
  const forget = effects.mark();
  // The savepoint costs no round trip, and nothing at all if the handler runs no SQL.
  if (!hasSavepoint) session.prelude(SAVEPOINT);
  try {
    await traced(
      () => processing(queue, messages),
      () => supervisor.watch(scope, service.deadlineMs, () => work(new Dispatch(scope, service, effects))),
    );
    if (checkConstraints) await Promise.all(CHECK_CONSTRAINTS.map((sql) => session.query(sql)));
    return undefined;
  } catch (error) {
    if (session.busy) await supervisor.interrupt(session, scope.signal.aborted);
    if (session.broken) throw session.failure?.error ?? error;
    const failure = Failure.of(
      error,
      session,
      supervisor,
      scope.metTransientFailure && !scope.signal.aborted,
    );
    forget();
    // The handler may have changed a state in place.
    effects.states.clear();
    if (!session.takePrelude()) await Promise.all(UNDO.map((sql) => session.query(sql)));
    return failure;
  }
}

const UNDO = [`rollback to ${SAVEPOINT}`, `release ${SAVEPOINT}`];

// Rolling back restores the constraints' mode, and leaves them to be checked again at COMMIT.
const CHECK_CONSTRAINTS = [
  "savepoint soda_check",
  "set constraints all immediate",
  "rollback to soda_check",
  "release soda_check",
];
