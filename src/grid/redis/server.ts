import { setTimeout as sleep } from "node:timers/promises";
import { Cluster, Redis } from "ioredis";
import { closed } from "../../database/pool.js";
import type { Log } from "../../log.js";
import { Duty } from "../../runtime/duty.js";
import type { Address } from "./address.js";
import { newClient, optionsOf, SILENCE_MS, silence } from "./client.js";
import { isLastWord, refusal, unconfirmed, unreachable } from "./faults.js";
import { type Argument, Lane } from "./lane.js";
import type { Script } from "./scripts.js";
import { ofServer, surveyCluster, type Topology } from "./topology.js";

const SURVEY_MS = 400;

/** One Redis, single or Cluster. The client library finds the nodes, and carries the reads. */
export class Server {
  readonly shown: string;
  /** When the survey that gave `topology` began. */
  surveyedAt = 0;
  readonly #address: Address;
  readonly #client: Redis | Cluster;
  readonly #lanes = new Map<string, Lane>();
  readonly #hearers = new Map<string, Set<(message: string) => void>>();
  readonly #surveys = new Duty(() =>
    this.#survey().then(
      () => SURVEY_MS,
      (error) => this.#surveyFailed(error),
    ),
  );
  #subscriber: Redis | Cluster | undefined;
  #topology: Topology | undefined;
  #reads = 0;
  #corked = false;
  #closed = false;

  private constructor(
    address: Address,
    readonly isCluster: boolean,
    private readonly log: Log,
  ) {
    this.shown = address.shown;
    this.#address = address;
    this.#client = newClient(address, isCluster);
  }

  static async connect(address: Address, isCluster: boolean, log: Log): Promise<Server> {
    const server = new Server(address, isCluster, log);
    await server
      .persist(performance.now() + SILENCE_MS, () => server.#survey())
      .catch(async (error) => {
        await server.close();
        throw error;
      });
    server.#surveys.start(SURVEY_MS);
    return server;
  }

  get client(): Redis | Cluster {
    return this.#client;
  }

  get topology(): Topology {
    return this.#topology as Topology;
  }

  /** One attempt at HGET. While others are under way, those of one tick leave in one write, which is most of their cost. */
  field<T>(
    hash: string,
    key: string,
    then: (text: string | null) => T,
    otherwise: () => T,
  ): Promise<Awaited<T>> {
    if (this.#client.status !== "ready") return Promise.resolve(otherwise());
    if (this.#reads++ > 0 && !this.#corked) this.#cork();
    return this.#client.hget(hash, key).then(
      (text) => {
        this.#reads--;
        return then(text);
      },
      () => {
        this.#reads--;
        return otherwise();
      },
    ) as Promise<Awaited<T>>;
  }

  /** Runs a script that changes nothing, or whose changes may be lost. `args` begins with the number of keys. */
  look(script: Script, args: Argument[]): Promise<unknown> {
    return this.#client.call("evalsha", script.sha, ...args).catch((error) => {
      if (!error.message.startsWith("NOSCRIPT")) throw error;
      return this.#client.call("eval", script.source, ...args);
    });
  }

  /** Runs a script once, and resolves when the backups have all that it did and saw. Null `backups` is those there are. */
  write(slot: number, script: Script, args: Argument[], backups: number | null): Promise<unknown> {
    const node = this.#client instanceof Cluster ? this.#client.slots[slot]?.[0] : "";
    const known = this.topology.backups.get(node as string);
    if (node === undefined || known === undefined)
      return Promise.reject(new Error("no primary is known for the key"));
    return (this.#lanes.get(node) ?? this.#newLane(node)).run(
      script,
      args,
      backups === 0 ? 0 : Math.max(known, backups ?? 0),
    );
  }

  /** Tries until the deadline, through redirections and failovers. So `attempt` must be safe to repeat. */
  async persist<T>(deadline: number, attempt: () => Promise<T>, writing = false): Promise<T> {
    if (this.#closed) throw closed();
    for (let pauseMs = 2; ; pauseMs = Math.min(2 * pauseMs, 100)) {
      try {
        return await (this.#client.status === "ready" ? attempt() : this.#by(deadline, attempt()));
      } catch (error) {
        const isFinal = isLastWord(error as Error);
        // Of a write that had been sent before, a refusal does not say that nothing was changed.
        if (isFinal && (pauseMs === 2 || !writing)) throw refusal(this.shown, error as Error);
        this.resurvey();
        if (!isFinal && !this.#closed) await sleep(pauseMs);
        if (!isFinal && !this.#closed && performance.now() < deadline) continue;
        if (writing) throw unconfirmed(this.shown, error);
        throw this.#closed ? closed() : unreachable(this.shown, error);
      }
    }
  }

  /** After a failure, which may mean that a slot has moved. */
  resurvey(): void {
    if (this.#client instanceof Cluster && !this.#closed) this.#client.refreshSlotsCache();
    this.#surveys.runSoon();
  }

  /** Only a hint: a message can be lost. Returns the function that stops listening. */
  listen(channel: string, hear: (message: string) => void): () => void {
    this.#subscriber ??= newClient(this.#address, this.isCluster).on("message", (from, message) => {
      for (const hearer of this.#hearers.get(from) ?? []) hearer(message);
    });
    const hearers = this.#hearers.get(channel) ?? new Set();
    this.#hearers.set(channel, hearers.add(hear));
    this.#subscriber.subscribe(channel).catch(() => {});
    return () => hearers.delete(hear);
  }

  async close(): Promise<void> {
    this.#closed = true;
    const stopped = this.#surveys.stop();
    for (const lane of this.#lanes.values()) lane.close();
    this.#subscriber?.disconnect();
    this.#client.disconnect();
    await stopped;
  }

  /** While the client connects, an attempt can hang for longer than the caller will wait. Others are spared the timer. */
  #by<T>(deadline: number, attempt: Promise<T>): Promise<T> {
    const ms = Math.max(deadline - performance.now(), 0);
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => reject(silence(this.#client, ms)), ms);
      attempt.then(resolve, reject).finally(() => clearTimeout(timer));
    });
  }

  #cork(): void {
    const nodes = this.#client instanceof Cluster ? this.#client.nodes("master") : [this.#client];
    const sockets = nodes.map(({ stream }) => stream);
    this.#corked = true;
    for (const socket of sockets) socket?.cork();
    process.nextTick(() => {
      this.#corked = false;
      for (const socket of sockets) socket?.uncork();
    });
  }

  #surveyFailed(error: Error): number {
    // The library would go on using a connection that has fallen silent.
    if (this.#client instanceof Redis && /timed out/.test(error.message)) this.#client.stream?.destroy();
    return SURVEY_MS / 4;
  }

  async #survey(): Promise<void> {
    const started = performance.now();
    const earlier = this.#topology;
    const found =
      this.#client instanceof Cluster
        ? await surveyCluster(this.#client, earlier)
        : ofServer(await this.#client.info("replication"), earlier);
    this.#topology = found;
    this.surveyedAt = started;
    if (!earlier || earlier.era === found.era || !(this.#client instanceof Cluster)) return;
    this.#client.refreshSlotsCache();
    for (const [node, backups] of found.backups) {
      if (backups > 0 || earlier.backups.has(node) || ![...earlier.backups.values()].some(Boolean)) continue;
      this.log({
        level: "warn",
        message: `Redis primary ${node} has no replica, so its writes have no backup`,
      });
    }
  }

  #newLane(node: string): Lane {
    if (this.#closed) throw closed();
    const [, host, port] = /^(.*):(\d+)$/.exec(node) ?? [];
    const place = host ? { host, port: Number(port) } : this.#address.nodes[0];
    const lane = new Lane({ ...optionsOf(this.#address), ...place }, () => this.#lanes.delete(node));
    this.#lanes.set(node, lane);
    return lane;
  }
}
