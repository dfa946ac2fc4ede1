import type { Shift } from "./direct.js";
import type { Outbound } from "./links.js";
import { asRefusal } from "./refusal.js";
import { COUNT, list, MAX_WAIT_MS, NAME, readFrame, record, shape, split, writeFrame } from "./wire.js";

const FIRST_REMINDER_MS = 1_000;
const LAST_REMINDER_MS = 60_000;
/** The far side learns the way here only from our envelopes, and the forwarder may have lost them all. */
const GREETING_MS = 60_000;

const fits = shape<{ envelopes: { id: number; from: string; size: number }[] }>(
  record({ envelopes: list(record({ id: COUNT, from: NAME, size: COUNT }), 1000) }),
);

/**
 * Leaves a link's envelopes with a forwarder. The messages stay here until the far side itself has
 * acknowledged them, so a forwarder can lose or hold back whatever it likes and cost only time.
 */
export async function leaveWithForwarder(
  { links, hop, signal, succeeded }: Shift,
  linkId: number,
  owed: Set<number>,
): Promise<void> {
  let reminderMs = FIRST_REMINDER_MS;
  // The first goes empty, so that nothing is numbered for a forwarder that is not there.
  for (let outbound = await links.compose(linkId, 0); ; ) {
    const { parcels, key, state } = outbound;
    // A state that nobody has collected yet gives way to the next.
    const topic: Record<string, string> =
      parcels.length === 0 ? { topic: `${key.peerId}.${key.holder}` } : {};
    await hop.call("leave", { to: key.farName, ...topic }, outbound.seal(), signal);
    if (parcels.length > 0) {
      const marks = [parcels.map(({ lane }) => lane), parcels.map(({ number }) => number)];
      await links.write("select soda.mark_forwarded($1, $2, $3)", [linkId, ...marks]);
    }
    if (parcels.length > 0 || !outbound.hasMessages) await succeeded();

    const leftAt = performance.now();
    const greetingMs = key.fromHolder ? GREETING_MS : Infinity;
    let isDue = false;
    const due = (found: Outbound) => {
      const isTime = performance.now() - leftAt >= (found.expectsNews ? reminderMs : greetingMs);
      isDue ||= owed.delete(linkId) || found.state !== state || isTime;
      return isDue;
    };
    do outbound = await links.next(linkId, hop.budget.bytes, Math.min(reminderMs, MAX_WAIT_MS), signal, due);
    while (!isDue && outbound.parcels.length === 0);
    reminderMs = outbound.state === state ? Math.min(reminderMs * 2, LAST_REMINDER_MS) : FIRST_REMINDER_MS;
  }
}

/** Collects what a forwarder keeps for this database. `owed` gets the links that should answer. */
export async function collectFromForwarder(
  { links, hop, signal, succeeded }: Shift,
  owed: Set<number>,
  onRefusal: (from: string, error: unknown) => void,
): Promise<void> {
  for (let done: number[] = [], wait = 0; ; wait = done.length > 0 ? 0 : MAX_WAIT_MS) {
    const request = writeFrame(JSON.stringify({ done }), []);
    const { head, bytes } = readFrame(
      await hop.call("collect", { budget: hop.budget.bytes, wait }, request, signal),
      fits,
    );
    const envelopes = split(
      bytes,
      head.envelopes.map(({ size }) => size),
    );
    await succeeded();
    for (const [i, { from }] of head.envelopes.entries()) {
      signal.throwIfAborted();
      try {
        const inbound = await links.receive(envelopes[i] as Buffer, { forwarderId: hop.to.id, from });
        if (inbound.owed) owed.add(inbound.linkId);
        links.lookout.wake(inbound.linkId);
      } catch (error) {
        // It must not hold up other senders' envelopes. Its own sender still has what it carried.
        if (!asRefusal(error)) throw error;
        onRefusal(from, error);
      }
    }
    done = head.envelopes.map(({ id }) => id);
  }
}
