import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { checkKey } from "../../broker/post.js";
import { BEGIN } from "../../database/session.js";
import { tooLarge } from "../../net/body.js";
import { actAs, retrying } from "../../runtime/call.js";
import type { Wire } from "../../validation/body-codec.js";
import type { Catalog } from "../catalog.js";
import type { WebType } from "../message-bodies.js";
import { invalid } from "../method.js";
import type { Resources } from "../resources.js";
import type { Destination, Run } from "./destinations.js";
import { isAboutAddress, isPassing } from "./faults.js";
import { bodyFor, type Incoming, idText, readMessage } from "./message.js";
import { propertiesIn } from "./properties.js";
import type { AmqpFault } from "./wire/fault.js";
import type { Arrival, Receiver } from "./wire/receiver.js";

/** How many messages a sender may have on their way. Half of them can be stored while the rest arrive. */
const WINDOW = 2_000;
const MAX_BATCH = 1_000;
const MAX_REQUESTS = 32;

/** A message that has passed the host's own checks. */
export interface Checked {
  readonly arrival: Arrival;
  readonly message: Incoming;
  readonly destination: Destination;
  readonly web: WebType;
  readonly wire: Wire;
  readonly properties: string | undefined;
  readonly idempotencyKey: string | undefined;
}

/** What differs between a client's link and a bridge's. */
interface Inlet {
  /** Owns the message ids, so that one sender's never hide another's. */
  readonly sender: string;
  /** Each message names its own destination. */
  readonly isRelay?: boolean;
  /** Overrules subjects. */
  readonly type?: string | null;
  /** Throws unless the sender may send there now. */
  destination(to: string | undefined): Promise<Destination>;
  /** Counts one message towards the sender's rate. */
  admitOne?(): boolean;
  /** Undefined unless the message is a request, which it then stores and answers. */
  ask?(checked: Checked): Promise<void> | undefined;
  /** Undefined unless it keeps the bad message, which is then accepted. */
  keep(arrival: Arrival, fault: AmqpFault): Promise<unknown> | undefined;
  faultOf(error: unknown): AmqpFault;
  /** Ends the link, since nothing more can be stored. */
  fail(error: unknown): void;
}

/** Stores what arrives on a link, in order and many to a transaction, and only then accepts it. */
export class Intake {
  readonly #waiting: Arrival[] = [];
  /** Arrived, and not yet settled. */
  readonly #open = new Set<Arrival>();
  readonly #requests = new Set<Promise<void>>();
  #running: Promise<void> | undefined;
  #isStopped = false;

  constructor(
    private readonly site: { resources: Resources; catalog: Catalog },
    private readonly link: Receiver,
    private readonly inlet: Inlet,
  ) {
    link.onArrival = (arrival) => {
      if (this.#isStopped) return link.forgo([arrival]);
      this.#waiting.push(arrival);
      this.#open.add(arrival);
      if (this.#running) return;
      this.#running = this.#run();
      link.session.connection.finishFirst(this.#running);
    };
    link.allow(WINDOW);
  }

  /** Finishes with what has arrived. The sender is told nothing of the rest, and so sends it again. */
  async stop(): Promise<void> {
    this.#isStopped = true;
    await this.#running;
    await Promise.all(this.#requests);
  }

  async #run(): Promise<void> {
    await nextTurn();
    try {
      while (this.#waiting.length > 0) {
        let count = 0;
        while (count < Math.min(this.#waiting.length, MAX_BATCH) && this.inlet.admitOne?.() !== false)
          count++;
        await (count === 0 ? sleep(20) : this.#take(this.#waiting.splice(0, count)));
      }
    } catch (error) {
      this.#fail(error);
    }
    this.#running = undefined;
  }

  async #take(arrivals: Arrival[]): Promise<void> {
    const { inlet } = this;
    const destinationOf = once((to: string | undefined) => inlet.destination(to));
    const typeOf = once((name: string) => this.site.catalog.messageType(name));
    if (!inlet.isRelay) await destinationOf(undefined);
    const check = async (arrival: Arrival): Promise<Checked> => {
      if (arrival.isTooLarge) throw tooLarge("message", this.link.maxMessageBytes);
      const message = readMessage(arrival);
      const destination = await destinationOf(inlet.isRelay ? message.to : undefined);
      const { maxBodyBytes = Infinity } = destination.actor;
      if (Buffer.byteLength(message.body) > maxBodyBytes) throw tooLarge("body", maxBodyBytes);
      const name = inlet.type ?? message.subject ?? defaultType(await destination.types());
      const web = await typeOf(name);
      if (!web) throw invalid(`There is no message type ${JSON.stringify(name.slice(0, 200))}.`);
      checkKey(message.groupId);
      const properties = propertiesIn(message);
      const wire = await web.toWire(bodyFor(web, message), this.site.resources.database.nested);
      const id = idText(message);
      const idempotencyKey = id && `amqp ${inlet.sender} ${id}`;
      return { arrival, message, destination, web, wire, properties, idempotencyKey };
    };
    const posts: Checked[] = [];
    try {
      for (const arrival of arrivals) {
        const checked = await check(arrival).catch((error) => this.#refuse(arrival, error));
        if (!checked) continue;
        const asked = checked.message.replyTo ? inlet.ask?.(checked) : undefined;
        if (asked) await this.#follow(arrival, asked);
        else posts.push(checked);
      }
    } finally {
      // A message that stops the link does not hold back those before it.
      if (posts.length > 0) await this.#store(posts);
    }
  }

  /** If the kernel refuses the batch, it is halved until the bad message stands alone. */
  async #store(posts: Checked[]): Promise<void> {
    const [first] = posts as [Checked];
    try {
      await retrying(this.site.resources.database.calls, first.destination.actor, async (session) => {
        session.send(BEGIN);
        for (const [destination, run] of runsOf(posts)) {
          actAs(session, destination.actor);
          await destination.store(session, run);
        }
        await session.query("commit");
      });
    } catch (error) {
      if (posts.length === 1) return this.#refuse(first.arrival, error);
      this.#blameOnMessage(error);
      await this.#store(posts.slice(0, posts.length >> 1));
      return this.#store(posts.slice(posts.length >> 1));
    }
    this.#settle(posts.map(({ arrival }) => arrival));
  }

  /** Requests have no order, so several wait for their answers at once. */
  async #follow(arrival: Arrival, asked: Promise<void>): Promise<void> {
    const request: Promise<void> = asked
      .then(
        () => this.#settle([arrival]),
        (error) => this.#refuse(arrival, error),
      )
      .catch((error) => this.#fail(error))
      .finally(() => this.#requests.delete(request));
    this.#requests.add(request);
    if (this.#requests.size >= MAX_REQUESTS) await Promise.race(this.#requests);
  }

  async #refuse(arrival: Arrival, error: unknown): Promise<void> {
    const fault = this.#blameOnMessage(error);
    const kept = this.inlet.keep(arrival, fault);
    await kept;
    this.#settle([arrival], kept ? undefined : fault);
  }

  /** Throws what is not a message's own fault, since those behind it must not overtake it. */
  #blameOnMessage(error: unknown): AmqpFault {
    const fault = this.inlet.faultOf(error);
    if (isPassing(fault) || (isAboutAddress(fault) && !this.inlet.isRelay)) throw fault;
    return fault;
  }

  #settle(arrivals: Arrival[], fault?: AmqpFault): void {
    this.link.settle(
      arrivals.filter((arrival) => this.#open.delete(arrival)),
      fault,
    );
    if (!this.#isStopped) this.link.allow(WINDOW - this.#open.size);
  }

  #fail(error: unknown): void {
    this.#isStopped = true;
    this.#waiting.length = 0;
    this.link.forgo([...this.#open]);
    this.#open.clear();
    this.inlet.fail(error);
  }
}

function defaultType(types: readonly string[]): string {
  if (types.length === 1) return types[0] as string;
  if (types.length === 0 || types.includes("DEFAULT")) return "DEFAULT";
  throw invalid(`The message needs a subject that names its type, one of: ${types.join(", ")}`);
}

function runsOf(posts: Checked[]): [Destination, Run][] {
  const groups: Checked[][] = [];
  for (const post of posts) {
    const last = groups.at(-1);
    if (last?.[0]?.destination === post.destination && last[0].web === post.web) last.push(post);
    else groups.push([post]);
  }
  return groups.map((run) => {
    const [{ destination, web }] = run as [Checked];
    const ids = run.map(({ idempotencyKey }) => idempotencyKey);
    return [
      destination,
      {
        type: web.type,
        keys: run.map(({ message }) => message.groupId),
        idempotencyKeys: ids.some(Boolean) ? ids : undefined,
        wires: run.map(({ wire }) => wire),
        properties: run.map(({ properties }) => properties),
      },
    ];
  });
}

function once<Key, T>(find: (key: Key) => Promise<T>): (key: Key) => Promise<T> {
  const found = new Map<Key, Promise<T>>();
  return (key) => found.get(key) ?? (found.set(key, find(key)).get(key) as Promise<T>);
}
