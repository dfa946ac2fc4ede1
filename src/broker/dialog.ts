import type { Duration } from "../definitions/duration.js";
import type { MessageType } from "../definitions/message-type.js";
import type {
  Dialog,
  DialogOptions,
  EndOptions,
  SendOptions,
  TransactionOption,
} from "../definitions/messaging.js";
import { SodaError } from "../errors.js";
import type { Wire } from "../validation/body-codec.js";
import { type Channel, interval, scalar, typeAndBodies } from "./channel.js";
import { encodeProperties, jsonArray } from "./properties.js";
import { inCallOrder } from "./send-order.js";
import { channelFor, type Verb } from "./verb-options.js";

/** A handle, or the group's dialog with a name or on a contract. The kernel looks it up as it is used. */
type Address = [handle: string] | [handle: null, group: string, name: string | null, contract: string | null];

const HANDLE = "case when $2::uuid is null then $1::uuid else soda.find_dialog($2, $3, $4) end";
const on = (call: string) => `select d.handle, soda.${call} from (select ${HANDLE} as handle offset 0) d`;
const SEND = `select soda.send_many(${HANDLE}, $5, $6::bytea[], $7, $8::text[]::jsonb[])`;
const END = on("end_conversation(d.handle, $5, $6, $7)");
const MOVE = on("move_conversation(d.handle, $5)");
const SET_TIMER = `select soda.begin_conversation_timer(${HANDLE}, $5)`;

export class DialogHandle implements Dialog {
  readonly handle: string;
  readonly #channel: Channel;
  readonly #address: unknown[];

  constructor(channel: Channel, ...[handle, group, name, contract]: Address) {
    this.handle = handle as string;
    this.#channel = channel;
    this.#address = [handle, group, name, contract];
  }

  send(type: MessageType, body?: unknown, options?: SendOptions): Promise<void> {
    return this.#send("send()", type, [body], options);
  }

  sendMany(type: MessageType, bodies: readonly unknown[], options?: SendOptions): Promise<void> {
    // A string would be sent a character at a time.
    if (Array.isArray(bodies)) return this.#send("sendMany()", type, bodies, options);
    const hint = "Pass the type, and then an array.";
    return this.#channel.track(
      Promise.reject(new SodaError("invalid_argument", "that is not a list of bodies", { hint })),
    );
  }

  end(options?: EndOptions): Promise<void> {
    const { error, cleanup = false } = options ?? {};
    const channel = channelFor("end()", options, this.#channel);
    // With no code the far side would get a plain end, and take it for success.
    if (error == null || error.code != null)
      return this.#leave(channel, END, [error?.code, error?.description, cleanup]);
    const hint = "Pass { error: { code, description } }, with a whole number above zero as the code.";
    return channel.track(
      Promise.reject(new SodaError("invalid_argument", "the error of end() has no code", { hint })),
    );
  }

  moveTo(group: string, options?: TransactionOption): Promise<void> {
    return this.#leave(channelFor("moveTo()", options, this.#channel), MOVE, [group]);
  }

  setTimer(timeout: Duration, options?: TransactionOption): Promise<void> {
    const channel = channelFor("setTimer()", options, this.#channel);
    return this.#inOrder(channel, undefined, async () => {
      await channel.query(SET_TIMER, [...this.#address, interval(timeout, "timeout")]);
    });
  }

  #send(verb: Verb, type: MessageType, bodies: readonly unknown[], options?: SendOptions): Promise<void> {
    const channel = channelFor(verb, options, this.#channel);
    return this.#inOrder(channel, { type, bodies }, async (wires) => {
      const text = encodeProperties(options?.properties);
      const message = [...typeAndBodies(type, wires), text && jsonArray(wires.map(() => text))];
      const lone = wires.length === 1 ? channel.dialogs?.() : undefined;
      if (lone && (await lone.trySend([this.handle, ...message], wires[0]?.length ?? 0))) return;
      await channel.query(SEND, [...this.#address, ...message]);
    });
  }

  #leave(channel: Channel, sql: string, values: unknown[]): Promise<void> {
    return this.#inOrder(channel, undefined, async () => {
      const handle = await scalar(channel.query(sql, [...this.#address, ...values]));
      channel.left?.(handle, sql === MOVE ? "moved" : "ended");
    });
  }

  /** In a transaction the one session keeps the order. Outside one, each verb could get another connection. */
  #inOrder<T>(...[channel, message, issue]: Parameters<typeof inCallOrder<T>>): Promise<T> {
    const { dialogs } = channel;
    if (!dialogs) return inCallOrder(channel, message, issue);
    const inTurn = (wires: Wire[] | Promise<Wire[]>) =>
      dialogs().inTurn(this.handle, () => (wires instanceof Promise ? wires.then(issue) : issue(wires)));
    if (message?.type?.validation !== "stream") return inCallOrder(channel, message, inTurn);
    // An upload has no place in the channel's order, so its send takes its turn before it has finished.
    const uploaded = inCallOrder(channel, message, async (wires) => wires);
    uploaded.catch(() => {});
    return inCallOrder(channel, undefined, () => inTurn(uploaded));
  }
}

export interface RelatedDialogOptions extends DialogOptions {
  /** The conversation group to join. One that does not exist is created. */
  group?: string | undefined;
  /** Joins the group of this key of the initiating service. */
  key?: string | undefined;
}

/** The dialog stays on the channel it was asked of, so it can outlive the `tx` that began it. */
export function beginDialog(
  home: Channel,
  names: [from: string, to: string, contract: string],
  options: RelatedDialogOptions = {},
): Promise<DialogHandle> {
  const channel = channelFor("beginDialog()", options, home);
  return inCallOrder(channel, undefined, async () => {
    // The kernel would take the contract DEFAULT, and wait for a service with the contract's name.
    if (names[2] === undefined) {
      throw new SodaError("invalid_argument", "beginDialog() was given no contract", {
        hint: "Write beginDialog(from, to, contract), or in a handler ctx.beginDialog(to, contract).",
      });
    }
    const values = [
      ...names,
      options.group,
      interval(options.lifetime, "lifetime"),
      options.as,
      options.key,
      options.brokerInstance,
    ];
    const sql = "select soda.begin_dialog($1, $2, $3, $4, $5, name => $6, key => $7, broker_instance => $8)";
    return new DialogHandle(home, await scalar<string>(channel.query(sql, values)));
  });
}
