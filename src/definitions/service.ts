import type { Pool } from "pg";
import { SodaError } from "../errors.js";
import { type About, aboutOf } from "./about.js";
import type { Contract } from "./contract.js";
import { type Delivery, type DeliverySettings, deliveryOf, isLoose } from "./delivery.js";
import { handlersOf, loosened } from "./handler-table.js";
import {
  type BatchContext,
  externalSteps,
  type Handler,
  type IncomingMessage,
  type MessageHandlers,
  type Parked,
  type Shape,
  type SystemHandlers,
} from "./handlers.js";
import { formsOf, type Mapping } from "./mapping.js";
import { checkName, type MessageType, messageType } from "./message-type.js";
import type { Addressee } from "./messaging.js";
import { checkOptionNames, type OptionNames } from "./options.js";
import { type ResolvedSettings, type Settings, settingsOf } from "./settings.js";
import type { StateIn, StateOut, StateSource } from "./state.js";
import { type PublishedTopics, publicationsOf, subscriptionsOf, type TopicSubscription } from "./topics.js";

interface ShapeOf<Offered extends Contract, Used extends Contract, State, Db, Mappings = never> {
  mappings: Mappings;
  db: [Db] extends [never] ? undefined : Db;
  offered: Offered;
  used: Used;
  state: StateOut<State>;
  stateInput: StateIn<State>;
}

type Handling<S extends Shape, Mode> = {
  /** Runs in the transaction that parks a group. If it fails, that is logged and the group still parks. */
  onParked?: Handler<Parked, Omit<BatchContext<S>, "for">>;
} & (
  | { on?: MessageHandlers<S, Mode> & SystemHandlers<S>; onBatch?: undefined }
  | { on?: SystemHandlers<S>; onBatch: Handler<IncomingMessage<S>[], BatchContext<S>> }
);

export interface Service<
  Offered extends Contract = Contract,
  Used extends Contract = Contract,
  State = unknown,
  StateInput = unknown,
  Db = unknown,
  Mappings = unknown,
> extends Addressee<Offered>,
    About,
    ResolvedSettings,
    DeliverySettings {
  /** For the compiler only: never set. */
  readonly types?: {
    readonly state: State;
    readonly stateInput: StateInput;
    readonly db: Db;
    readonly mappings: Mappings;
  };
  readonly uses: readonly Used[];
  readonly subscribes: readonly TopicSubscription[] | undefined;
  readonly publishes: readonly PublishedTopics[] | undefined;
  /** The message types that can arrive, by name. */
  readonly incoming: ReadonlyMap<string, MessageType>;
  /** By the same names, what each is for its handler. */
  readonly forms: ReadonlyMap<string, MessageType>;
  readonly isMapped: boolean;
  readonly on: ReadonlyMap<string, Handler<unknown, unknown>>;
  readonly onBatch: Handler<unknown, unknown> | undefined;
  readonly onParked: Handler<Parked, unknown> | undefined;
  /** False for a service that is only declared here, to send to or to receive from by hand. */
  readonly hasHandlers: boolean;
  readonly stateType: MessageType | undefined;
  readonly stateQuery: string | undefined;
  readonly db: ((client: Pool) => unknown) | undefined;
}

const OPTIONS: OptionNames<Parameters<typeof service>[1]> = {
  contracts: true,
  uses: true,
  mappings: true,
  subscribes: true,
  publishes: true,
  on: true,
  onBatch: true,
  onParked: true,
  state: true,
  db: true,
  delivery: true,
  concurrency: true,
  buffer: true,
  queue: true,
  maxReaders: true,
  rateLimit: true,
  archive: true,
  retry: true,
  deadline: true,
  description: true,
  concepts: true,
};

export function service<
  const Offered extends readonly Contract[] = [],
  const Used extends readonly Contract[] = [],
  State extends StateSource = undefined,
  Db = never,
  Mode extends Delivery = "exactly-once",
  const Mappings extends readonly Mapping[] = [],
>(
  name: string,
  definition?: Settings & {
    /** The contracts on which others may begin a dialog with this service, or post to it. */
    contracts?: Offered;
    /** The contracts on which this service begins dialogs. */
    uses?: Used;
    /** What arrives follows these as far as they lead, and goes to the handler of the type that it has become. */
    mappings?: Mappings;
    /** Patterns of the topics whose messages it gets, as posts. A deploy replaces the last list, if there is one here. */
    subscribes?: readonly (string | TopicSubscription)[];
    /** For `soda describe`: it limits nothing. A deploy stores the types, and replaces the last list if there is one here. */
    publishes?: readonly PublishedTopics[];
    /**
     * The default is exactly once. In the other modes handlers hold no transaction. At least once, a message is
     * acknowledged afterwards. At most once, posts are not stored: each goes to one running process, or is lost.
     */
    delivery?: Mode;
    /** At least once: how many keys each reader runs at a time. The default is 32. */
    concurrency?: number;
    /** At most once: how many messages may wait for a slow handler before the oldest is dropped. The default is 10,000. */
    buffer?: number;
    /** A schema for state that Soda keeps for each group, or a `stateQuery`. */
    state?: State;
    /**
     * Makes `ctx.db`, once, from a `pg` pool that runs each statement in the calling handler's
     * transaction. Write `(client: Pool)` unless it stands above the handlers and the first is not an
     * `external`: only then can the compiler infer its result in time.
     */
    db?: (client: Pool) => Db;
    // Under NoInfer the handlers would be typed before `db` had been inferred.
  } & Handling<ShapeOf<Offered[number], Used[number], State, Db, Mappings[number]>, NoInfer<Mode>>,
): Service<
  Offered[number],
  Used[number],
  NoInfer<StateOut<State>>,
  NoInfer<StateIn<State>>,
  NoInfer<ShapeOf<never, never, State, Db>["db"]>,
  Mappings[number]
>;
export function service(name: string, definition: Definition = {}): Service {
  checkName("service", name);
  checkOptionNames(`service "${name}"`, definition, OPTIONS);
  const { contracts = [], uses = [], mappings = [], state, db, on, onBatch, onParked } = definition;
  const refuse = (problem: string, hint: string) => {
    throw new SodaError("invalid_definition", `service "${name}" ${problem}`, { hint });
  };
  for (const [field, list] of Object.entries({ contracts, uses })) {
    if (!Array.isArray(list)) refuse(`has ${field} that is not a list`, `Write ${field}: [Contract].`);
    if (!list.every((contract) => contract?.initiator))
      refuse("lists something that is not a contract", "List values made by contract().");
  }
  for (const [field, handler] of Object.entries({ onBatch, onParked })) {
    if (handler !== undefined && (typeof handler !== "function" || externalSteps(handler)))
      refuse(
        `has an ${field} that is not a plain function`,
        "Pass a function. Only on takes handlers by name, or external().",
      );
  }
  if (state !== undefined && Object(state) !== state)
    refuse("has a state that is not a schema", "Pass a Standard Schema, a JSON Schema or stateQuery(sql).");
  if (!Array.isArray(mappings) || !mappings.every((one) => one?.mapping))
    refuse("lists something that is not a mapping", "List values made by mapping().");
  if (db !== undefined && typeof db !== "function") {
    refuse("has a db that is not a function", "Pass a function, such as (client) => drizzle(client).");
  }
  if (state && "sql" in state && onBatch) {
    refuse(
      "has both a state query and onBatch",
      "A state query reads one group: use on, or query the batch's rows.",
    );
  }

  // A stored contract only grows, so an old version can arrive though the definition no longer lists it.
  const types = [
    ...mappings.map(({ mapping }) => mapping.from),
    ...contracts.flatMap((c) => c.initiator),
    ...uses.flatMap((c) => c.target),
  ];
  const incoming = new Map(types.map((type) => [type.name, type]));
  const forms = formsOf(incoming, mappings, refuse);
  const handlers = handlersOf(on, onBatch !== undefined, forms, refuse);

  const hasHandlers = on !== undefined || onBatch !== undefined;
  const commits = Object.values(on ?? {}).some((handler) => externalSteps(handler)?.commit);
  const transactional = Object.entries({ onBatch, state, db, "a commit step": commits }).find(
    ([, part]) => part,
  );
  const delivery = deliveryOf(definition, hasHandlers, transactional?.[0], refuse);

  return Object.freeze({
    name,
    contracts,
    uses,
    subscribes: subscriptionsOf(definition.subscribes, refuse),
    publishes: publicationsOf(definition.publishes, refuse),
    ...settingsOf(definition),
    ...delivery,
    ...aboutOf(`service "${name}"`, definition),
    incoming,
    forms,
    isMapped: mappings.length > 0,
    on: isLoose(delivery) ? loosened(handlers) : handlers,
    onBatch,
    onParked,
    hasHandlers,
    stateType: state && !("sql" in state) ? messageType(`state of ${name}`.slice(0, 128), state) : undefined,
    stateQuery: state && "sql" in state ? state.sql : undefined,
    db,
  } as Service);
}

interface Definition extends Settings, Partial<DeliverySettings> {
  mappings?: readonly Mapping[];
  publishes?: readonly PublishedTopics[];
  subscribes?: readonly (string | TopicSubscription)[];
  contracts?: readonly Contract[];
  uses?: readonly Contract[];
  state?: StateSource;
  db?: Service["db"];
  on?: object;
  onBatch?: unknown;
  onParked?: unknown;
}

/** The types that deploying a service stores. */
export function sharedTypes({ contracts, uses, publishes = [] }: Service): MessageType[] {
  return [
    ...[...contracts, ...uses].flatMap(({ initiator, target }) => [...initiator, ...target]),
    ...publishes.flatMap(({ types }) => types),
  ];
}
