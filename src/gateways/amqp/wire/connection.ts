import { describeError } from "../../../errors.js";
import { AmqpFault, malformed, notAllowed, overLimit } from "./fault.js";
import { type FrameStream, MAX_FRAME_BYTES } from "./frame-stream.js";
import type { Attach, Frame } from "./performatives.js";
import type { Receiver } from "./receiver.js";
import type { Sender } from "./sender.js";
import { Session } from "./session.js";

const MAX_SESSIONS = 256;
export const MAX_LINKS = 256;
/** Peers are told half of it, as the standard advises. */
const SILENCE_MS = 60_000;
const SMALLEST_FRAME_BYTES = 512;
const MEGABYTE = 1024 * 1024;
const MAX_UNSENT_BYTES = 16 * MEGABYTE;

/** The bytes of messages that a host's connections have read and not yet stored. */
export interface Budget {
  bytes: number;
}

interface ConnectionOptions {
  readonly containerId: string;
  readonly hostname?: string | undefined;
  readonly capabilities?: string[];
  readonly budget: Budget;
  /** The peer has attached a link, which must be opened or closed. */
  onLink(link: Sender | Receiver, attach: Attach): void;
}

/**
 * An open connection, for a listener or a bridge. rhea encodes its frames, but rhea's own sessions are not
 * used: they enforce no limits, and can report a rejected transfer as accepted.
 */
export class Connection {
  /** Resolves when it is over and its links' work is done, with the fault of either side if there was one. */
  readonly ended: Promise<Error | undefined>;
  linkCount = 0;
  readonly #sessions = new Map<number, Session>();
  readonly #work = new Set<Promise<unknown>>();
  readonly #timer: NodeJS.Timeout;
  #ours: Session | undefined;
  #waitingBytes = 0;
  #unsentBytes = 0;
  #resolve: ((error: Error | undefined) => void) | undefined;

  static async open(stream: FrameStream, options: ConnectionOptions): Promise<Connection> {
    const greeted = stream.greet("amqp");
    // A broker may keep its header until it has our open.
    if (stream.side === "listener") await greeted;
    stream.write("open", {
      container_id: options.containerId,
      hostname: options.hostname,
      max_frame_size: MAX_FRAME_BYTES,
      channel_max: MAX_SESSIONS - 1,
      idle_time_out: SILENCE_MS / 2,
      offered_capabilities: options.capabilities,
      properties: { product: "Soda" },
    });
    await greeted;
    const {
      container_id: peer,
      max_frame_size: frameBytes,
      idle_time_out: idleMs,
    } = await stream.expect("open");
    stream.peerFrameBytes = Math.max(
      Math.min(Number(frameBytes) || Infinity, MAX_FRAME_BYTES),
      SMALLEST_FRAME_BYTES,
    );
    return new Connection(stream, options, String(peer), Number(idleMs) || Infinity);
  }

  private constructor(
    readonly stream: FrameStream,
    readonly options: ConnectionOptions,
    /** The other side's container id. */
    readonly peer: string,
    peerIdleMs: number,
  ) {
    this.ended = new Promise((resolve) => {
      this.#resolve = resolve;
    });
    this.#timer = setInterval(() => this.#beat(), Math.max(Math.min(peerIdleMs / 2, SILENCE_MS / 6), 50));
  }

  /** No link should be given more to send. */
  get isBacklogged(): boolean {
    return this.#unsentBytes > MAX_UNSENT_BYTES || this.stream.isCongested;
  }

  /** Begins to read. */
  start(): void {
    this.stream.onWritable = () => {
      for (const session of this.#sessions.values()) session.pump();
    };
    this.stream.listen(
      (frame) => this.#dispatch(frame),
      (error) => {
        const isLost = !(error instanceof AmqpFault || error instanceof TypeError);
        // A field of the wrong type shows where it is first used.
        const fault =
          error instanceof TypeError ? malformed(`A frame is malformed: ${describeError(error)}`) : error;
        this.#end(fault as Error, isLost ? undefined : (fault as AmqpFault), true);
      },
    );
  }

  /** Begins the one session that a bridge needs. */
  begin(): Session {
    this.#ours = new Session(this, 0);
    return this.#ours;
  }

  close(fault?: AmqpFault): void {
    this.#end(fault, fault, false);
  }

  /** The close is answered only after this, so a client that has closed knows that all it did is stored. */
  finishFirst(work: Promise<unknown>): void {
    this.#work.add(work);
    void work.finally(() => this.#work.delete(work));
  }

  /** Counts the bytes of messages that are still arriving. No pause would free those, so there is a hard limit. */
  gather(bytes: number): void {
    this.options.budget.bytes += bytes;
    if (bytes > 0 && this.options.budget.bytes > 512 * MEGABYTE) throw overLimit("The host is too busy.");
  }

  /** Counts the bytes of whole messages until they are stored, and stops reading while there are many. */
  keep(bytes: number): void {
    const { budget } = this.options;
    budget.bytes += bytes;
    this.#waitingBytes += bytes;
    this.stream.hold(this.#waitingBytes > (budget.bytes > 128 * MEGABYTE ? 0 : 16 * MEGABYTE));
  }

  /** Counts the bytes of messages until they are written. A closed session window holds them back on an idle socket. */
  owe(bytes: number): void {
    const wasOver = this.#unsentBytes > MAX_UNSENT_BYTES;
    this.#unsentBytes += bytes;
    if (wasOver && this.#unsentBytes <= MAX_UNSENT_BYTES) setImmediate(this.stream.onWritable);
  }

  #dispatch(frame: Frame): void {
    const { channel } = frame;
    if (frame.kind === "close") {
      this.#end(AmqpFault.from(frame.fields.error), undefined, false);
      return;
    }
    let session = this.#sessions.get(channel);
    if (frame.kind === "begin") {
      if (session) throw notAllowed(`Channel ${channel} already has a session.`);
      if (channel >= MAX_SESSIONS) throw overLimit(`A connection may have ${MAX_SESSIONS} sessions.`);
      session = this.#ours ?? new Session(this, channel, channel);
      this.#sessions.set(channel, session);
    }
    if (!session)
      throw notAllowed(`A frame of kind ${frame.kind} came on channel ${channel}, which has no session.`);
    if (frame.kind === "end") this.#sessions.delete(channel);
    session.dispatch(frame);
  }

  #beat(): void {
    const { stream } = this;
    if (!stream.isHeld && performance.now() - stream.heardAt > SILENCE_MS) {
      const fault = overLimit(`Nothing was heard for ${SILENCE_MS / 1000} seconds.`);
      this.#end(fault, fault, true);
    } else if (!stream.isCongested) stream.write();
  }

  #end(error: Error | undefined, told: AmqpFault | undefined, isLost: boolean): void {
    const resolve = this.#resolve;
    if (!resolve) return;
    this.#resolve = undefined;
    clearInterval(this.#timer);
    this.stream.stopReading();
    for (const session of new Set([this.#ours, ...this.#sessions.values()]))
      session?.abandon({ error, isLost });
    void Promise.allSettled(this.#work).then(() => {
      this.stream.write("close", { error: told?.fields(this.stream.peerFrameBytes) });
      this.stream.end();
      resolve(error);
    });
  }
}
