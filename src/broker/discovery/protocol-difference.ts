import type { Protocol } from "../../definitions/protocol.js";

/** After the messages of `path`, each protocol allows the moves that are listed for it. */
interface Parting {
  readonly path: string[];
  readonly here: Set<string>;
  readonly there: Set<string>;
}

/** The shortest conversation on which two protocols disagree, whatever they call their states. */
export function firstParting(here: Protocol, there: Protocol): Parting | undefined {
  const [ours, theirs] = [movesOf(here), movesOf(there)];
  const start = [here.steps[0]?.[0], there.steps[0]?.[0]];
  // A map goes on to what is added while it is walked.
  const reached = new Map([[JSON.stringify(start), { states: start, path: [] as string[] }]]);
  for (const { states, path } of reached.values()) {
    const [a, b] = [ours.get(states[0]) ?? NONE, theirs.get(states[1]) ?? NONE];
    if (a.size !== b.size || [...a.keys()].some((move) => !b.has(move)))
      return { path, here: new Set(a.keys()), there: new Set(b.keys()) };
    for (const [move, step] of a) {
      const next = [step?.next, b.get(move)?.next];
      if (step && !reached.has(JSON.stringify(next)))
        reached.set(JSON.stringify(next), { states: next, path: [...path, step.type] });
    }
  }
  return undefined;
}

/** By the words for each. Ending is a move that leads nowhere. */
type Moves = Map<string, { type: string; next: string } | undefined>;

const NONE: Moves = new Map();

function movesOf({ steps, final }: Protocol): Map<string | undefined, Moves> {
  const moves = new Map(final.map((state): [string, Moves] => [state, new Map([["end", undefined]])]));
  for (const [state, sender, type, next] of steps)
    moves.set(state, (moves.get(state) ?? new Map()).set(`${sender} sends ${type}`, { type, next }));
  return moves;
}
