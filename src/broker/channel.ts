import { byteaArray } from "../database/binary-array.js";
import { translateError } from "../database/translate-error.js";
import { type Duration, toMs } from "../definitions/duration.js";
import type { MessageType } from "../definitions/message-type.js";
import type { TransactionOption } from "../definitions/messaging.js";
import type { AnyRow, Queryable } from "../definitions/query.js";
import { SodaError } from "../errors.js";
import { codecFor, type Wire } from "../validation/body-codec.js";
import type { Posts } from "./post.js";

/** Where a verb's statements go: a pool or an open transaction. */
export interface Channel extends Queryable {
  /** Lets a transaction wait for the verb before it commits. */
  track<T>(verb: Promise<T>): Promise<T>;
  /** Throws if the channel cannot be used from where the verb was called. */
  admit?(): void;
  /** Stores posts as one transaction, on a channel that is not one already. */
  post?(posts: Posts): Promise<unknown>;
  /** Told of each dialog that ends or moves away. */
  left?(handle: string, how: "ended" | "moved"): void;
}

export const CHANNEL = Symbol("channel");

/** The channel that `options.tx` names, if it names one. */
export function channelOf({ tx }: TransactionOption = {}, otherwise: Channel): Channel {
  if (tx === undefined) return otherwise;
  const own = (tx as { [CHANNEL]?: Channel } | null)?.[CHANNEL];
  if (own) return own;
  // A pool would run the statement on any connection, outside the caller's transaction.
  if (typeof tx?.query !== "function" || "idleCount" in tx) return REFUSING;
  const channel = foreign.get(tx) ?? {
    track: (verb) => verb,
    query: (text, values) =>
      tx.query(text, values).catch((error) => {
        throw translateError(error);
      }),
  };
  foreign.set(tx, channel);
  return channel;
}

/** One channel for each of the caller's connections, so that its verbs keep their order. */
const foreign = new WeakMap<object, Channel>();

const REFUSING: Channel = {
  track: (verb) => verb,
  query: async () => {
    throw new SodaError("invalid_argument", "tx is not a transaction", {
      hint: "Pass the tx of broker.transaction(), or the pg client (not the pool) on which you ran BEGIN.",
    });
  },
};

/** Checks and encodes bodies. Synchronous once the type is loaded, so that calls keep their order. */
export function encode(type: MessageType, bodies: readonly unknown[]): Wire[] | Promise<Wire[]> {
  if (typeof type?.validation !== "string") {
    throw new SodaError("invalid_argument", "the message type is not a definition", {
      hint: "Pass the value that messageType() returned.",
    });
  }
  const codec = codecFor(type);
  if (codec instanceof Promise) return codec.then(() => encode(type, bodies));
  const wires: (Wire | Promise<Wire>)[] = [];
  try {
    for (const body of bodies) wires.push(codec.encode(body));
  } catch (error) {
    if (!wires.some(isPromise)) throw error;
    wires.push(Promise.reject(error));
  }
  return wires.some(isPromise) ? Promise.all(wires) : (wires as Wire[]);
}

function isPromise(value: unknown): boolean {
  return value instanceof Promise;
}

/** The last three arguments of the kernel's `_many` functions. */
export function typeAndBodies(type: MessageType, wires: readonly Wire[]): unknown[] {
  return [type.name, byteaArray(wires), type.fingerprint];
}

export function interval(duration: Duration | undefined, what: string): string | undefined {
  return duration === undefined ? undefined : `${toMs(duration, what).toFixed(3)} ms`;
}

export function nameOf(named: { readonly name: string } | string): string {
  return typeof named === "string" ? named : named?.name;
}

export async function scalar<T = string>(result: Promise<{ rows: AnyRow[] }>): Promise<T> {
  return Object.values<T>((await result).rows[0] ?? {})[0] as T;
}
