import { CHANNEL, type Channel, interval } from "../broker/channel.js";
import { beginDialog, DialogHandle } from "../broker/dialog.js";
import { mapsIn } from "../broker/maps.js";
import { withTrace } from "../broker/properties.js";
import { decode } from "../broker/received.js";
import type { Scope } from "../broker/scope.js";
import { inCallOrder } from "../broker/send-order.js";
import { Sender } from "../broker/sender.js";
import type { Contract } from "../definitions/contract.js";
import type { Duration } from "../definitions/duration.js";
import type { HandlerTransaction } from "../definitions/handlers.js";
import type { MapOpener } from "../definitions/maps.js";
import type { MessageType } from "../definitions/message-type.js";
import type {
  Addressee,
  Dialog,
  DialogOptions,
  EndOptions,
  Message,
  SendOptions,
} from "../definitions/messaging.js";
import { nameOf } from "../definitions/name-of.js";
import type { QueryResult } from "../definitions/query.js";
import type { Service } from "../definitions/service.js";
import { SodaError } from "../errors.js";
import type { Claimed } from "./claim.js";
import type { Effects } from "./effects.js";
import { type HasDb, lendToOrm, ormOf } from "./orm.js";

/** Handlers run the same few statements over and over, so theirs are prepared. Verbs are bound, for `{ reply }`. */
export class HandlerBase extends Sender implements HandlerTransaction {
  readonly #scope: Scope;
  readonly #withDb: HasDb;
  protected readonly effects: Effects;

  constructor(scope: Scope, channel: Channel, withDb: HasDb, effects: Effects) {
    super(channel);
    this.#scope = scope;
    this.#withDb = withDb;
    this.effects = effects;
    if (withDb.db) lendToOrm(scope, effects);
  }

  get db(): unknown {
    return ormOf(this.#withDb, this.#scope);
  }

  get map(): MapOpener {
    return mapsIn(this.#scope);
  }

  get signal(): AbortSignal {
    return this.#scope.signal;
  }

  query = <Row>(sql: string, values: readonly unknown[] = []): Promise<QueryResult<Row>> => {
    if (this.#scope.open) this.effects.savepoints.follow(sql, this.effects.mark);
    return this.#scope.call(sql, [values], "prepared");
  };

  queryMany = <Row>(sql: string, valueLists: readonly (readonly unknown[])[]): Promise<QueryResult<Row>> =>
    this.#scope.call(sql, valueLists, "prepared");
}

/** The `ctx` of code that works in one conversation group. `Context` in the definitions gives it its types. */
export class GroupContext extends HandlerBase {
  readonly #service: Service;

  constructor(
    scope: Scope,
    channel: Channel,
    service: Service,
    effects: Effects,
    readonly group: string,
    readonly key: string | undefined,
    withDb: HasDb = service,
  ) {
    super(scope, channel, withDb, effects);
    this.#service = service;
  }

  get state(): unknown {
    return this.effects.states.get(this.group);
  }

  setState = (state: unknown): Promise<void> => {
    const type = this.#service.stateType;
    const channel = this[CHANNEL];
    return inCallOrder(
      channel,
      type && state !== undefined ? { type, bodies: [state] } : undefined,
      async ([wire]) => {
        if (!type) {
          throw new SodaError("invalid_definition", `service "${this.#service.name}" has no state schema`, {
            hint: "Give it one: service(name, { state: schema }).",
          });
        }
        await channel.query("select soda.set_group_state($1, $2, $3, $4)", [
          this.#service.name,
          this.group,
          wire,
          this.key,
        ]);
        this.effects.states.set(
          this.group,
          wire ? await decode({ type: type.name, wire }, type, channel) : undefined,
        );
      },
    );
  };

  beginDialog = (
    to: Addressee | string,
    contract: Contract,
    options?: DialogOptions,
  ): Promise<DialogHandle> => {
    const related = { ...options, group: this.group, key: this.key };
    return beginDialog(this[CHANNEL], [this.#service.name, nameOf(to), nameOf(contract)], related);
  };

  dialog = (which: Contract | string): Dialog => this.findDialog(which);

  setTimer = (name: string, timeout: Duration): Promise<void> =>
    this.#changeTimer(name, () => interval(timeout ?? Number.NaN, "timeout"));

  clearTimer = (name: string): Promise<void> => this.#changeTimer(name, () => undefined);

  protected findDialog(which: Contract | string): Dialog {
    if (typeof which === "string") return new DialogHandle(this[CHANNEL], null, this.group, which, null);
    return new DialogHandle(this[CHANNEL], null, this.group, null, which.name);
  }

  #changeTimer(name: string, timeout: () => string | undefined): Promise<void> {
    const channel = this[CHANNEL];
    return inCallOrder(channel, undefined, async () => {
      const values = [this.#service.name, this.group, name, timeout(), this.key, withTrace(undefined)];
      await channel.query("select soda.set_group_timer($1, $2, $3, $4, $5, $6)", values);
      this.effects.timerChanged(this.group, name);
    });
  }
}

/** The `ctx` of one message. */
export class MessageContext extends GroupContext {
  readonly attempt: number;
  readonly #contract: string | undefined;

  constructor(
    scope: Scope,
    channel: Channel,
    service: Service,
    claimed: Claimed,
    readonly message: Message,
    effects: Effects,
  ) {
    super(scope, channel, service, effects, claimed.group, message.key);
    this.attempt = claimed.attempts + 1;
    this.#contract = claimed.contract;
  }

  reply = (type: MessageType, body?: unknown, options?: SendOptions): Promise<void> =>
    this.message.dialog?.send(type, body, options) ?? this.#noDialog("reply to");

  end = (options?: EndOptions): Promise<void> => this.message.dialog?.end(options) ?? this.#noDialog("end");

  protected override findDialog(which: Contract | string): Dialog {
    const isOwn = typeof which !== "string" && this.#contract === which.name;
    return (isOwn && this.message.dialog) || super.findDialog(which);
  }

  #noDialog(verb: string): Promise<never> {
    const error = new SodaError(
      "no_dialog",
      `there is no dialog to ${verb}: "${this.message.type}" did not come on one`,
      {
        hint: "Check message.dialog first: a post or a group timer has none.",
      },
    );
    return this[CHANNEL].track(Promise.reject(error));
  }
}

export class BatchContext extends HandlerBase {
  constructor(
    scope: Scope,
    channel: Channel,
    service: Service,
    effects: Effects,
    private readonly contextOf: (message: Message) => MessageContext,
  ) {
    super(scope, channel, service, effects);
  }

  for = (message: Message): MessageContext => this.contextOf(message);
}
