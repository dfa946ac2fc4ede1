import { randomUUID } from "node:crypto";
import type { SecureContext } from "node:tls";
import type { Listener } from "../broker/listener.js";
import type { Database } from "../database/database.js";
import { closed } from "../database/pool.js";
import type { Responder } from "../net/server.js";
import { secureContext, type TlsOptions } from "../net/tls.js";
import { Duty } from "../runtime/duty.js";
import { within } from "../within.js";
import type { Jobs, Lease } from "./jobs.js";
import type { Links } from "./links.js";

const RENEW_MS = 1_000;
/** With no link to dial, where a new one would be announced. */
const IDLE_MS = 5_000;
/** Enough for an exchange or two. Whatever is left then is stored, and goes with the next host. */
const DRAIN_MS = 500;

/** A process's part in the traffic between databases. The rest of this folder loads only once there is some. */
export class Transport {
  readonly #hostId = randomUUID();
  readonly #leasing = new Duty(() => this.#lease(true).catch(() => RENEW_MS));
  readonly #context: SecureContext | undefined;
  #links: Promise<Links> | undefined;
  #jobs: Jobs | undefined;
  #users = 0;
  #stopping = Promise.resolve();
  #closed = false;

  constructor(
    private readonly database: Database,
    private readonly listener: Listener,
    tls: TlsOptions = {},
  ) {
    if ((tls.cert ?? tls.key ?? tls.ca) !== undefined) this.#context = secureContext(tls);
    listener.onSignal((signal) => {
      if (signal === "links") this.#leasing.runSoon();
    });
  }

  /** Dials every link that no other process does, until the returned function is called. */
  async dial(): Promise<() => Promise<void>> {
    await this.#stopping;
    if (this.#closed) throw closed();
    if (this.#users++ === 0) this.#leasing.start();
    else this.#leasing.runSoon();
    this.#jobs?.hurry();
    return async () => {
      if (--this.#users === 0) await this.#stopDialling();
    };
  }

  /** Answers peers. */
  async responder(): Promise<Responder> {
    const [{ answerPeers }, links] = await Promise.all([import("./endpoint.js"), this.#load()]);
    return answerPeers(links, this.database.log);
  }

  /** Hands what is left to the peers that this process dials, and to those that are collecting from it. */
  async drain(graceMs: number): Promise<void> {
    if (!this.#links || graceMs <= 0) return;
    const ms = Math.ceil(Math.min(graceMs, DRAIN_MS));
    const drained = this.#links.then(({ lookout, collecting }) =>
      lookout.drain(() => [...(this.#jobs?.working ?? []), ...collecting.keys()], AbortSignal.timeout(ms)),
    );
    await within(ms, drained).catch(() => {});
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#stopDialling().catch(() => {});
  }

  #stopDialling(): Promise<void> {
    this.#stopping = this.#stopping.then(async () => {
      await this.#leasing.stop();
      if (!this.#jobs) return;
      await this.#jobs.follow([]);
      // Otherwise the leases run out within seconds.
      await this.#lease(false).catch(() => {});
    });
    return this.#stopping;
  }

  async #lease(wanted: boolean): Promise<number> {
    const hears = wanted && !(await this.listener.session()).pooled;
    const { rows } = await this.database.upkeep.query<Lease & { mine: boolean }>(
      "select * from soda.lease_links($1, $2)",
      [this.#hostId, wanted],
    );
    const leases = rows.filter(({ mine }) => mine);
    if (leases.length > 0 && !this.#jobs) {
      const [{ Jobs }, links] = await Promise.all([import("./jobs.js"), this.#load()]);
      this.#jobs = new Jobs(links, this.database.log, this.#context);
    }
    await this.#jobs?.follow(leases);
    return rows.length === 0 && !this.#jobs && hears ? IDLE_MS : RENEW_MS;
  }

  #load(): Promise<Links> {
    this.#links ??= import("./links.js").then(({ Links }) => new Links(this.database, this.listener));
    return this.#links;
  }
}
