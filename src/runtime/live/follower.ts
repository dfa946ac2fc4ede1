import type { Filter, LiveMessage } from "../../definitions/topics.js";
import { describeError, SodaError } from "../../errors.js";
import type { Log } from "../../log.js";
import type { Notified } from "./frames.js";

/** The newest message stays whatever its size. */
const MAX_BYTES = 64 * 1024 * 1024;

export interface FollowOptions {
  filter?: Filter | undefined;
  /** How many messages may wait for a slow listener before the oldest is dropped. The default is 10,000. */
  buffer?: number | undefined;
}

/** Topics that are being followed. Without a callback, iterate over it. Leaving the loop closes it. */
export interface Follow<M = LiveMessage> extends AsyncIterable<M> {
  /** How many messages reached this process and not the listener, because it was too slow or they were invalid. */
  readonly dropped: number;
  close(): Promise<void>;
}

/** One listener's bounded buffer. */
export class Follower implements Follow {
  dropped = 0;
  readonly #buffer = new Map<number, Notified>();
  #first = 0;
  #bytes = 0;
  #reported = 0;
  #ended: { error?: unknown } | undefined;
  readonly #sleepers: (() => void)[] = [];
  #calling: Promise<void> | undefined;

  constructor(
    /** For the log. */
    private readonly name: string,
    private readonly limit: number,
    private readonly log: Log,
    private readonly decode: (message: Notified) => Promise<LiveMessage>,
    /** It is awaited for each message. */
    private readonly callback: ((message: LiveMessage) => unknown) | undefined,
    private readonly leave: () => Promise<void>,
  ) {}

  push(message: Notified): void {
    this.#buffer.set(this.#first + this.#buffer.size, message);
    this.#bytes += message.bytes;
    while (this.#buffer.size > this.limit || (this.#bytes > MAX_BYTES && this.#buffer.size > 1)) {
      this.#shift();
      this.dropped++;
    }
    this.#wake();
    if (this.callback) this.#calling ??= this.#callBack(this.callback);
  }

  /** Waits until the callback has had all that has come. */
  async idle(): Promise<boolean> {
    const wasBusy = this.#calling !== undefined;
    await this.#calling;
    return wasBusy;
  }

  reportDrops(): void {
    const count = this.dropped - this.#reported;
    this.#reported = this.dropped;
    if (count > 0) this.log({ level: "warn", message: `${this.name} dropped ${count} messages` });
  }

  async close(): Promise<void> {
    if (this.#ended) return;
    this.#end({});
    await this.leave();
  }

  /** The database will no longer have it. */
  fail(error: unknown): void {
    this.log({ level: "error", message: `${this.name} has stopped: ${describeError(error)}`, error });
    this.#end({ error });
  }

  async *[Symbol.asyncIterator](): AsyncIterator<LiveMessage> {
    if (this.callback)
      throw new SodaError("invalid_argument", `${this.name} gives its messages to its callback`, {
        hint: "To iterate over them, leave the callback out.",
      });
    try {
      while (!this.#ended) {
        if (this.#buffer.size === 0) await new Promise<void>((wake) => this.#sleepers.push(wake));
        const message = await this.#next();
        if (message) yield message;
      }
      if ("error" in this.#ended) throw this.#ended.error;
    } finally {
      await this.close();
    }
  }

  async #callBack(callback: (message: LiveMessage) => unknown): Promise<void> {
    do {
      const message = await this.#next();
      try {
        if (message) await callback(message);
      } catch (error) {
        this.log({
          level: "error",
          message: `${this.name} failed on a "${message?.type}": ${describeError(error)}`,
          error,
        });
      }
    } while (this.#buffer.size > 0);
    this.#calling = undefined;
  }

  async #next(): Promise<LiveMessage | undefined> {
    const notified = this.#shift();
    try {
      const message = notified && (await this.decode(notified));
      return this.#ended ? undefined : message;
    } catch (error) {
      // One reason between two reports is enough.
      if (this.dropped++ === this.#reported)
        this.log({
          level: "warn",
          message: `${this.name} cannot take a message: ${describeError(error)}`,
          error,
        });
      return undefined;
    }
  }

  #shift(): Notified | undefined {
    const message = this.#buffer.get(this.#first);
    if (!message) return undefined;
    this.#buffer.delete(this.#first++);
    this.#bytes -= message.bytes;
    return message;
  }

  #end(how: { error?: unknown }): void {
    this.#ended ??= how;
    this.#buffer.clear();
    this.#wake();
  }

  #wake(): void {
    while (this.#sleepers.length > 0) this.#sleepers.shift()?.();
  }
}
