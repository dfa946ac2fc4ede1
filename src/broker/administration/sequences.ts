import pg from "pg";
import { type Queries, type Tally, tallied } from "./tally.js";
import { type Wait, wait } from "./wait.js";
import { counted } from "./wording.js";

type Cause = "gap" | "unavailable" | "reply" | "unacknowledged";

/** An endpoint's sequences that wait for one cause. `identifier` and `detail` are of the one that has waited longest. */
interface WaitingSequences extends Tally {
  readonly endpoint: string;
  readonly cause: Cause;
  readonly identifier: string;
  readonly detail: string | null;
}

interface SequenceFaults extends Tally {
  readonly endpoint: string;
  readonly example: string;
}

export interface SequencesPart {
  readonly sequences: WaitingSequences[];
  readonly sequenceFaults: SequenceFaults[];
}

export const SEQUENCES: Queries<SequencesPart> = {
  sequences: `
    select null as queue, null as service, endpoint, wait_reason as cause, ${tallied("waiting_since")},
      (array_agg(identifier order by waiting_since))[1] as identifier,
      (array_agg(wait_detail order by waiting_since))[1] as detail
    from soda.sequences where wait_reason is not null group by 3, 4 order by 3, 4`,

  // A client that can acknowledge a fault does so with its next message, so it is given a minute.
  sequenceFaults: `
    select null as queue, null as service, endpoint, min(problem ->> 'detail') as example, ${tallied("failed_at")}
    from soda.sequence_faults
    where failed_at < now() - interval '1 minute' or identifier not in (select identifier from soda.sequences)
    group by 3 order by 3`,
};

const ADVICE: Record<Cause, [awaited: string, fix: string]> = {
  gap: ["a message that has not come", "The client must send it again"],
  unavailable: ["a method that cannot run", "Remove the cause, and the client's next try goes through"],
  reply: [
    "a service's reply",
    "The service must reply or end the dialog, and the client then send its message again",
  ],
  unacknowledged: ["the client to acknowledge its answers", "The client must acknowledge them"],
};

export function diagnoseSequences(census: SequencesPart): Wait[] {
  return [...census.sequences.map(waitingSequences), ...census.sequenceFaults.map(sequenceFaults)];
}

function waitingSequences(tally: WaitingSequences): Wait {
  const [awaited, fix] = ADVICE[tally.cause];
  const summary = `${counted(tally.count, "sequence")} of endpoint "${tally.endpoint}" waiting for ${awaited}${tally.detail ? `: ${tally.detail}` : ""}`;
  const giveUp = `select soda.terminate_sequence(${pg.escapeLiteral(tally.identifier)})`;
  return wait("sequence_waiting", tally, summary, `${fix} (see soda.sequences, or give up: ${giveUp})`);
}

function sequenceFaults(tally: SequenceFaults): Wait {
  const summary = `${counted(tally.count, "message")} in sequences of endpoint "${tally.endpoint}" ended in a fault that the client has not acknowledged, such as: ${tally.example}`;
  const purge = `select soda.purge_sequence_faults(${pg.escapeLiteral(tally.endpoint)})`;
  return wait(
    "sequence_fault",
    tally,
    summary,
    `Look: select * from soda.sequence_faults. Remove them: ${purge}`,
  );
}
