import { setTimeout as sleep } from "node:timers/promises";
import type { Hop } from "./hop.js";
import type { Links, Outbound } from "./links.js";
import { MAX_WAIT_MS } from "./wire.js";

/** What each way of keeping a link going is given. It runs until it fails or is aborted. */
export interface Shift {
  readonly links: Links;
  readonly hop: Hop;
  readonly signal: AbortSignal;
  /** Not for an empty exchange while messages wait: it may get through where they do not. */
  succeeded(): Promise<void>;
}

const FIRST_PROBE_MS = 250;

/** Sends to the database that gave us a credential, and collects what it has for us. */
export async function exchangeDirectly(shift: Shift): Promise<void> {
  // First, so that nothing is numbered for a database that is not there, and a copy finds out that it is one.
  await exchange(shift, await shift.links.compose(shift.hop.to.id, 0), {});
  const failed = new AbortController();
  const both = { ...shift, signal: AbortSignal.any([shift.signal, failed.signal]) };
  await Promise.all([push, collect].map((loop) => loop(both).catch((error) => failed.abort(error))));
  throw failed.signal.reason;
}

async function push(shift: Shift): Promise<void> {
  const { links, hop, signal } = shift;
  const pace = pacer(signal);
  for (let waitMs = FIRST_PROBE_MS; ; ) {
    const outbound = await links.next(hop.to.id, hop.budget.bytes, waitMs, signal);
    waitMs = outbound.parcels.length > 0 ? FIRST_PROBE_MS : Math.min(waitMs * 2, MAX_WAIT_MS);
    if (outbound.parcels.length === 0 && !outbound.expectsNews) continue;
    await exchange(shift, outbound, {});
    await pace(outbound.parcels);
  }
}

async function collect(shift: Shift): Promise<void> {
  const { links, hop, signal } = shift;
  const pace = pacer(signal);
  for (let wait = 0; ; ) {
    const { parcels } = await exchange(shift, await links.compose(hop.to.id, 0), {
      budget: hop.budget.bytes,
      wait,
    });
    wait = parcels.length > 1 ? 0 : MAX_WAIT_MS;
    await pace(parcels);
  }
}

async function exchange(
  { links, hop, signal, succeeded }: Shift,
  outbound: Outbound,
  query: Record<string, number>,
) {
  const answer = await hop.call("exchange", query, outbound.seal(), signal);
  const inbound = await links.receive(answer, { line: outbound.key, fromHolder: false });
  const isReceiving = query.budget !== undefined;
  if (outbound.hasMessages ? outbound.parcels.length > 0 : isReceiving) await succeeded();
  return inbound;
}

/** Pauses when the same parcels have gone round twice, since they were not taken the first time. */
function pacer(signal: AbortSignal) {
  let last = "";
  return async (parcels: readonly { lane: string; number: unknown }[]) => {
    const now = parcels
      .map(({ lane, number }) => `${lane} ${number}`)
      .sort()
      .join();
    if (now !== "" && now === last) await sleep(FIRST_PROBE_MS, undefined, { signal });
    last = now;
  };
}
