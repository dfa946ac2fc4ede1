import type {
  EndOptions,
  LaterOptions,
  Post,
  PostOptions,
  SendOptions,
  TransactionOption,
} from "../definitions/messaging.js";
import { type OptionNames, optionFault } from "../definitions/options.js";
import type { Publication, SubscribeOptions } from "../definitions/topics.js";
import { type Channel, channelOf, refusing } from "./channel.js";
import type { RelatedDialogOptions } from "./dialog.js";
import type { ReceiveOptions } from "./receive.js";

const TX: OptionNames<TransactionOption> = { tx: true };
const SEND: OptionNames<SendOptions> = { properties: true, tx: true };
const MESSAGE = { key: true, idempotencyKey: true, properties: true } as const;
const POST: OptionNames<PostOptions> = { ...MESSAGE, tx: true };

const OPTIONS = {
  "post()": POST,
  "postMany()": TX,
  "postLater()": { delay: true, at: true, ...POST } satisfies OptionNames<LaterOptions>,
  "cancelPost()": TX,
  "publish()": POST,
  "publishMany()": TX,
  "subscribe()": { filter: true, types: true, tx: true } satisfies OptionNames<
    SubscribeOptions & TransactionOption
  >,
  "unsubscribe()": { filter: true, tx: true },
  "beginDialog()": {
    as: true,
    lifetime: true,
    brokerInstance: true,
    group: true,
    key: true,
    tx: true,
  } satisfies OptionNames<RelatedDialogOptions>,
  "send()": SEND,
  "sendMany()": SEND,
  "end()": { error: true, cleanup: true, tx: true } satisfies OptionNames<EndOptions>,
  "moveTo()": TX,
  "setTimer()": TX,
  "receive()": {
    top: true,
    dialog: true,
    group: true,
    timeout: true,
    tx: true,
  } satisfies OptionNames<ReceiveOptions>,
} as const;

export type Verb = keyof typeof OPTIONS;

export const RECEIVE_OPTIONS = OPTIONS["receive()"];
export const POST_FIELDS: OptionNames<Post<unknown>> = { body: true, ...MESSAGE };
export const PUBLICATION_FIELDS: OptionNames<Publication<unknown>> = { topic: true, ...POST_FIELDS };

/**
 * The channel for one call of a verb. If an option is misspelt it is one that refuses the call, which
 * would otherwise lose its key's order or leave the caller's transaction.
 */
export function channelFor(verb: Verb, options: TransactionOption | undefined, home: Channel): Channel {
  const fault = optionFault(verb, options, OPTIONS[verb]);
  return fault ? refusing(home, fault) : channelOf(options, home);
}
