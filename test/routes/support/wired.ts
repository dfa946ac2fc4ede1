import { onTestFinished } from "vitest";
import { caller, newSite, route, worker } from "./sites.js";
import { startWire } from "./wire.js";

export async function wireTo(site) {
  const wire = await startWire(await site.address());
  onTestFinished(wire.close);
  return wire;
}

/** `pair`, with a wire between the two that a test can meddle with. */
export async function wiredPair(services = [worker], more = "") {
  const [near, far] = await Promise.all([newSite(), newSite()]);
  await Promise.all([near.start([caller]), far.start(services)]);
  const wire = await wireTo(far);
  const credential = await route(near, far, { address: wire.url, more });
  return { near, far, wire, credential };
}
