import type { SecureContext } from "node:tls";
import { describeError } from "../errors.js";
import type { Log } from "../log.js";
import { HttpClient } from "../net/client.js";
import { exchangeDirectly, type Shift } from "./direct.js";
import { collectFromForwarder, leaveWithForwarder } from "./forwarded.js";
import { type Destination, Hop } from "./hop.js";
import { Job } from "./job.js";
import type { Links } from "./links.js";

export interface Lease extends Destination {
  /** For a forwarder: the links that go through it. */
  readonly carries: number[];
}

/** A job for each link that this process has leased. */
export class Jobs {
  /** By all that the job was started with, so that a new address or credential gets a new one. */
  readonly #running = new Map<string, Job>();
  readonly #owed = new Set<number>();
  readonly #refusals = new Map<string, string>();
  readonly #client: HttpClient;

  constructor(
    private readonly links: Links,
    private readonly log: Log,
    tls: SecureContext | undefined,
  ) {
    this.#client = new HttpClient(tls);
  }

  async follow(leases: readonly Lease[]): Promise<void> {
    const stale = new Map(this.#running);
    const keep = (linkId: number, to: Destination, work: (shift: Shift) => Promise<void>) => {
      const key = JSON.stringify([linkId, to]);
      if (!stale.delete(key))
        this.#running.set(key, new Job(this.links, this.log, linkId, new Hop(this.#client, to), work));
    };
    for (const { carries, ...to } of leases) {
      if (to.kind === "route") keep(to.id, to, exchangeDirectly);
      else keep(to.id, to, (shift) => collectFromForwarder(shift, this.#owed, this.#refused));
      for (const linkId of carries)
        keep(linkId, to, (shift) => leaveWithForwarder(shift, linkId, this.#owed));
    }
    for (const key of stale.keys()) this.#running.delete(key);
    await Promise.all([...stale.values()].map((job) => job.stop()));
    if (this.#running.size === 0) this.#client.close();
  }

  hurry(): void {
    for (const job of this.#running.values()) job.hurry();
  }

  /** The links whose jobs are not failing. */
  get working(): number[] {
    return [...this.#running.values()].flatMap((job) => (job.isFailing ? [] : job.linkId));
  }

  /** Nothing can tell the sender, so this line is all there is to see. */
  readonly #refused = (from: string, error: unknown): void => {
    const problem = describeError(error);
    if (this.#refusals.get(from) === problem) return;
    if (this.#refusals.size > 1000) this.#refusals.clear();
    this.#refusals.set(from, problem);
    this.log({ level: "warn", message: `an envelope forwarded from "${from}" was dropped: ${problem}` });
  };
}
