import { LRUCache } from "lru-cache";
import { scalar } from "../broker/channel.js";
import type { Listener } from "../broker/listener.js";
import { jsonArray } from "../broker/properties.js";
import { StoredSchemas } from "../broker/stored-schemas.js";
import { byteaArray, textArray } from "../database/binary-array.js";
import type { Database } from "../database/database.js";
import type { Pool } from "../database/pool.js";
import { beginGuarded } from "../database/stall-guard.js";
import type { AnyRow } from "../definitions/query.js";
import { type Label, readLabel, seal, unseal } from "./envelope.js";
import { Lookout } from "./lookout.js";
import { type Parcel, readContents } from "./manifest.js";
import { runsOf } from "./runs.js";
import { MAX_WAIT_MS, Malformed, writeFrame } from "./wire.js";

/** What a link has to say at one moment. */
export interface Outbound {
  readonly state: string;
  readonly parcels: readonly { lane: string; number: string }[];
  /** The far side's answer is awaited, or it lacks a service and may have got it since. */
  readonly expectsNews: boolean;
  /** Some could be sent, whether or not they are among these parcels. */
  readonly hasMessages: boolean;
  readonly key: Label & { secret: Buffer; farName: string };
  seal(): Buffer;
}

interface Inbound {
  readonly linkId: number;
  readonly parcels: readonly { lane: string; number: number }[];
  /** The far side lacks this side's state. */
  readonly owed: boolean;
}

/** The credential that a direct exchange is made with. */
export interface Line {
  readonly peerId: string;
  readonly generation: number;
  readonly secret: Buffer;
}

/** How an envelope came: through a forwarder, or from a caller or an address that has proved who it is. */
type Way = { forwarderId: number; from: string } | { line: Line; fromHolder: boolean };

interface Known {
  readonly link_id?: number;
  readonly secret: Buffer | null;
}

const INVALID = "The envelope's credential is not valid here.";

const STATE = `
  select s.*, k.from_holder as "fromHolder", k.peer_id as "peerId", k.holder, k.generation, k.secret, k.far_name as "farName"
  from soda.link_state($1) s, soda.link_key($1) k`;
const PARCELS = "select lane, number::text, manifest, bytes from soda.read_parcels($1, $2)";
// Both check the credential again, since it may have changed, or this database's identity, during a long wait.
const HEAR_HOLDER = `
  select l.id as "linkId", h.owed, h.missed
  from (select soda.meet_peer($1, $2, $3, $5, $6) as id offset 0) l, soda.hear(l.id, $4) h`;
const HEAR_GIVER = `
  select l.id as "linkId", h.owed, h.missed
  from (select link_id as id from soda.route_secret($1, $2, $3) where secret is not null offset 0) l, soda.hear(l.id, $4) h`;
// One statement, so that the link is not locked until the server has all the bytes.
const ACCEPT = `
  select soda.accept_parcel($1, p.head, p.runs, ($3::text[])[p.first:p.last], ($4::bytea[])[p.first:p.last],
    ($5::text[])[p.first:p.last])
  from jsonb_to_recordset($2) p (head jsonb, runs jsonb, first int, last int)`;

/** Far longer than any envelope takes to store. */
const STALL_MS = 60_000;

/** Turns what the kernel has for a link into envelopes, and back. */
export class Links {
  readonly pool: Pool;
  readonly lookout: Lookout;
  /** The links whose peers have lately called this process to collect. One that is still there calls again within a wait. */
  readonly collecting = new LRUCache<number, true>({ max: 10_000, ttl: MAX_WAIT_MS + 1_000 });
  readonly #schemas: StoredSchemas;

  constructor(
    private readonly database: Database,
    listener: Listener,
  ) {
    this.pool = database.transport;
    this.lookout = new Lookout(this.pool, listener);
    this.#schemas = new StoredSchemas(database.log);
  }

  /** Runs a statement that takes locks. It travels with its commit, and is ended if this host stalls even so. */
  async write(text: string, values: readonly unknown[]): Promise<{ rows: AnyRow[] }> {
    const [result] = await this.pool.use((session) => {
      beginGuarded(this.database, session, STALL_MS);
      return Promise.all([session.query(text, values), session.query("commit")]);
    });
    return result;
  }

  /** The state, and about `budget` bytes of parcels. With no budget it numbers nothing, so messages can still be rerouted. */
  async compose(linkId: number, budget: number): Promise<Outbound> {
    const [, , { rows: states }, parcels] = await this.pool.use((session) => {
      beginGuarded(this.database, session, STALL_MS);
      return Promise.all([
        session.query(
          budget > 0 ? "select soda.pack($1, $2)" : "select soda.check_hold($1)",
          budget > 0 ? [linkId, budget] : [linkId],
        ),
        session.query("commit"),
        session.query(STATE, [linkId]),
        budget > 0 ? session.query(PARCELS, [linkId, budget]).then(({ rows }) => rows) : [],
      ]);
    });
    const { state, expects_news: expectsNews, has_messages: hasMessages, ...key } = states[0];
    return {
      state,
      parcels,
      expectsNews,
      hasMessages,
      key,
      seal() {
        const manifest = `{"state":${state},"parcels":[${parcels.map(({ manifest }) => manifest)}]}`;
        return seal(
          key,
          key.secret,
          writeFrame(
            manifest,
            parcels.flatMap(({ bytes }) => bytes ?? []),
          ),
        );
      },
    };
  }

  /** Waits until there are parcels, or something else that is `due`. */
  next(
    linkId: number,
    budget: number,
    waitMs: number,
    signal: AbortSignal,
    due = (_: Outbound) => false,
  ): Promise<Outbound> {
    const look = () => this.compose(linkId, budget);
    return this.lookout.await(
      linkId,
      waitMs,
      signal,
      look,
      (found) => found.parcels.length > 0 || due(found),
    );
  }

  /** Stores what an envelope carries. The next `compose` acknowledges it. */
  async receive(envelope: Buffer, way: Way): Promise<Inbound> {
    const label = readLabel(envelope);
    const { fromHolder, peerId, generation, holder } = label;
    if ("line" in way && (way.line.peerId !== peerId || way.fromHolder !== fromHolder))
      throw new Malformed("The envelope is of another credential.");
    const known: Known | undefined =
      "line" in way && way.line.generation === generation ? way.line : await this.#lookUp(label);
    // The far side keeps to the old credential until it has seen the new one in use.
    if ("from" in way && known?.link_id && !known.secret)
      return { linkId: known.link_id, parcels: [], owed: true };
    if (!known?.secret) throw new Malformed(INVALID);
    const { state, parcels } = readContents(unseal(envelope, known.secret));

    const values = [peerId, generation, holder, state];
    const through = "from" in way ? [way.forwarderId, way.from] : [null, null];
    const { rows } = await (fromHolder
      ? this.write(HEAR_HOLDER, [...values, ...through])
      : this.write(HEAR_GIVER, values));
    if (!rows[0]) throw new Malformed(INVALID);
    const { linkId, owed, missed } = rows[0];
    if (missed?.length > 0) {
      const message = `this copy lacks messages that link ${linkId} delivered to the original, for: ${missed.join(", ")}`;
      this.database.log({ level: "warn", message });
    }
    if (parcels.length > 0) await this.#accept(linkId, parcels);
    return { linkId, parcels: parcels.map(({ head }) => head), owed };
  }

  async #lookUp({ fromHolder, peerId, generation, holder }: Label): Promise<Known | undefined> {
    const { rows } = await (fromHolder
      ? this.pool.query<Known>("select secret from soda.peer_secret($1, $2)", [peerId, generation])
      : this.pool.query<Known>("select * from soda.route_secret($1, $2, $3)", [peerId, generation, holder]));
    return rows[0];
  }

  async #accept(linkId: number, parcels: readonly Parcel[]): Promise<void> {
    const types = parcels.flatMap(({ messages }) => [...new Set(messages?.types)]);
    const checks = await this.#schemas.load(this.pool, "name", types);
    const readLarge = ({ body, size }: { body: number; size: number }) =>
      scalar<Buffer | null>(
        this.pool.query("select soda.read_inbound_body($1, $2, $3)", [linkId, body, size]),
      );
    const calls = [];
    let count = 0;
    for (const parcel of parcels) {
      const runs = await runsOf(parcel, checks, readLarge);
      calls.push({ head: parcel.head, runs, first: count + 1, last: count + parcel.bodies.length });
      count += parcel.bodies.length;
    }
    const keys = textArray(parcels.flatMap(({ messages }) => messages?.keys ?? [null]));
    const bodies = byteaArray(parcels.flatMap((parcel) => parcel.bodies));
    const headers = jsonArray(
      parcels.flatMap(({ messages }) => messages?.details.map((d) => d?.headers) ?? [null]),
    );
    await this.write(ACCEPT, [linkId, JSON.stringify(calls), keys, bodies, headers]);
  }
}
