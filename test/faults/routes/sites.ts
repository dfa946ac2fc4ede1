import { type Broker, connect } from "../../../dist/index.js";
import { type Cluster, execute, startCluster } from "../../support/cluster.js";
import { Observer } from "../harness/observer.js";
import { EFFECTS_TABLE } from "../harness/services.mjs";
import { Workers } from "../harness/workers.js";
import type { Network } from "./network.js";
import { servicesOf, TABLES } from "./services.mjs";

const HOST = new URL("host.mjs", import.meta.url);

/** "head" dials "depot". It reaches "shop" through "relay", which both of them dial. */
const LAYOUT = {
  head: { server: 0, hosts: 2 },
  depot: { server: 1, hosts: 2 },
  shop: { server: 1, hosts: 1 },
  relay: { server: 0, hosts: 1 },
};

export type SiteName = keyof typeof LAYOUT;

export interface Site {
  readonly name: SiteName;
  readonly cluster: Cluster;
  /** Runs no host. */
  readonly broker: Broker;
  readonly hosts: Workers;
  readonly observer: Observer;
}

/** What another site may send to. Routes also lead to ".private", which nobody may. */
const allowedAt = (site: SiteName) => ["split", `${site}.batcher`, `${site}.ledger`, `${site}.responder`];

/** Four databases on two servers, their hosts, and the routes between them. */
export class Sites {
  readonly all: Site[] = [];
  readonly clusters: Cluster[] = [];

  constructor(private readonly log: (line: string) => void) {}

  get(name: SiteName): Site {
    return this.all.find((site) => site.name === name) as Site;
  }

  async start(network: Network, sabotage = ""): Promise<void> {
    await Promise.all([0, 1].map(async () => this.clusters.push(await startCluster())));
    await Promise.all(Object.keys(LAYOUT).map((name) => this.#open(name as SiteName, sabotage)));
    await this.#route(network);
    await Promise.all(
      this.all.flatMap(({ name, hosts }) => Array.from({ length: LAYOUT[name].hosts }, () => hosts.start())),
    );
  }

  async value(site: SiteName, sql: string, ...values: unknown[]): Promise<unknown> {
    return Object.values((await this.get(site).broker.query(sql, values)).rows[0])[0];
  }

  async stop(): Promise<void> {
    await Promise.all(
      this.all.flatMap(({ hosts, broker }) => [hosts.killAll(), broker.close({ timeout: 0 })]),
    );
    await Promise.all(this.clusters.map((cluster) => cluster.stop()));
  }

  async #open(name: SiteName, sabotage: string): Promise<void> {
    const cluster = this.clusters[LAYOUT[name].server] as Cluster;
    await execute(cluster.url, `create database ${name}`);
    const url = cluster.url.replace(/\w+$/, name);
    const log = (line: string) => this.log(`${name} ${line}`);
    const broker = await connect({ url, log: ({ message }) => log(`producer ${message}`) });
    const hosts = new Workers(url, log, { path: HOST, args: [name] });
    this.all.push({ name, cluster, broker, hosts, observer: new Observer({ directUrl: url }) });
    await broker.deploy(servicesOf(name));
    await broker.query(`${EFFECTS_TABLE}; ${TABLES}; ${sabotage}`);
  }

  async #route(network: Network): Promise<void> {
    const wire = (from: SiteName, to: SiteName) =>
      network.wire(`${from} ${to}`, () => this.get(to).hosts.addresses);
    const addPeer = (at: SiteName, name: SiteName, allow: string[], forwardTo: string[] = []) =>
      this.value(at, "select soda.create_peer($1, $2, $3)", name, allow, forwardTo);
    for (const [site, forwardTo] of [
      ["head", ["shop"]],
      ["shop", []],
    ] as const) {
      const credential = await addPeer("relay", site, [], [...forwardTo]);
      await this.value(
        site,
        "select soda.create_forwarder('relay', $1, $2)",
        await wire(site, "relay"),
        credential,
      );
    }

    await this.value("head", "select soda.create_route('split', 'split', 'LOCAL', partition => 0)");
    const ways = [
      ["depot", await wire("head", "depot")],
      ["shop", "forwarder:relay/shop"],
    ] as const;
    for (const [i, [far, address]] of ways.entries()) {
      const sql = "select soda.create_route($1, 'split', $2, $3, partition => $4, allow => $5)";
      const credential = await addPeer(far, "head", allowedAt(far));
      await this.value("head", sql, far, address, credential, i + 1, allowedAt("head"));
      for (const role of ["batcher", "ledger", "responder", "private"]) {
        await this.value("head", "select soda.create_route($1, $1, $2)", `${far}.${role}`, address);
        await this.value(far, "select soda.create_route($1, $1, 'peer:head')", `head.${role}`);
      }
    }
  }
}
