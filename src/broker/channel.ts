import { byteaArray } from "../database/binary-array.js";
import { adapt, notATransaction } from "../database/orm/adapters.js";
import { type Duration, toMs } from "../definitions/duration.js";
import type { MessageType } from "../definitions/message-type.js";
import type { TransactionOption } from "../definitions/messaging.js";
import type { AnyRow, Queryable } from "../definitions/query.js";
import { SodaError } from "../errors.js";
import { codecFor, type Wire } from "../validation/body-codec.js";
import { checkIn } from "./checked-body.js";
import { upload } from "./large-body.js";
import type { LoneDialogs } from "./lone-dialogs.js";
import type { Posts } from "./post.js";

/** Where a verb's statements go: a pool or an open transaction. */
export interface Channel extends Queryable {
  /** Lets a transaction wait for the verb before it commits. */
  track<T>(verb: Promise<T>): Promise<T>;
  /** Throws if the channel cannot be used from where the verb was called. */
  admit?(): void;
  /** Stores posts as one transaction, on a channel that is not one already. */
  post?(posts: Posts): Promise<number>;
  /** Likewise for the verbs of dialogs. */
  dialogs?(): LoneDialogs;
  /** Runs several statements as one transaction, on a channel that is not one already. */
  transact?<T>(work: (tx: Queryable) => Promise<T>): Promise<T>;
  /** Told of each dialog that ends or moves away. */
  left?(handle: string, how: "ended" | "moved"): void;
}

export const CHANNEL = Symbol("channel");

/** The channel that `options.tx` names, if it names one. */
export function channelOf(options: TransactionOption | undefined, otherwise: Channel): Channel {
  const tx = options?.tx;
  if (tx === undefined) return otherwise;
  const own = (tx as { [CHANNEL]?: Channel } | null)?.[CHANNEL];
  // A broker has a channel too, on which each verb commits by itself.
  if (own) return own.post ? refusing(otherwise, notATransaction()) : own;
  const known = foreign.get(tx);
  if (known) return known;
  const query = adapt(tx);
  if (!query) return refusing(otherwise, notATransaction());
  const channel: Channel = { track: (verb) => verb, query };
  foreign.set(tx, channel);
  return channel;
}

/** One channel for each of the caller's transactions, so that its verbs keep their order. */
const foreign = new WeakMap<object, Channel>();

/** Fails a verb as `home` would, so that a handler fails even if it has not awaited the verb. */
export function refusing(home: Channel | undefined, error: SodaError): Channel {
  return { track: (verb) => home?.track(verb) ?? verb, query: () => Promise.reject(error) };
}

/** Checks and encodes bodies. Synchronous once the type is loaded, so that calls keep their order. */
export function encode(
  type: MessageType,
  bodies: readonly unknown[],
  store: Queryable,
): Wire[] | Promise<Wire[]> {
  if (typeof type?.validation !== "string") {
    throw new SodaError("invalid_argument", "the message type is not a definition", {
      hint: "Pass the value that messageType() returned.",
    });
  }
  if (type.validation === "stream") return upload(store, bodies);
  if (type.checkInOver !== undefined) return checkIn(type, bodies, store);
  const codec = codecFor(type);
  if (codec instanceof Promise) return codec.then(() => encode(type, bodies, store));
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

export function toBytes(wire: Wire | undefined): Buffer | null | undefined {
  return typeof wire === "string" ? Buffer.from(wire) : wire;
}

export function interval(duration: Duration | undefined, what: string): string | undefined {
  return duration === undefined ? undefined : `${toMs(duration, what).toFixed(3)} ms`;
}

export async function scalar<T = string>(result: Promise<{ rows: AnyRow[] }>): Promise<T> {
  return Object.values<T>((await result).rows[0] ?? {})[0] as T;
}
