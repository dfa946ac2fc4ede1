import type { Change, Claims, Held } from "../definitions/claims.js";
import type { TransactionOption } from "../definitions/messaging.js";
import { nameOf } from "../definitions/name-of.js";
import { checkCall } from "../definitions/options.js";
import type { Queryable } from "../definitions/query.js";
import { SodaError } from "../errors.js";
import { type Channel, channelOf, interval } from "./channel.js";
import { checkKey } from "./post.js";

export function claimOf(ticket: Held): string {
  const claim = typeof ticket === "string" ? ticket : ticket?.claim;
  if (typeof claim === "string" && !claim.includes("\0")) return claim;
  throw new SodaError("invalid_argument", "that is not a ticket", {
    hint: "Pass what claims.put() returned, or its claim.",
  });
}

async function first<T>(values: AsyncIterable<T>): Promise<T | undefined> {
  for await (const value of values) return value;
  return undefined;
}

/** The last call in each transaction. Its locks do not keep its own calls apart. */
const lastCalls = new WeakMap<Channel, Promise<unknown>>();

function inTurn<T>(channel: Channel, work: () => Promise<T>): Promise<T> {
  if (channel.transact) return work();
  const result = Promise.allSettled([lastCalls.get(channel)]).then(work);
  lastCalls.set(channel, result);
  return result;
}

/** The claim checks of a broker, a transaction or a handler. Their code loads on first use. */
export function claimsOn(home: Channel): Claims {
  const call = <T>(
    options: TransactionOption | undefined,
    work: (channel: Channel) => Promise<T>,
  ): Promise<T> => {
    const channel = channelOf(options, home);
    return channel.track(Promise.resolve().then(() => work(admitted(channel))));
  };
  const open = (channel: Channel, ticket: Held) =>
    inTurn(channel, async () => (await import("../payloads/stored.js")).open(channel, claimOf(ticket)));
  const run = (options: TransactionOption | undefined, sql: string, values: () => unknown[]) =>
    call(options, async (channel) => void (await inTurn(channel, () => channel.query(sql, values()))));

  const claims: Claims = {
    put: (source, options = {}) =>
      call(options, async (channel) => {
        checkCall("put()", options, { contentType: true, keepFor: true, tx: true });
        const { contentType = "application/octet-stream", keepFor } = options;
        const upload = {
          contentType,
          keepFor: interval(keepFor, "keepFor"),
          alone: channel.transact !== undefined,
        };
        return (await import("../payloads/put.js")).put(channel, source, upload);
      }),

    async *stream(ticket, options) {
      checkCall("stream()", options, { tx: true });
      yield* (await open(admitted(channelOf(options, home)), ticket)).version.stream();
    },

    fragment: (ticket, path, options) => call(options, () => first(claims.fragments(ticket, path, options))),

    async *fragments<T>(...[ticket, path, options]: Parameters<Claims["fragments"]>) {
      const { version } = await open(admitted(channelOf(options, home)), ticket);
      yield* (await import("../payloads/stored.js")).fragments(version, path, options) as AsyncIterable<T>;
    },

    patch: (ticket, changes, options) =>
      call(options, (channel) =>
        inTurn(channel, async () => {
          checkCall("patch()", options, { ifVersion: true, tx: true });
          const { patch } = await import("../payloads/stored.js");
          const work = (tx: Queryable) =>
            patch(tx, claimOf(ticket), [changes].flat() as Change[], options?.ifVersion);
          return channel.transact ? channel.transact(work) : work(channel);
        }),
      ),

    describe: (ticket, options) => call(options, async (channel) => (await open(channel, ticket)).facts),

    keep: (ticket, keepFor, options) =>
      run(options, KEEP, () => [claimOf(ticket), interval(keepFor, "keepFor") ?? null]),

    subscribe: (ticket, service, type, options) =>
      run(options, SUBSCRIBE, () => [
        claimOf(ticket),
        nameOf(service),
        nameOf(type),
        checkKey(options?.key) ?? null,
      ]),

    unsubscribe: (ticket, service, options) =>
      run(options, SUBSCRIBE, () => [claimOf(ticket), nameOf(service), null, null]),
  };
  return claims;
}

const KEEP = "select soda.keep_payload($1, $2)";
const SUBSCRIBE = "select soda.subscribe_payload($1, $2, $3, $4)";

function admitted(channel: Channel): Channel {
  channel.admit?.();
  return channel;
}
