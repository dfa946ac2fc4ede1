import { type Cluster, execute, startCluster } from "../../support/cluster.js";
import type { Link } from "../support/link.js";
import { type FaultyProxy, startProxy, viaPorts } from "../support/proxy.js";

interface Site {
  cluster?: Cluster;
  readonly proxy: FaultyProxy;
}

/** A primary and perhaps a synchronous standby, each behind a proxy. One URL names both. */
export class Servers {
  readonly url: string;

  private constructor(
    private primary: Site & { cluster: Cluster },
    private standby: Site,
  ) {
    this.url = viaPorts(primary.cluster.url, primary.proxy.port, standby.proxy.port);
  }

  static async start(): Promise<Servers> {
    // A standby must find its place in the log still there, and by default looks only every five seconds.
    const settings = { max_wal_size: "256MB", wal_keep_size: "256MB", wal_retrieve_retry_interval: "100ms" };
    const cluster = await startCluster({ settings });
    return new Servers(
      { cluster, proxy: await startProxy(cluster.port) },
      { proxy: await startProxy(cluster.port) },
    );
  }

  /** The primary, past the proxies. */
  get directUrl(): string {
    return this.primary.cluster.url;
  }

  set onStatement(listener: ((sql: string, link: Link) => void) | undefined) {
    for (const { proxy } of [this.primary, this.standby]) proxy.onStatement = listener;
  }

  /** From here on, no primary acknowledges a commit that a standby does not have. */
  async replicate(): Promise<void> {
    const { superuserUrl } = this.primary.cluster;
    await execute(superuserUrl, "alter system set synchronous_standby_names = '*'");
    await this.primary.cluster.restart();
    await this.#newStandby();
  }

  crashAndRecover(): Promise<void> {
    return this.primary.cluster.restart("immediate");
  }

  /**
   * The old primary is stopped first and never comes back, so it acknowledges nothing that the new
   * one lacks. The new one inherits the setting, and its commits wait until it has a standby too.
   */
  async failOver(): Promise<void> {
    const { cluster, proxy } = this.standby;
    if (!cluster) throw new Error("there is no standby to promote");
    await this.primary.cluster.stop();
    await cluster.promote();
    [this.primary, this.standby] = [{ cluster, proxy }, this.primary];
    await this.#newStandby();
  }

  async stop(): Promise<void> {
    await Promise.all(
      [this.primary, this.standby].flatMap(({ cluster, proxy }) => [cluster?.stop(), proxy.close()]),
    );
  }

  async #newStandby(): Promise<void> {
    this.standby.cluster = await this.primary.cluster.startStandby();
    this.standby.proxy.targetPort = this.standby.cluster.port;
    // Once a commit has been through, the standby has all that came before it.
    await execute(this.directUrl, "create table replicated (); drop table replicated");
  }
}
