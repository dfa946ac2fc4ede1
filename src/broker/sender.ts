import type { Claims } from "../definitions/claims.js";
import type { MessageType } from "../definitions/message-type.js";
import type {
  Addressee,
  LaterOptions,
  Poster,
  PostOptions,
  TransactionOption,
} from "../definitions/messaging.js";
import { nameOf } from "../definitions/name-of.js";
import { didYouMean } from "../definitions/nearest-name.js";
import type { Publisher, PublishOptions } from "../definitions/topics.js";
import { SodaError } from "../errors.js";
import { CHANNEL, type Channel, interval, scalar, toBytes } from "./channel.js";
import { claimsOn } from "./claims.js";
import { checkKey, issuePosts } from "./post.js";
import { encodeProperties } from "./properties.js";
import { inCallOrder } from "./send-order.js";
import { topicText } from "./topics.js";
import { channelFor, POST_FIELDS, PUBLICATION_FIELDS } from "./verb-options.js";

type AnyPost = Pick<PostOptions, "key" | "idempotencyKey" | "properties"> & { topic?: string; body: unknown };

/** In place of a service: each message names its topic. */
const TOPICS = Symbol("topics");

/** Posting and publishing, for a broker, a transaction and a handler's context alike. */
export class Sender {
  readonly [CHANNEL]: Channel;

  constructor(channel: Channel) {
    this[CHANNEL] = channel;
  }

  /** Claim checks. Those of a transaction or a handler are part of it. */
  get claims(): Claims {
    return claimsOn(this[CHANNEL]);
  }

  post = ((to: Addressee, type: MessageType, body?: unknown, options?: PostOptions) => {
    const posts = [
      { key: options?.key, idempotencyKey: options?.idempotencyKey, properties: options?.properties, body },
    ];
    return post(channelFor("post()", options, this[CHANNEL]), to, type, posts, (stored) => stored > 0);
  }) as Poster["post"];

  postMany: Poster["postMany"] = (to, type, posts, options) => {
    const channel = channelFor("postMany()", options, this[CHANNEL]);
    const fault = listFault("post", posts, POST_FIELDS);
    return fault ? channel.track(Promise.reject(fault)) : post(channel, to, type, posts, (stored) => stored);
  };

  postLater: Poster["postLater"] = (to, type, body, options) =>
    postLater(channelFor("postLater()", options, this[CHANNEL]), nameOf(to), type, body, options);

  publish = ((topic: string, type: MessageType, body?: unknown, options?: PublishOptions) => {
    const posts = [
      {
        topic,
        key: options?.key,
        idempotencyKey: options?.idempotencyKey,
        properties: options?.properties,
        body,
      },
    ];
    return post(channelFor("publish()", options, this[CHANNEL]), TOPICS, type, posts, (stored) => stored > 0);
  }) as Publisher["publish"];

  publishMany: Publisher["publishMany"] = (type, publications, options) => {
    const channel = channelFor("publishMany()", options, this[CHANNEL]);
    const fault = listFault("publication", publications, PUBLICATION_FIELDS);
    if (fault) return channel.track(Promise.reject(fault));
    return post(channel, TOPICS, type, publications, (stored) => stored);
  };

  /** Only a broker can wait for a reply. This tells JavaScript so, and takes no arguments in TypeScript. */
  request(..._: never[]): Promise<unknown> {
    return this[CHANNEL].track(Promise.reject(requestInTransaction()));
  }

  cancelPost = (id: string, options?: TransactionOption): Promise<boolean> => {
    const channel = channelFor("cancelPost()", options, this[CHANNEL]);
    return inCallOrder(channel, undefined, () =>
      scalar<boolean>(channel.query("select soda.cancel_post($1)", [id])),
    );
  };
}

export function requestInTransaction(): SodaError {
  return new SodaError("inside_transaction", "request() cannot be used inside a transaction", {
    hint: "The message would leave only at commit. Begin a dialog, and handle its reply as a message.",
  });
}

function listFault(noun: string, list: unknown, fields: Record<string, true>): SodaError | undefined {
  if (!Array.isArray(list) || !list.every((item) => typeof item === "object" && item !== null)) {
    return new SodaError("invalid_argument", `that is not a list of ${noun}s`, {
      hint: `Pass the type, and then an array of { ${Object.keys(fields).join(", ")} }.`,
    });
  }
  // Rows and received messages have further fields, so only a slip for one that is missing is refused.
  const passed = new Set<string>();
  for (const item of list) {
    for (const name in item) {
      if (fields[name] === true || passed.has(name)) continue;
      // By edits alone, "seq" and "qty" would be slips for "key".
      const initial = name.charAt(0).toLowerCase();
      const missing = Object.keys(fields).filter((field) => field[0] === initial && !(field in item));
      const hint = didYouMean(
        name,
        missing.map((field) => ({ name: field })),
      ).trim();
      if (hint) return new SodaError("invalid_argument", `a ${noun} has no field "${name}"`, { hint });
      passed.add(name);
    }
  }
  return undefined;
}

function post<T>(
  channel: Channel,
  to: Addressee | string | typeof TOPICS,
  type: MessageType,
  posts: readonly AnyPost[],
  result: (stored: number) => T,
): Promise<T> {
  return inCallOrder(channel, { type, bodies: posts.map(({ body }) => body) }, async (wires) => {
    const once = posts.some(({ idempotencyKey }) => idempotencyKey !== undefined);
    const encoded = {
      service: to === TOPICS ? undefined : nameOf(to),
      topics: to === TOPICS ? posts.map(({ topic }) => topicText(topic)) : undefined,
      type,
      keys: posts.map(({ key }) => checkKey(key)),
      idempotencyKeys: once ? posts.map(({ idempotencyKey }) => checkKey(idempotencyKey)) : undefined,
      wires,
      properties: posts.map(({ properties }) => encodeProperties(properties)),
    };
    return result(await (channel.post ? channel.post(encoded) : issuePosts(channel, encoded)));
  });
}

const POST_LATER = `
  select soda.post_later($1, $2, $3, $4::bytea, coalesce($5::timestamptz, clock_timestamp() + $6::interval), $7, $9::text::jsonb)::text
  where soda.first_use($1, $8)`;

function postLater(
  channel: Channel,
  service: string,
  type: MessageType,
  body: unknown,
  { key, at, delay, idempotencyKey, properties }: LaterOptions = {} as LaterOptions,
): Promise<string | undefined> {
  return inCallOrder(channel, { type, bodies: [body] }, ([wire]) => {
    if (
      at === undefined
        ? delay === undefined
        : delay !== undefined || !(at instanceof Date) || Number.isNaN(+at)
    ) {
      throw new SodaError("invalid_argument", "a delayed post needs one time", {
        hint: "Pass either delay, a duration, or at, a valid Date.",
      });
    }
    const when = [at?.toISOString(), interval(delay, "delay")];
    const values = [
      service,
      checkKey(key),
      type.name,
      toBytes(wire),
      ...when,
      type.fingerprint,
      checkKey(idempotencyKey),
      encodeProperties(properties),
    ];
    return scalar<string | undefined>(channel.query(POST_LATER, values));
  });
}
