import type { Contract } from "../definitions/contract.js";
import type { Duration } from "../definitions/duration.js";
import type { Incoming } from "../definitions/handlers.js";
import type { Message, MessageOf, SystemMessage, TransactionOption } from "../definitions/messaging.js";
import type { Service } from "../definitions/service.js";
import { type Channel, interval } from "./channel.js";
import { decode, inForm, type Received, shortTypeName, toMessage } from "./received.js";
import { channelFor } from "./verb-options.js";

export interface ReceiveOptions extends TransactionOption {
  /** The default is all of the group's messages. */
  top?: number;
  /** Only from this dialog, given its handle. */
  dialog?: string;
  /** Only from this conversation group. */
  group?: string;
  /** How long to wait for a message. The default is not at all. */
  timeout?: Duration;
}

/** A service gives what its handlers would get. The name of a queue gives the stored bytes. */
export type ReceivedFrom<Source> =
  | SystemMessage
  | (Source extends Service<
      infer Offered extends Contract,
      infer Used extends Contract,
      unknown,
      unknown,
      unknown,
      infer Mappings
    >
      ? MessageOf<
          Incoming<{ offered: Offered; used: Used; mappings: Mappings; state: unknown; stateInput: unknown }>
        >
      : Message<string, Buffer | undefined>);

/** The name of the queue that $1 names as a queue, or else $2 as a service. */
export const QUEUE_NAME = "coalesce($1, soda.queue_of($2))";

export function sourceValues(source: Service | string): [queue: string | null, service: string | null] {
  return typeof source === "string" ? [source, null] : [null, source.name];
}

const RECEIVE = `
  select queuing_order::text as id, message_type_name as type, message_body as wire, message_key as key, peer,
    service_name as service,
    conversation_group_id as group, conversation_handle as handle, message_sequence_number::text as sequence,
    extract(epoch from message_enqueue_time)::text as "enqueuedAt",
    json_build_object('topic', topic, 'properties', properties, 'crossed', crossed)::text as headers
  from soda.receive(${QUEUE_NAME}, $3, $4, $5, $6)`;

/** Receives inside an open transaction: that of `options.tx`, or else of `home`. */
export function receiveIn(
  home: Channel,
  source: Service | string,
  options: ReceiveOptions,
): Promise<Message[]> {
  const channel = channelFor("receive()", options, home);
  return receive(channel, source, options, interval(options.timeout, "timeout"));
}

/** Takes one group's messages. `timeout` is an interval that the server waits for. */
export async function receive(
  channel: Channel,
  source: Service | string,
  { top, dialog, group }: ReceiveOptions,
  timeout: string | undefined,
  dialogChannel: Channel = channel,
): Promise<Message[]> {
  const { rows } = await channel.query(RECEIVE, [...sourceValues(source), top, dialog, group, timeout]);
  const messages: Message[] = [];
  try {
    for (const row of rows as (Received & { service: string })[]) {
      const received = { ...row, type: shortTypeName(row.type) };
      // The queue may hold other services' messages, which this one's mappings are not for.
      const form =
        typeof source === "string"
          ? undefined
          : (row.service === source.name ? source.forms : source.incoming).get(received.type);
      messages.push(
        inForm(toMessage(received, await decode(received, form, dialogChannel), dialogChannel), form),
      );
    }
  } catch (error) {
    // The caller never gets these messages, so it must not be able to commit their removal.
    await channel.query("select soda.abort('a received body could not be decoded')", []).catch(() => {});
    throw error;
  }
  return messages;
}
