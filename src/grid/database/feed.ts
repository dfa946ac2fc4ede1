import type { Listener } from "../../broker/listener.js";
import { textArray } from "../../database/binary-array.js";
import type { Pool } from "../../database/pool.js";
import { Pump } from "../pump.js";
import type { Feed, Follower } from "../store.js";

/** The queue id that soda.log_map_changes rings. */
const DOORBELL = 2147483620;
const READ = "select * from soda.read_map_changes($1, $2::text[], $3::text[])";

/** Reads the changes of the database's maps, for one process. */
export class DatabaseFeed implements Feed {
  readonly #followers = new Map<string, Follower>();
  readonly #pump: Pump;
  /** What to do when each of this process's open transactions has ended. */
  readonly #open = new Map<bigint, (() => void)[]>();
  /** The last transaction that wrote before anything was followed, whose keys nobody noted. */
  #lastUnnoted = 0n;
  #place: string | null = null;
  /** The last read stopped at its limit of bytes. */
  #isPartway = false;

  constructor(
    private readonly pool: Pool,
    private readonly listener: Listener,
  ) {
    this.#pump = new Pump(
      () => this.#readNow(),
      () => listener.doorbell(DOORBELL).missed(),
    );
  }

  follow(map: string, follower: Follower): void {
    this.listener.doorbell(DOORBELL).subscribe(this.#pump.ring);
    this.#followers.set(map, follower);
  }

  sync(): Promise<unknown> {
    return this.#pump.read();
  }

  review(): void {
    this.#pump.keepProcessAlive([...this.#followers.values()].some(({ wantsValues }) => wantsValues));
  }

  /**
   * Nothing tells when a caller's transaction commits, and from that moment its writes must be read.
   * So `hold` keeps its keys out of the cache, until a read has seen the transaction over.
   */
  untilOver(xid: bigint, hold: () => () => void): void {
    if (this.#followers.size === 0) {
      if (xid > this.#lastUnnoted) this.#lastUnnoted = xid;
    } else if (this.#open.has(xid)) this.#open.get(xid)?.push(hold());
    else this.#open.set(xid, [hold()]);
  }

  close(): Promise<void> {
    return this.#pump.stop();
  }

  async #readNow(): Promise<boolean> {
    if (this.#place === null) await this.#tend();
    // What a failed read left ends at an older snapshot, so it cannot count as catching up.
    if (this.#isPartway) await this.#readPages(new Map(this.#followers));
    const started = performance.now();
    const inTouch = new Map(this.#followers);
    const { found, hasUpkeep, snapshot } = await this.#readPages(inTouch);
    if (this.#settle(snapshot)) for (const follower of inTouch.values()) follower.caughtUp(started);
    if (found) this.listener.doorbell(DOORBELL).found();
    return (hasUpkeep && (await this.#tend())) || found;
  }

  /** Passes on the changes up to one snapshot. Maps that cannot be followed are taken out of `inTouch`. */
  async #readPages(inTouch: Map<string, Follower>) {
    const maps = [...inTouch.keys()];
    const observed = maps.filter((map) => inTouch.get(map)?.wantsValues);
    let found = false;
    for (;;) {
      const { rows } = await this.pool.query(READ, [this.#place, textArray(maps), textArray(observed)]);
      const { old: hasUpkeep, new: place } = rows.pop();
      const { snapshot, until } = JSON.parse(place);
      this.#place = place;
      this.#isPartway = until !== undefined;
      for (const row of rows) {
        const follower = this.#followers.get(row.map);
        if (row.key === null) follower?.gap();
        else follower?.hear(row);
        if (row.cause === "blind") inTouch.delete(row.map);
        found ||= row.key !== null;
      }
      if (!this.#isPartway) return { found, hasUpkeep: hasUpkeep === "true", snapshot };
    }
  }

  /** Releases the keys of transactions that are over. False while one with unnoted keys may be open. */
  #settle(snapshot: string): boolean {
    const [, next = "", list = ""] = snapshot.split(":");
    const running = new Set(list.split(",").filter(Boolean).map(BigInt));
    for (const [xid, releases] of this.#open) {
      if (xid >= BigInt(next) || running.has(xid)) continue;
      this.#open.delete(xid);
      for (const release of releases) release();
    }
    return [BigInt(next), ...running].every((xid) => xid > this.#lastUnnoted);
  }

  async #tend(): Promise<boolean> {
    return (await this.pool.query("select soda.tend_maps() as more")).rows[0].more;
  }
}
