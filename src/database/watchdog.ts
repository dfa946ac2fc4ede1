import type { Socket } from "node:net";
import pg from "pg";
import { internalsOf } from "./driver-client.js";
import type { Server } from "./server-list.js";
import { sqlstateOf } from "./translate-error.js";

/** How long a connection may owe an answer before the server is asked about it, and asked again. */
const SILENCE_MS = 2_500;
/** An inquiry that is this fresh serves every connection that falls silent. */
const SHARED_MS = 1_000;

const WORKING = `
  select pg_backend_pid() as own_pid, array_agg(pid) as pids,
    bool_or(state = 'disabled' or least(xact_start, query_start) < now() - interval '1 s') as any_long
  from pg_stat_activity
  where datname = current_database() and usename = session_user and pid <> pg_backend_pid()
    and wait_event_type is distinct from 'Client'`;

/** Whether the server may still be working on a client's statement. */
type Verdict = (client: pg.Client) => boolean;

/**
 * Cuts the connections that have died without a word, which TCP can take a quarter of an hour to
 * notice. A slow statement is just as silent, so it asks the server, over a new connection.
 */
export class Watchdog {
  readonly #clients = new Set<pg.Client>();
  readonly #inquiries = new Map<Server, Promise<Verdict>>();
  #stopped = false;

  /** Runs `connect`, and watches the client from then on. */
  async connect(client: pg.Client, server: Server, connect: () => Promise<unknown>): Promise<void> {
    this.#track(client);
    await connect();
    const socket = client.connection.stream as Socket;
    const traffic = () => socket.bytesRead + socket.bytesWritten;
    let doubtedAt: number | undefined;

    const onSilence = async () => {
      // It has said goodbye, and nobody is there to answer.
      if (socket.writableEnded) return void socket.destroy();
      if (internalsOf(client).readyForQuery) return;
      const before = traffic();
      const working = (await this.#ask(server))(client);
      if (socket.destroyed || traffic() !== before) return;
      // Twice, since the first time the answer may have been on its way.
      if (!working && doubtedAt === before) return this.#cut(client);
      doubtedAt = working ? undefined : before;
      socket.setTimeout(SILENCE_MS);
    };
    socket.setTimeout(SILENCE_MS).on("timeout", () => void onSilence());
  }

  /** Cuts every connection, even those that are still being made. */
  cutAll(): void {
    this.#stopped = true;
    for (const client of this.#clients) client.connection.stream.destroy();
  }

  #track(client: pg.Client): void {
    this.#clients.add(client);
    client.once("end", () => this.#clients.delete(client));
  }

  #cut(dead: pg.Client): void {
    dead.connection.stream.destroy(new Error("the server has stopped answering on it"));
    // The idle ones have probably gone the same way, and each would take as long to find out.
    for (const client of this.#clients) {
      if (internalsOf(client).readyForQuery && client.getTransactionStatus() === "I")
        client.connection.stream.destroy();
    }
  }

  #ask(server: Server): Promise<Verdict> {
    const inquiry =
      this.#inquiries.get(server) ??
      this.#inquire(server).finally(() => {
        setTimeout(() => this.#inquiries.delete(server), SHARED_MS).unref();
      });
    this.#inquiries.set(server, inquiry);
    return inquiry;
  }

  async #inquire({ config }: Server): Promise<Verdict> {
    if (this.#stopped) return () => false;
    const probe = new pg.Client({ ...config, query_timeout: 4 * SILENCE_MS }).on("error", () => {});
    this.#track(probe);
    let connected = false;
    try {
      await probe.connect();
      connected = true;
      const [{ own_pid, pids, any_long }] = (await probe.query(WORKING)).rows;
      // A pooler hides which session is whose, so any long statement might be the client's.
      if (own_pid !== internalsOf(probe).processID) return () => any_long === true;
      return (client) => pids?.includes(internalsOf(client).processID) === true;
    } catch (error) {
      // A server that is full, or a pooler that is busy, is alive and has told us nothing.
      const alive = connected || sqlstateOf(error) !== undefined;
      return () => alive;
    } finally {
      void probe.end();
    }
  }
}
