import { setTimeout as sleep } from "node:timers/promises";
import type { Random } from "../harness/random.js";
import type { SiteName, Sites } from "./sites.js";

/** Longer than a link's lease, so that another host takes over and the two then meet. */
const STOP_MS = 5_000;

type Fault = (sites: Sites, random: Random) => Promise<unknown>;

async function anyHost(sites: Sites, site: SiteName, random: Random) {
  const { hosts } = sites.get(site);
  if (hosts.names.length === 0) await hosts.awaitRunning(0);
  return { hosts, name: random.shuffled(hosts.names)[0] as string };
}

const kill =
  (site: SiteName): Fault =>
  async (sites, random) => {
    const { hosts, name } = await anyHost(sites, site, random);
    await hosts.kill(name);
    await hosts.start();
  };

async function stop(sites: Sites, random: Random): Promise<void> {
  const [site] = random.shuffled<SiteName>(["head", "depot", "shop", "relay"]);
  const { hosts, name } = await anyHost(sites, site as SiteName, random);
  hosts.stopFor(name, STOP_MS);
}

/** Waits for envelopes that carry messages, and drops all that are there. */
function loseEnvelopes(sites: Sites): Promise<void> {
  const sql = `delete from soda.forwarded_envelope where exists (select from soda.forwarded_envelope where topic is null)`;
  return sites.get("relay").observer.connected(async (client) => {
    const deadline = performance.now() + 60_000;
    while (!(await client.query(sql)).rowCount) {
      if (performance.now() > deadline) throw new Error("no messages came to the forwarder");
      await sleep(5);
    }
  });
}

async function rotate(sites: Sites): Promise<void> {
  const rotated = (at: SiteName, peer: SiteName) => sites.value(at, "select soda.rotate_peer($1)", peer);
  for (const far of ["depot", "shop"] as const)
    await sites.value(
      "head",
      "select soda.alter_route($1, credential => $2)",
      far,
      await rotated(far, "head"),
    );
  for (const site of ["head", "shop"] as const)
    await sites.value(
      site,
      "select soda.alter_forwarder('relay', credential => $1)",
      await rotated("relay", site),
    );
}

/** What happens to hosts and databases. The faults of requests are in network.ts. */
export const SITE_FAULTS = {
  "kill -9 at head": kill("head"),
  "kill -9 at depot": kill("depot"),
  "kill -9 at shop": kill("shop"),
  "kill -9 at the forwarder": kill("relay"),
  SIGSTOP: stop,
  "lost envelopes": loseEnvelopes,
  "immediate restart": async (sites, random) =>
    sites.get(random.below(2) ? "head" : "depot").cluster.restart("immediate"),
  "new credentials": rotate,
} satisfies Record<string, Fault>;

export type SiteFault = keyof typeof SITE_FAULTS;
