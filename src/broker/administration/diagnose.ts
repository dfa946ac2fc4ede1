import { diagnoseBridges } from "./bridges.js";
import type { Census } from "./census.js";
import { halfClosed } from "./dialogs.js";
import { discarded, held } from "./holds.js";
import { diagnoseMaps } from "./maps.js";
import { diagnoseModules } from "./modules.js";
import { diagnoseQueues } from "./queues.js";
import { diagnoseSequences } from "./sequences.js";
import { diagnoseSessions } from "./sessions.js";
import { diagnoseTimers } from "./timers.js";
import { diagnoseTopics } from "./topics.js";
import { diagnoseTransmissions } from "./transmissions.js";
import type { Wait } from "./wait.js";
import { diagnoseWatches } from "./watches.js";

/** Every reason that something waits. */
export function diagnose(census: Census): Wait[] {
  return [
    ...diagnoseModules(census),
    ...diagnoseBridges(census),
    ...census.holds.map((tally) => held(tally, census)),
    ...diagnoseSessions(census),
    ...diagnoseQueues(census),
    ...diagnoseTransmissions(census),
    ...diagnoseTimers(census),
    ...diagnoseWatches(census),
    ...diagnoseSequences(census),
    ...diagnoseTopics(census),
    ...diagnoseMaps(census),
    ...census.halfClosed.map(halfClosed),
    ...census.discarded.map(discarded),
  ];
}
