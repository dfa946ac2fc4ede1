import { randomUUID } from "node:crypto";
import { scalar } from "../../broker/channel.js";
import type { Listener } from "../../broker/listener.js";
import { inForm } from "../../broker/received.js";
import { selection } from "../../broker/topics.js";
import type { Database } from "../../database/database.js";
import { closed } from "../../database/pool.js";
import type { Session } from "../../database/session.js";
import { checkCount } from "../../definitions/count.js";
import { DEFAULT_BUFFER } from "../../definitions/delivery.js";
import { externalSteps } from "../../definitions/handlers.js";
import type { MessageType } from "../../definitions/message-type.js";
import type { Message } from "../../definitions/messaging.js";
import { checkCall } from "../../definitions/options.js";
import type { Service } from "../../definitions/service.js";
import type { LiveMessage } from "../../definitions/topics.js";
import { SodaError } from "../../errors.js";
import { traced } from "../../tracing.js";
import { Duty } from "../duty.js";
import type { Meter } from "../meter.js";
import { hearing } from "../spans.js";
import type { Supervisor } from "../supervisor.js";
import { LiveDecoder } from "./decoder.js";
import { Follower, type FollowOptions } from "./follower.js";
import { frameReader, type Notified } from "./frames.js";

/** The kernel passes a service's posts to a process that it has heard from in the last three of these. */
const RENEW_MS = 5_000;
const RECONNECT_MS = 250;

const FOLLOW = "select soda.follow($1, $2, $3, $4, $5::text::jsonb, $6)";

type Callback = (message: LiveMessage) => unknown;

function inSpans(name: string, callback: Callback): Callback {
  return (message) =>
    traced(
      () => hearing(name, message),
      async () => callback(message),
    );
}

/** All that this process takes at most once. It comes by one secret channel, on the listener's connection. */
export class Following {
  readonly #channel = randomUUID();
  /** `request` is the last four values of `FOLLOW`. */
  readonly #entries = new Map<number, { follower: Follower; request: unknown[] }>();
  readonly #services = new Map<string, Follower>();
  readonly #decoder: LiveDecoder;
  readonly #renewal = new Duty(() =>
    this.#renew().then(
      () => RENEW_MS,
      () => RECONNECT_MS,
    ),
  );
  #count = 0;
  #heard: Session | undefined;
  /** The session that every follower has been entered on. */
  #entered: Session | undefined;

  constructor(
    private readonly database: Database,
    private readonly listener: Listener,
    private readonly supervisor: Supervisor,
    private readonly meter: Meter,
  ) {
    this.#decoder = new LiveDecoder(database);
  }

  async follow(
    pattern: string,
    types: readonly MessageType[],
    callback: Callback | undefined,
    options: FollowOptions,
  ): Promise<Follower> {
    checkCall("follow()", options, { filter: true, buffer: true });
    const { filter, buffer = DEFAULT_BUFFER } = options;
    checkCount(buffer, "buffer");
    if (!types.every((type) => typeof type?.validation === "string")) {
      throw new SodaError("invalid_argument", "the message type is not a definition", {
        hint: "Pass a value that messageType() returned, or a list of them.",
      });
    }
    const request = [null, ...selection(pattern, { filter, types })];
    const byName = new Map(types.map((type) => [type.name, type]));
    return this.#add(
      `the follower of "${pattern}"`,
      request,
      byName,
      buffer,
      callback && inSpans(pattern, callback),
    );
  }

  /** Runs the service's handlers, one message at a time, in place of an earlier definition's. */
  async serve({ name, queue = name, delivery, on, forms, buffer, deadlineMs }: Service): Promise<void> {
    await this.#services.get(name)?.close();
    if (delivery !== "at-most-once") return;
    const handle = inSpans(name, async (message) => {
      const started = performance.now();
      let handled = 0;
      try {
        await this.supervisor.watchLoose(deadlineMs, 1, (ctx) =>
          externalSteps(on.get(message.type))?.run(inForm(message as Message, forms.get(message.type)), ctx),
        );
        handled = 1;
      } finally {
        this.meter.add(queue, { handled, failed: 1 - handled, ms: performance.now() - started });
      }
    });
    this.#services.set(
      name,
      await this.#add(`service "${name}"`, [name, null, null, null], forms, buffer, handle),
    );
  }

  /** Waits until the callbacks have had all that was committed before the call. Says whether any had work. */
  async settle(): Promise<boolean> {
    if (this.#entries.size === 0) return false;
    await this.#renew();
    const busy = await Promise.all([...this.#entries.values()].map(({ follower }) => follower.idle()));
    return busy.includes(true);
  }

  /** Lets the services' handlers finish the message that they have. */
  async stop(): Promise<void> {
    await Promise.all([...this.#entries.values()].map(({ follower }) => follower.close()));
    await Promise.all([
      this.#renewal.stop(),
      ...[...this.#services.values()].map((follower) => follower.idle()),
    ]);
  }

  async #add(
    name: string,
    request: unknown[],
    types: ReadonlyMap<string, MessageType>,
    buffer: number,
    callback: Callback | undefined,
  ): Promise<Follower> {
    const session = await this.#session();
    if (this.supervisor.stopping) throw closed();
    const number = ++this.#count;
    const decode = (message: Notified) => this.#decoder.decode(message, types);
    const follower = new Follower(name, buffer, this.database.log, decode, callback, () =>
      this.#remove(number),
    );
    if (this.#entries.size === 0) {
      this.#entered = session;
      this.#renewal.start(RENEW_MS);
    }
    this.#entries.set(number, { follower, request });
    await session.query(FOLLOW, [this.#channel, number, ...request]).catch(async (error) => {
      await follower.close();
      throw error;
    });
    return follower;
  }

  async #remove(number: number): Promise<void> {
    this.#entries.delete(number);
    if (this.#entries.size === 0) await this.#renewal.stop();
    // If this fails, the row expires.
    await this.#heard?.query("select soda.unfollow($1, $2)", [this.#channel, number]).catch(() => {});
    this.#heard?.keepProcessAlive(this.#entries.size > 0);
  }

  async #session(): Promise<Session> {
    const session = await this.listener.session();
    if (session.pooled) {
      throw new SodaError(
        "database_unsupported",
        "at-most-once messages cannot come through a connection pooler",
        {
          hint: "They need LISTEN: connect this process to the server itself.",
        },
      );
    }
    session.keepProcessAlive(true);
    if (session === this.#heard) return session;
    this.#heard = session;
    const read = frameReader((number, message) => this.#entries.get(number)?.follower.push(message));
    session.client.on("notification", ({ channel, payload = "" }) => {
      if (channel === this.#channel) read(payload);
    });
    session.client.once("end", () => this.#renewal.runSoon());
    return session;
  }

  /** A new connection hears nothing yet, and a restart or a long pause loses the rows. */
  async #renew(): Promise<void> {
    for (const { follower } of this.#entries.values()) follower.reportDrops();
    const session = await this.#session();
    const expected = this.#entries.size;
    const count = await scalar<number>(session.query("select soda.renew_followers($1)", [this.#channel]));
    if (session === this.#entered && count >= expected) return;
    for (const [number, { follower, request }] of this.#entries) {
      await session.query(FOLLOW, [this.#channel, number, ...request]).catch((error) => {
        if (!(error instanceof SodaError && error.sqlstate?.startsWith("SB"))) throw error;
        follower.fail(error);
        void this.#remove(number);
      });
    }
    this.#entered = session;
  }
}
