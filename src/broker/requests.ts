import { setTimeout as sleep } from "node:timers/promises";
import { closed, type Pool } from "../database/pool.js";
import type { Contract } from "../definitions/contract.js";
import type { MessageType } from "../definitions/message-type.js";
import type { Addressee, DialogError } from "../definitions/messaging.js";
import { SodaError } from "../errors.js";
import { encode, interval, scalar, typeAndBodies } from "./channel.js";
import type { Listener } from "./listener.js";
import { decode, type Received, shortTypeName } from "./received.js";
import { waitFor } from "./wait-for.js";

/** The built-in queue `soda/requests`. */
const REPLY_QUEUE_ID = 1;
/** A host leaves an answer alone for this long after the caller's timeout. */
const GRACE_MS = 2_000;

type Answer = Pick<Received, "type" | "wire">;

/** Requests in progress. One loop collects the answers to all of them. */
export class Requests {
  readonly #waiting = new Map<string, (answer: Answer | SodaError) => void>();
  #collecting = false;
  #closed = false;

  constructor(
    private readonly pool: Pool,
    private readonly listener: Listener,
  ) {}

  async request(to: Addressee, type: MessageType, body: unknown, timeoutMs: number): Promise<unknown> {
    const deadline = performance.now() + timeoutMs;
    const wires = await encode(type, [body], this.pool);
    const contract = contractFor(to, type);
    const handle = await scalar(
      this.pool.query("select soda.begin_request($1, $2, $3, $4, $5::bytea[], $6)", [
        interval(timeoutMs + GRACE_MS, "timeout"),
        to.name,
        contract.name,
        ...typeAndBodies(type, wires),
      ]),
    );
    const answer = await this.#answerTo(handle, deadline - performance.now());
    const what = `the request "${type.name}" to service "${to.name}"`;
    if (answer instanceof SodaError) throw answer;
    if (!answer) {
      throw new SodaError("request_timeout", `${what} got no answer in ${timeoutMs} ms`, {
        hint: 'The message is stored and will still be handled, so do not just send it again. "soda status" says why it waits.',
      });
    }
    const reply = await decode(
      answer,
      contract.target.find(({ name }) => name === answer.type),
      this.pool,
    );
    if (answer.type === "error") throw new RequestError(what, reply as DialogError);
    if (answer.type === "end" && contract.target.length > 0) {
      throw new SodaError("no_reply", `${what} was ended without a reply`, {
        hint: "Have its handler call ctx.reply() before it ends the dialog.",
      });
    }
    return reply;
  }

  close(): void {
    this.#closed = true;
    for (const settle of this.#waiting.values()) settle(closed());
  }

  #answerTo(handle: string, leftMs: number): Promise<Answer | SodaError | undefined> {
    if (this.#closed) throw closed();
    return new Promise((resolve) => {
      const settle = (answer?: Answer | SodaError) => {
        clearTimeout(timer);
        this.#waiting.delete(handle);
        resolve(answer);
      };
      const timer = setTimeout(settle, Math.min(leftMs, 2 ** 31 - 1));
      this.#waiting.set(handle, settle);
      // The answer may have rung the doorbell before this request was on the list.
      if (this.#collecting) this.listener.doorbell(REPLY_QUEUE_ID).ring();
      else void this.#collect();
    });
  }

  async #collect(): Promise<void> {
    this.#collecting = true;
    const doorbell = this.listener.doorbell(REPLY_QUEUE_ID);
    while (this.#waiting.size > 0) {
      // After an outage the answers are still there, so keep trying until each request times out.
      await waitFor(
        doorbell,
        () => (this.#waiting.size > 0 ? Infinity : 0),
        () => this.#collectOnce(),
      ).catch(() => sleep(100));
    }
    this.#collecting = false;
  }

  async #collectOnce(): Promise<true | undefined> {
    if (this.#waiting.size === 0) return true;
    const { rows } = await this.pool.query("select * from soda.collect_replies($1)", [
      [...this.#waiting.keys()],
    ]);
    for (const row of rows)
      this.#waiting.get(row.handle)?.({ type: shortTypeName(row.message_type_name), wire: row.body });
    return rows.length > 0 || undefined;
  }
}

/** The service ended a request's dialog with an error. */
export class RequestError extends SodaError {
  override readonly name = "RequestError";

  constructor(
    what: string,
    readonly error: DialogError,
  ) {
    super("dialog_error", `${what} failed with error ${error.code}: ${error.description}`, {
      hint: "Read the code and description in this error's `error` field.",
    });
  }
}

function contractFor(to: Addressee, type: MessageType): Contract {
  const contract = to?.contracts?.find(({ initiator }) => initiator.some(({ name }) => name === type.name));
  if (contract) return contract;
  throw new SodaError(
    "type_not_in_contract",
    `no contract of service "${to?.name ?? to}" lets an initiator send "${type.name}"`,
    {
      hint: "Pass a service definition, and a type that one of its contracts lists under initiator.",
    },
  );
}
