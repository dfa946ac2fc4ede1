import { SodaError } from "../errors.js";
import type { Claims } from "./claims.js";
import type { Contract, FollowUpsTo, InitiatorTypes, RepliesTo, TargetTypes } from "./contract.js";
import type { Duration } from "./duration.js";
import type { Ends, Mapped } from "./mapping.js";
import type { MapOpener } from "./maps.js";
import type { BodyOut, MessageType } from "./message-type.js";
import type {
  Addressee,
  BodyAnd,
  Dialog,
  DialogOptions,
  DialogTimerMessage,
  EndMessage,
  EndOptions,
  ErrorMessage,
  Message,
  OpenDialog,
  Poster,
  SendOptions,
} from "./messaging.js";
import { checkOptionNames, type OptionNames } from "./options.js";
import type { Querier } from "./query.js";
import type { LiveMessage, Publisher } from "./topics.js";

/** What the compiler knows about a service. */
export interface Shape {
  offered: Contract;
  used: Contract;
  mappings?: unknown;
  /** What `ctx.state` holds, and what `ctx.setState` takes. */
  state: unknown;
  stateInput: unknown;
  /** What `ctx.db` holds. */
  db?: unknown;
}

/** The transaction that a handler runs in. It ends when the handler returns. */
export interface HandlerTransaction<Db = unknown> extends Querier, Poster, Publisher {
  /** What the service's `db` function returned: an ORM whose statements run in this transaction. */
  readonly db: Db;
  /** A map whose calls are part of this transaction. */
  readonly map: MapOpener;
  /** Claim checks whose calls are part of this transaction. */
  readonly claims: Claims;
  /** Aborted at the deadline, or when the broker closes. */
  readonly signal: AbortSignal;
}

export interface Context<S extends Shape = Shape, Reply extends MessageType = never>
  extends HandlerTransaction<S["db"]> {
  /** The conversation group's id, and its key if it has one. */
  readonly group: string;
  readonly key: string | undefined;
  /** 1 for the message's first attempt. */
  readonly attempt: number;
  readonly state: S["state"];
  /** Replaces the group's state. Undefined clears it. */
  setState(state: S["stateInput"]): Promise<void>;
  /** Sends on the message's own dialog. */
  reply<Type extends Reply>(type: Type, ...rest: BodyAnd<Type, Omit<SendOptions, "tx">>): Promise<void>;
  /** Ends the message's own dialog. */
  end(options?: EndOptions): Promise<void>;
  /** Begins a dialog in this group, so that its replies arrive here. */
  beginDialog<Used extends S["used"], Offered extends Contract>(
    to: Offering<Offered, Used> | string,
    contract: Used,
    options?: DialogOptions,
  ): Promise<OpenDialog<InitiatorTypes<Used>>>;
  /** This group's open dialog on a contract. */
  dialog<C extends S["offered"] | S["used"]>(contract: C): Dialog<SendableOn<S, C>>;
  /** This group's open dialog with a name. */
  dialog(name: string): Dialog<InitiatorTypes<S["used"]>>;
  /** Sets or replaces a timer of the group, which outlives any one dialog. It arrives as `timer`. */
  setTimer(name: string, timeout: Duration): Promise<void>;
  clearTimer(name: string): Promise<void>;
}

/** A service, provided that it offers the contract. */
export type Offering<Offered extends Contract, Wanted> = Addressee<Offered> &
  ([Wanted] extends [Offered] ? unknown : { "does not offer the contract": never });

type SendableOn<S extends Shape, C extends Contract> =
  (C extends S["offered"] ? TargetTypes<C> : never) | (C extends S["used"] ? InitiatorTypes<C> : never);

type Arriving<S extends Shape> =
  InitiatorTypes<S["offered"]> | TargetTypes<S["used"]> | Ends<S["mappings"], "from">;
export type Incoming<S extends Shape> = Extract<Mapped<Arriving<S>, S["mappings"]>, MessageType>;

/** What may be sent back for any type that arrives as this form. */
type Replies<S extends Shape, Form, Type = Arriving<S>> = Type extends unknown
  ? Mapped<Type, S["mappings"]> extends Form
    ? RepliesTo<S["offered"], Type> | FollowUpsTo<S["used"], Type>
    : never
  : never;

export type IncomingMessage<S extends Shape, Type = Incoming<S>> = Type extends MessageType
  ? Message<Type["name"], BodyOut<Type>, Replies<S, Type>>
  : never;

export type Handler<M, C> = (message: M, ctx: C) => unknown;

/** One for each message type that can arrive. While `S` is being inferred, that could be any name. */
export type MessageHandlers<S extends Shape, Mode = "exactly-once"> = {
  [Name in Incoming<S>["name"]]: Name extends keyof SystemHandlers<Shape>
    ? unknown
    : Handler<
        [Mode] extends ["exactly-once" | "at-least-once"]
          ? IncomingMessage<S, Named<S, Name>>
          : LiveMessage<Named<S, Name>>,
        [Mode] extends ["exactly-once"] ? ContextFor<S, Name> : LooseContext
      >;
};

/** The `ctx` of code that holds no transaction. */
export interface LooseContext {
  /** Aborted at the deadline, or when the broker closes. */
  readonly signal: AbortSignal;
  readonly attempt: number;
}

type Named<S extends Shape, Name> = Extract<Incoming<S>, { name: Name }>;
type ContextFor<S extends Shape, Name> = Context<S, Replies<S, Named<S, Name>>>;

export interface SystemHandlers<S extends Shape> {
  /** The far side has ended a dialog. End this side here; with no handler, the runtime does. */
  end?: Handler<EndMessage, Context<S>>;
  /** A dialog has failed. End this side here; with no handler, the group is parked. */
  error?: Handler<ErrorMessage, Context<S>>;
  timer?: Handler<string, Context<S>>;
  dialogTimer?: Handler<DialogTimerMessage<Outgoing<S>>, Context<S, Outgoing<S>>>;
}

type Outgoing<S extends Shape> = SendableOn<S, S["offered"] | S["used"]>;

export interface BatchContext<S extends Shape = Shape> extends HandlerTransaction<S["db"]> {
  /** The context of one message of the batch, to reply to it or to use its group's state. */
  for<M extends IncomingMessage<S>>(message: M): ContextFor<S, M["type"]>;
}

/** A message that has used up its attempts, and now holds up its group. */
export interface Parked extends Pick<Message, "id" | "type" | "key" | "group"> {
  readonly attempts: number;
  readonly error: unknown;
}

export interface External<M = Message, C = Context, Result = unknown> {
  /** Holds no transaction or connection, and runs at least once. The group waits for it. */
  run(message: M, ctx: LooseContext): Result;
  /** Runs in the transaction that acknowledges the message. */
  commit?(result: Awaited<Result>, ctx: C & { readonly message: M }): unknown;
}

const STEPS: OptionNames<External> = { run: true, commit: true };
const EXTERNAL = Symbol.for("pg-soda.external");

/** A handler for work outside the database, such as e-mail or HTTP. */
export function external<M, C, Result>(steps: External<M, C, Result>): Handler<M, C> {
  if (typeof steps?.run !== "function" || typeof (steps.commit ?? steps.run) !== "function") {
    throw new SodaError("invalid_definition", "external() has no run function, or a commit that is not one", {
      hint: "Write external({ run(message) {}, commit(result, ctx) {} }). The commit may be left out.",
    });
  }
  checkOptionNames("external()", steps, STEPS);
  // A function, because only then does the compiler wait for the service's contracts to infer M.
  const handler = () => {
    throw new TypeError("an external handler is run by the broker, and only from a service's `on`");
  };
  return Object.assign(handler, { [EXTERNAL]: steps });
}

export function externalSteps(handler: unknown): External | undefined {
  return (handler as { [EXTERNAL]?: External } | undefined)?.[EXTERNAL];
}

/** The type of `ctx`, for a function that handlers share. Name only the parts of the service that it uses. */
export type ContextOf<Parts extends Partial<Shape>, Reply extends MessageType = never> = Context<
  Omit<{ db: unknown; offered: never; used: never; state: unknown; stateInput: never }, keyof Parts> &
    Parts extends infer S extends Shape
    ? S
    : never,
  Reply
>;
