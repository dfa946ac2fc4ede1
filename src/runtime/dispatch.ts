import type { Channel } from "../broker/channel.js";
import { decode, inForm, toMessage } from "../broker/received.js";
import type { Scope } from "../broker/scope.js";
import type { Session } from "../database/session.js";
import { isSystem } from "../definitions/handler-table.js";
import type { Handler } from "../definitions/handlers.js";
import type { DialogError, Message } from "../definitions/messaging.js";
import type { Queryable, QueryResult } from "../definitions/query.js";
import type { Service } from "../definitions/service.js";
import { SodaError } from "../errors.js";
import type { Claimed } from "./claim.js";
import { BatchContext, HandlerBase, MessageContext } from "./context.js";
import type { Effects } from "./effects.js";
import { Failure } from "./failure.js";
import type { Hold } from "./holds.js";

/** Reads a service's state for the group just claimed, in the claim's own round trip. */
export function fetchCurrentState(session: Session, service: Service): Promise<QueryResult> | undefined {
  if (service.stateQuery) return session.query(service.stateQuery);
  return service.stateType && session.query(CURRENT_STATE);
}

const CURRENT_STATE = "select g as group, soda.group_state(g)::text as state from soda.current_group() g";
const STATES = "select g as group, soda.group_state(g)::text as state from unnest($1::uuid[]) g";

/** Passes one service's messages to its handlers, inside one scope. */
export class Dispatch {
  readonly #channel: Channel;

  constructor(
    private readonly scope: Scope,
    private readonly service: Service,
    private readonly effects: Effects,
  ) {
    this.#channel = {
      query: (sql, values) => scope.query(sql, values),
      track: (verb) => scope.track(verb),
      left: (handle, how) => effects.dialogLeft(handle, how),
    };
  }

  /** `handler` stands in for the service's own. */
  async one(claimed: Claimed, handler = this.service.on.get(claimed.type)): Promise<void> {
    const decoded = decodeBody(claimed, this.service, this.#channel);
    const message = messageFor(
      this.service,
      claimed,
      decoded instanceof Promise ? await decoded : decoded,
      this.#channel,
    );
    const handle = handler ?? DEFAULT_HANDLERS[claimed.type];
    await handle?.(claimed.type === "timer" ? message.body : message, this.#contextOf(claimed, message));
  }

  /** The broker's own messages go to `on`, after the messages of their group that came before them. */
  async batch(messages: readonly Claimed[]): Promise<void> {
    for (let rest = messages; rest.length > 0; ) {
      const stopped = new Set<string>();
      const batch: Claimed[] = [];
      const system: Claimed[] = [];
      const later: Claimed[] = [];
      for (const claimed of rest) {
        if (this.effects.isVoid(claimed)) continue;
        if (stopped.has(claimed.group)) later.push(claimed);
        else if (!isSystem(claimed.type)) batch.push(claimed);
        else {
          stopped.add(claimed.group);
          system.push(claimed);
        }
      }
      if (batch.length > 0) await this.#callOnBatch(batch);
      for (const claimed of system) if (!this.effects.isVoid(claimed)) await this.one(claimed);
      rest = later;
    }
  }

  async parked({ id, type, key, group }: Claimed, { attempts, error }: Hold): Promise<void> {
    const ctx = new HandlerBase(this.scope, this.#channel, this.service, this.effects);
    await this.service.onParked?.({ id, type, key: key ?? undefined, group, attempts, error }, ctx);
  }

  /** A state query runs for each message, since the handler before may have changed its rows. */
  async loadState(
    messages: readonly Pick<Claimed, "group">[],
    prefetched: Promise<QueryResult> | undefined,
  ): Promise<void> {
    const { stateQuery, stateType } = this.service;
    const { states } = this.effects;
    if (stateQuery) {
      states.set(messages[0]?.group ?? "", (await (prefetched ?? this.scope.query(stateQuery, []))).rows);
      return;
    }
    const groups = [...new Set(messages.map(({ group }) => group))].filter((group) => !states.has(group));
    if (!stateType || groups.length === 0) return;
    for (const { group, state } of (await (prefetched ?? this.scope.query(STATES, [groups]))).rows) {
      states.set(
        group,
        state === null
          ? undefined
          : await decode({ type: stateType.name, wire: state }, stateType, this.#channel),
      );
    }
  }

  async #callOnBatch(batch: readonly Claimed[]): Promise<void> {
    const decoded: unknown[] = [];
    for (const claimed of batch) {
      const body = decodeBody(claimed, this.service, this.#channel);
      // One mapping at a time, so that the first to fail stops the rest.
      decoded.push(this.service.isMapped ? await body : body);
    }
    const bodies = decoded.some((body) => body instanceof Promise) ? await Promise.all(decoded) : decoded;
    const messages = batch.map((claimed, i) => messageFor(this.service, claimed, bodies[i], this.#channel));
    let byId: Map<string, Claimed> | undefined;
    const ctx = new BatchContext(this.scope, this.#channel, this.service, this.effects, (message) => {
      byId ??= new Map(batch.map((claimed) => [claimed.id, claimed]));
      const claimed = byId.get(message?.id);
      if (claimed) return this.#contextOf(claimed, message);
      throw new SodaError("invalid_argument", "that message is not in this batch", {
        hint: "Pass one of the batch's messages.",
      });
    });
    await this.service.onBatch?.(messages, ctx);
  }

  #contextOf(claimed: Claimed, message: Message): MessageContext {
    return new MessageContext(this.scope, this.#channel, this.service, claimed, message, this.effects);
  }
}

/** The stored schema is not the whole of it: a refinement, for one, exists only here. */
export function decodeBody(claimed: Claimed, service: Service, store: Queryable): unknown {
  const permanent = (error: unknown) => {
    throw new Failure(error, "permanent");
  };
  try {
    const body = decode(claimed, service.forms.get(claimed.type), store);
    return body instanceof Promise ? body.catch(permanent) : body;
  } catch (error) {
    return permanent(error);
  }
}

export function messageFor(service: Service, claimed: Claimed, body: unknown, channel: Channel): Message {
  const message = toMessage(claimed, body, channel);
  return service.isMapped ? inForm(message, service.forms.get(claimed.type)) : message;
}

export function canHandle(service: Service | undefined, { type }: Claimed): service is Service {
  if (!service) return false;
  return service.on.has(type) || (isSystem(type) ? type in DEFAULT_HANDLERS : service.incoming.has(type));
}

const DEFAULT_HANDLERS: Record<string, Handler<unknown, unknown>> = {
  end: (message) => (message as Message).dialog?.end(),
  error(message) {
    const { code, description } = (message as Message).body as DialogError;
    const problem = `a dialog failed with error ${code} and there is no error handler: ${description}`;
    const hint = "Add on.error to the service and retry, or discard the message, which ends the dialog.";
    throw new Failure(new SodaError("dialog_error", problem, { hint }), "permanent");
  },
};
