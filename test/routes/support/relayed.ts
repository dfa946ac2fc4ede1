import { addPeer, caller, newSite, worker } from "./sites.js";
import { wireTo } from "./wired.js";

/** Two sites that listen on nothing, and a forwarder between them. Neither has started. */
export async function relayed(services = [worker]) {
  const [near, relay, far] = await Promise.all([newSite(), newSite(), newSite()]);
  const wires = { near: await wireTo(relay), far: await wireTo(relay) };
  const sql = "select soda.create_forwarder('relay', $1, $2)";
  await near.rows(sql, wires.near.url, await addPeer(relay, "a", [], ["b"]));
  await far.rows(sql, wires.far.url, await addPeer(relay, "b", []));
  await Promise.all([near.deploy([caller]), far.deploy(services)]);
  await near.rows(
    "select soda.create_route('far', 'worker', 'forwarder:relay/b', $1)",
    await addPeer(far, "near"),
  );
  return { near, relay, far, wires };
}
