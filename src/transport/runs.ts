import type { Check } from "../broker/stored-schemas.js";
import type { Details, Parcel } from "./manifest.js";

/** Neighbours that differ only in key, body and headers, which soda.accept_run stores in one statement. */
interface Run extends Omit<Details, "headers"> {
  readonly type: string;
  readonly first: number;
  last: number;
  /** The stored schema has been applied, and found this `problem` or none. */
  readonly checked: true | undefined;
  readonly problem: string | undefined;
}

/** `readLarge` gets a body that came ahead in pieces. */
export async function runsOf(
  { messages, bodies }: Parcel,
  checks: ReadonlyMap<string, Check | undefined>,
  readLarge: (large: NonNullable<Details["large"]>) => Promise<Buffer | null>,
): Promise<Run[]> {
  const runs: Run[] = [];
  for (const [i, type] of messages?.types.entries() ?? []) {
    const { dialog, large } = messages?.details[i] ?? {};
    // A body that comes with payloads waits in its queue to be checked.
    const check = large?.enclosure ? undefined : checks.get(type);
    const body = large && check ? await readLarge(large) : bodies[i];
    const problem = body ? check?.(body) : undefined;
    const run = runs.at(-1);
    if (run?.type === type && !large && !run.large && !problem && !run.problem && follows(run, dialog))
      run.last = i;
    else {
      // The kernel refuses a missing body, but a large one may yet arrive before the kernel looks.
      const checked = (check && (!large || body !== null)) || undefined;
      runs.push({ type, first: i, last: i, dialog, large, checked, problem });
    }
  }
  return runs;
}

function follows({ dialog, first, last }: Run, next: Details["dialog"]): boolean {
  if (!dialog || !next) return dialog === next;
  return (
    dialog.id === next.id &&
    dialog.initiator === next.initiator &&
    dialog.seen === next.seen &&
    next.sequence === dialog.sequence + last - first + 1
  );
}
