import type { MessageType } from "../definitions/message-type.js";
import type { Addressee, Poster, PostOptions, TransactionOption } from "../definitions/messaging.js";
import { CHANNEL, type Channel, channelOf, nameOf } from "./channel.js";
import { checkKey, issuePosts } from "./post.js";
import { inCallOrder } from "./send-order.js";

/** Posting, for a broker, a transaction and a handler's context alike. */
export class Sender {
  readonly [CHANNEL]: Channel;

  constructor(channel: Channel) {
    this[CHANNEL] = channel;
  }

  post: Poster["post"] = ((to: Addressee, type: MessageType, body?: unknown, options?: PostOptions) =>
    post(this[CHANNEL], to, type, [{ key: options?.key, body }], options)) as Poster["post"];

  postMany: Poster["postMany"] = (to, type, posts, options) => post(this[CHANNEL], to, type, posts, options);
}

function post(
  home: Channel,
  to: Addressee | string,
  type: MessageType,
  posts: readonly { key?: string | undefined; body: unknown }[],
  options?: TransactionOption,
): Promise<void> {
  const channel = channelOf(options, home);
  return inCallOrder(channel, { type, bodies: posts.map(({ body }) => body) }, async (wires) => {
    const encoded = { service: nameOf(to), type, keys: posts.map(({ key }) => checkKey(key)), wires };
    await (channel.post ? channel.post(encoded) : issuePosts(channel, encoded));
  });
}
