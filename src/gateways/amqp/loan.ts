import type { Outcome } from "./wire/sender.js";

/** A run goes on for only this long: far less than its lease, so that nobody else can have its key meanwhile. */
const RUN_MS = 1_000;
/** As soda.lease_messages counts it. */
const OVERHEAD_BYTES = 200;

export interface Leased {
  readonly group: string;
  readonly token: string;
  readonly id: string;
  readonly key: string | null;
  readonly handle: string | null;
  /** Its earlier failures. */
  readonly attempts: number;
  readonly typeId: number;
  readonly body: Buffer | null;
  readonly topic: string | null;
  readonly properties: string | null;
  readonly crossed: boolean;
  readonly enqueuedMs: number;
  readonly isCut: boolean;
}

/** A group that is out on lease, with a run of its messages. Each is sent once the one before has been accepted. */
export class Loan {
  readonly group: string;
  readonly token: string;
  /** The ids of those that have been accepted. */
  readonly accepted: string[] = [];
  /** The one that is with the receiver, or that ended the loan. */
  current: Pick<Leased, "id" | "attempts"> | undefined;
  sentAt = Infinity;
  /** Set once it has ended. */
  outcome: Outcome | undefined;
  confirm: (() => void) | undefined;
  /** What was read ahead of the first message. */
  aheadBytes = 0;
  /** Some of that was never sent. */
  isWasteful = false;
  readonly #unsent: Leased[];

  /** `lentAt` is when the lease was asked for, by `performance.now()`. */
  static of(leased: readonly Leased[], lentAt: number): Loan[] {
    const loans: Loan[] = [];
    for (const message of leased) {
      const last = loans.at(-1);
      if (last?.group !== message.group) loans.push(new Loan(message, lentAt));
      else {
        last.#unsent.push(message);
        last.aheadBytes += (message.body?.length ?? 0) + (message.properties?.length ?? 0) + OVERHEAD_BYTES;
      }
    }
    return loans;
  }

  private constructor(
    first: Leased,
    readonly lentAt: number,
  ) {
    this.group = first.group;
    this.token = first.token;
    this.#unsent = [first];
  }

  get hasNext(): boolean {
    return (
      this.#unsent.length > 0 && (this.accepted.length === 0 || performance.now() - this.lentAt < RUN_MS)
    );
  }

  next(): Leased {
    const message = this.#unsent.shift() as Leased;
    this.current = { id: message.id, attempts: message.attempts };
    this.sentAt = performance.now();
    return message;
  }

  accept(): void {
    if (this.current) this.accepted.push(this.current.id);
    this.current = undefined;
  }

  /** Forgets what has not been sent. */
  shorten(): void {
    this.isWasteful ||= this.#unsent.length > 0;
    this.#unsent.length = 0;
    this.aheadBytes = 0;
  }
}
