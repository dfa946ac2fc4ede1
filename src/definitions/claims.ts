import { SodaError } from "../errors.js";
import type { Contract, InitiatorTypes } from "./contract.js";
import type { Duration } from "./duration.js";
import { type BodySource, type MessageType, messageType } from "./message-type.js";
import type { Addressee, TransactionOption } from "./messaging.js";
import { checkOptionNames } from "./options.js";

/** Stands for a payload, and is the only way to it. */
export interface Ticket {
  readonly claim: string;
  readonly contentType: string;
}

/** A ticket, or just its `claim`, as XML would carry it. */
export type Held = Pick<Ticket, "claim"> | string;

export interface PutOptions extends TransactionOption {
  /** XML and JSON types can be read and patched in parts. The default is `application/octet-stream`. */
  contentType?: string | undefined;
  /** How long it stays even if no message or group state holds its ticket. The default is an hour. */
  keepFor?: Duration | undefined;
}

export interface PathOptions {
  /** The prefixes that an XPath uses, and their URIs. */
  namespaces?: Readonly<Record<string, string>> | undefined;
  /** `"text"` gives JSON as it is written, with every digit of its numbers. */
  as?: "value" | "text" | undefined;
}

/** `value` is XML text, or a value for JSON. `json` is JSON text, for numbers that JavaScript would round. */
export type Change = { readonly path: string; readonly namespaces?: PathOptions["namespaces"] } & (
  | { readonly op: "replace" | "append"; readonly value: unknown; readonly json?: undefined }
  | { readonly op: "replace" | "append"; readonly json: string; readonly value?: undefined }
  | { readonly op: "remove"; readonly value?: undefined; readonly json?: undefined }
);

/** What observers get. */
export interface Patch {
  readonly version: number;
  readonly changes: readonly Change[];
}

export interface PayloadFacts {
  readonly contentType: string;
  readonly size: number;
  /** 1, and one more for each patch. */
  readonly version: number;
}

/** Claim checks: a payload is stored once, and messages carry its ticket. */
export interface Claims {
  put(source: BodySource | string, options?: PutOptions): Promise<Ticket>;
  /** The bytes of the version that is current when the first is asked for. */
  stream(ticket: Held, options?: TransactionOption): AsyncIterable<Buffer>;
  /** The first part that an XPath or a JSON path selects, or undefined. */
  fragment<T = unknown>(
    ticket: Held,
    path: string,
    options?: PathOptions & TransactionOption,
  ): Promise<T | undefined>;
  /** Every part that it selects, all from one version. */
  fragments<T = unknown>(
    ticket: Held,
    path: string,
    options?: PathOptions & TransactionOption,
  ): AsyncIterable<T>;
  /** Makes all of the changes, in order, or none. Each path must select one part. Returns the new version. */
  patch(
    ticket: Held,
    changes: Change | readonly Change[],
    options?: { ifVersion?: number | undefined } & TransactionOption,
  ): Promise<number>;
  describe(ticket: Held, options?: TransactionOption): Promise<PayloadFacts>;
  /** Replaces its `keepFor`, counted from now. With 0 it stays only while something holds its ticket. */
  keep(ticket: Held, keepFor: Duration, options?: TransactionOption): Promise<void>;
  /** Posts each later patch to a service, in the patch's own transaction. The key tells it which payload changed. */
  subscribe<Offered extends Contract>(
    ticket: Held,
    service: Addressee<Offered> | string,
    type: InitiatorTypes<Offered>,
    options: { key: string } & TransactionOption,
  ): Promise<void>;
  unsubscribe(ticket: Held, service: Addressee | string, options?: TransactionOption): Promise<void>;
}

export interface PayloadObserver {
  close(): Promise<void>;
}

export interface BrokerClaims extends Claims {
  /** Calls back with each patch after `since`, or from now on, in order and with none left out. */
  observe(
    ticket: Held,
    callback: (patch: Patch) => unknown,
    options?: { since?: number | undefined },
  ): Promise<PayloadObserver>;
}

/** The message that `claims.subscribe` posts. */
export function claimPatch<Name extends string>(name: Name): MessageType<Name, Patch, Patch> {
  return messageType(name, "json") as MessageType<Name, Patch, Patch>;
}

/** The body of a `checkedIn` type, whether or not it was large enough to be stored apart. Send it on as it is. */
export interface CheckedBody<Value> extends AsyncIterable<Buffer> {
  /** All of it, as the type would have given it without `checkedIn`. */
  value(): Promise<Value>;
  fragment<T = unknown>(path: string, options?: PathOptions): Promise<T | undefined>;
  fragments<T = unknown>(path: string, options?: PathOptions): AsyncIterable<T>;
}

/** An XML or JSON type whose bodies of more than `over` bytes are stored once, and read only as far as needed. */
export function checkedIn<Name extends string, In, Out>(
  type: MessageType<Name, In, Out>,
  options: { over?: number } = {},
): MessageType<Name, In | CheckedBody<Out>, CheckedBody<Out>> {
  checkOptionNames("checkedIn()", options, { over: true });
  const { over = 64 * 1024 } = options;
  if (!/xml|json/.test(type?.validation) || !(Number.isSafeInteger(over) && over >= 0)) {
    throw new SodaError("invalid_definition", "checkedIn() takes an XML or JSON message type, and a size", {
      hint: 'Pass a whole number of bytes as `over`. For other bytes, use a "stream" type.',
    });
  }
  return Object.freeze({ ...type, types: undefined, checkInOver: over });
}
