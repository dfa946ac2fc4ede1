import type { MessageType } from "../definitions/message-type.js";
import type { Wire } from "../validation/body-codec.js";
import { type Channel, encode } from "./channel.js";

/** For each channel with a verb that is still being encoded: when the last such verb has been issued. */
const backlog = new WeakMap<Channel, Promise<unknown>>();

/**
 * Issues a verb after all those called before it on the channel. Encoding can be asynchronous, and
 * without this a later call with a ready codec would overtake an earlier one that was not awaited.
 */
export function inCallOrder<T>(
  channel: Channel,
  message: { type: MessageType; bodies: readonly unknown[] } | undefined,
  issue: (wires: Wire[]) => Promise<T>,
): Promise<T> {
  return channel.track(start(channel, message, issue));
}

async function start<T>(
  channel: Channel,
  message: { type: MessageType; bodies: readonly unknown[] } | undefined,
  issue: (wires: Wire[]) => Promise<T>,
): Promise<T> {
  channel.admit?.();
  const wires = message ? encode(message.type, message.bodies, channel) : [];
  // Outside a transaction, a long upload must not hold up everything else the process sends.
  if (channel.post && message?.type.validation === "stream") return issue(await wires);
  const earlier = backlog.get(channel);
  if (!earlier && !(wires instanceof Promise)) return issue(wires);

  // Wrapped, so that the next verb waits for this one to be issued, not answered.
  const issued = Promise.allSettled([earlier, wires]).then(async () => ({ answer: issue(await wires) }));
  backlog.set(channel, issued);
  try {
    return (await issued).answer;
  } finally {
    if (backlog.get(channel) === issued) backlog.delete(channel);
  }
}

/** Waits for the verbs that are still being encoded. */
export async function allIssued(channel: Channel): Promise<void> {
  await Promise.allSettled([backlog.get(channel)]);
}
