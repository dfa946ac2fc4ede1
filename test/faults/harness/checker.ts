import type { Effect, Finding, History, Send } from "./history.js";

export interface Violation {
  readonly kind: "lost" | "duplicated" | "phantom" | "reordered" | "overlapped" | "parked" | Finding["kind"];
  readonly detail: string;
}

/** Every way in which a history breaks the broker's promises. */
export function check(history: History): Violation[] {
  const sendOf = new Map<number, Send>();
  for (const send of history.sends) for (const [id] of send.tokens) sendOf.set(id, send);
  return [
    ...exactlyOnce(history, sendOf),
    ...inOrder(history, sendOf),
    ...oneTransactionAtATime(history),
    ...history.parked.map((detail) => ({ kind: "parked" as const, detail })),
    ...(history.findings ?? []),
  ];
}

/** A send that is in doubt may take effect or not, but as a whole. */
function* exactlyOnce({ sends, effects }: History, sendOf: Map<number, Send>): Iterable<Violation> {
  const seen = new Set<number>();
  for (const { tokens } of effects) {
    for (const [id, stream] of tokens) {
      if (seen.has(id)) yield { kind: "duplicated", detail: `${id} of ${stream} took effect again` };
      if ((sendOf.get(id)?.outcome ?? "refused") === "refused")
        yield { kind: "phantom", detail: `${id} of ${stream} took effect, and was never sent` };
      seen.add(id);
    }
  }
  for (const { outcome, tokens } of sends) {
    const committed =
      outcome === "acknowledged" || (outcome === "in doubt" && tokens.some(([id]) => seen.has(id)));
    if (!committed) continue;
    for (const [id, stream] of tokens)
      if (!seen.has(id)) yield { kind: "lost", detail: `${id} of ${stream} (${outcome}) never took effect` };
  }
}

/** A send that is in doubt may commit after its producer has gone on, so only later sends may overtake it. */
function* inOrder({ effects }: History, sendOf: Map<number, Send>): Iterable<Violation> {
  const highest = new Map<string, number>();
  const highestInDoubt = new Map<string, number>();
  for (const { tokens } of effects) {
    for (const [id, stream] of tokens) {
      const send = sendOf.get(id);
      let before = highest.get(stream) ?? id;
      highest.set(stream, Math.max(before, id));
      if (send?.outcome === "in doubt") {
        const withinSend = `${send.tokens[0]?.[0]} ${stream}`;
        before = highestInDoubt.get(withinSend) ?? id;
        highestInDoubt.set(withinSend, Math.max(before, id));
      }
      if (before > id) yield { kind: "reordered", detail: `${id} of ${stream} took effect after ${before}` };
    }
  }
}

/** Each transaction of a group must have found the one before it finished. No clock is involved. */
function* oneTransactionAtATime({ effects }: History): Iterable<Violation> {
  const last = new Map<string, number>();
  for (const effect of effects) {
    for (const [, , group] of effect.tokens) {
      const earlier = last.get(group) ?? effect.transaction;
      if (earlier !== effect.transaction && wasRunning(earlier, effect))
        yield { kind: "overlapped", detail: `${group} was in ${earlier} and ${effect.transaction} at once` };
      last.set(group, effect.transaction);
    }
  }
}

function wasRunning(transaction: number, { snapshot }: Effect): boolean {
  const [, firstUnfinished, running = ""] = snapshot.split(":");
  return transaction >= Number(firstUnfinished) || running.split(",").includes(String(transaction));
}
