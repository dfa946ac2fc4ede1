import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import type { Effect } from "./history.js";

/** With no progress for this long, what is left is stuck, and the checker will report it as lost. */
const STUCK_MS = 45_000;

/** Reads the primary between faults, with the plain driver, so that the verdict owes the client nothing. */
export class Observer {
  constructor(private readonly servers: { directUrl: string }) {}

  /** Waits until at most `most` messages are ready to be received. */
  backlogDownTo(most: number): Promise<void> {
    return this.#countDownTo(most, "hold_reason is null");
  }

  drained(): Promise<void> {
    return this.#countDownTo(0, "hold_reason is distinct from 'parked'");
  }

  async parked(): Promise<string[]> {
    const sql = "select conversation_group_id as id, error from soda.held_groups where reason = 'parked'";
    return (await this.rows(sql)).map(({ id, error }) => `${id}: ${error}`);
  }

  effects(): Promise<Effect[]> {
    return this.rows(
      "select transaction::text::float8 as transaction, snapshot, tokens from effect order by position",
    );
  }

  rows(sql: string, ...values: unknown[]) {
    return this.connected(async (client) => (await client.query(sql, values)).rows);
  }

  async connected<T>(work: (client: pg.Client) => Promise<T>): Promise<T> {
    const client = new pg.Client(this.servers.directUrl);
    await client.connect();
    try {
      return await work(client);
    } finally {
      await client.end();
    }
  }

  async #countDownTo(most: number, condition: string): Promise<void> {
    const sql = `select count(*)::int from soda.messages where ${condition}`;
    await this.connected((client) => downTo(most, async () => (await client.query(sql)).rows[0].count));
  }
}

/** Waits until the count is at most `most`. False if it stops falling: going up and down is no progress. */
export async function downTo(
  most: number,
  count: () => Promise<number>,
  stuckMs = STUCK_MS,
): Promise<boolean> {
  for (let least = Infinity, fellAt = performance.now(); performance.now() - fellAt < stuckMs; ) {
    const now = await count();
    if (now <= most) return true;
    if (now < least) [least, fellAt] = [now, performance.now()];
    await sleep(100);
  }
  return false;
}
