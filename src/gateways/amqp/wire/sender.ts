import types, { type Typed } from "rhea/lib/types.js";
import { AmqpFault, type ErrorFields } from "./fault.js";
import { Link } from "./link.js";
import type { Attach, Disposition, Flow } from "./performatives.js";
import { distance } from "./session.js";
import { kindOf, membersOf } from "./values.js";

/** More than a transfer's header and fields take. */
const TRANSFER_BYTES = 64;
const PRESETTLED = 1;

export type Outcome =
  | { readonly kind: "accepted" | "released" | "unsent" }
  | { readonly kind: "failed" | "rejected"; readonly reason: string };

/** `confirm` is there if the peer waits to hear that its outcome has taken effect. */
type OnOutcome = (outcome: Outcome, confirm?: () => void) => void;

interface Departure {
  rest: Buffer;
  readonly onOutcome: OnOutcome;
  id?: number;
}

/** A link on which messages leave us. */
export class Sender extends Link {
  /** Zero if the peer states no limit. */
  peerMessageBytes = 0;
  /** The peer wants whatever there is now, and then its credit spent. */
  isDraining = false;
  /** There may be room for more, or a drain to answer. */
  onRoom = () => {};
  /** The peer has asked for messages that it need not settle. */
  #isPresettled = false;
  #receiversMode = 0;
  #queue: Departure[] = [];
  readonly #unsettled = new Set<number>();

  protected get terms(): object {
    const mode = this.#isPresettled ? PRESETTLED : 0;
    return {
      role: false,
      snd_settle_mode: mode,
      rcv_settle_mode: this.#receiversMode,
      initial_delivery_count: 0,
    };
  }

  /** How many more the peer wants. */
  get room(): number {
    const isBegun = this.#queue[0]?.id !== undefined;
    return this.isOpen ? this.credit - this.#queue.length + Number(isBegun) : 0;
  }

  /** Something waits for the network, or for the session's window. */
  get isBacklogged(): boolean {
    return this.#queue.length > 0 || this.session.connection.isBacklogged;
  }

  override attached(attach: Attach): void {
    this.peerMessageBytes = Number(attach.max_message_size ?? 0);
    // On a link that we attached, our own word stands.
    if (!this.isOpen) {
      this.#isPresettled = attach.snd_settle_mode === PRESETTLED;
      this.#receiversMode = attach.rcv_settle_mode === 1 ? 1 : 0;
    }
    super.attached(attach);
  }

  /** No outcome comes for what is under way when the link ends. */
  send(message: Buffer, onOutcome: OnOutcome): void {
    if (this.room > 0) {
      this.#queue.push({ rest: message, onOutcome });
      this.session.connection.owe(message.length);
    } else onOutcome({ kind: "unsent" });
    this.#write();
  }

  /** Answers a drain: there is nothing more for now. */
  spendCredit(): void {
    if (!this.isDraining || this.#queue.length > 0) return;
    this.isDraining = false;
    this.deliveryCount = (this.deliveryCount + Math.max(this.credit, 0)) >>> 0;
    this.credit = 0;
    this.writeFlow(true);
  }

  flowed({ delivery_count: count, link_credit: credit, drain, echo }: Flow): void {
    if (typeof credit === "number") this.credit = (credit >>> 0) - distance(this.deliveryCount, count ?? 0);
    this.isDraining = drain === true;
    while (this.room < 0 && this.#queue.length > 0 && this.#queue.at(-1)?.id === undefined) {
      const { rest, onOutcome } = this.#queue.pop() as Departure;
      this.session.connection.owe(-rest.length);
      onOutcome({ kind: "unsent" });
    }
    if (echo) this.writeFlow(this.isDraining);
  }

  pump(): void {
    this.#write();
    this.onRoom();
  }

  protected forget(): void {
    for (const { rest } of this.#queue) this.session.connection.owe(-rest.length);
    this.#queue = [];
    for (const id of this.#unsettled) this.session.unsettled.delete(id);
  }

  #write(): void {
    const { session, handle } = this;
    const size = session.connection.stream.peerFrameBytes - TRANSFER_BYTES;
    for (let next = this.#queue[0]; next && session.mayTransfer; next = this.#queue[0]) {
      const { rest, onOutcome } = next;
      const id = next.id ?? this.#begin(onOutcome);
      const [settled, more] = [this.#isPresettled, rest.length > size];
      session.writeTransfer({ handle, id, settled, more }, more ? rest.subarray(0, size) : rest);
      session.connection.owe(-Math.min(rest.length, size));
      if (more) Object.assign(next, { id, rest: rest.subarray(size) });
      else this.#queue.shift();
      if (settled && !more) onOutcome({ kind: "accepted" });
    }
  }

  #begin(onOutcome: OnOutcome): number {
    const { session } = this;
    const id = session.newDeliveryId();
    this.credit--;
    this.deliveryCount = (this.deliveryCount + 1) >>> 0;
    if (this.#isPresettled) return id;
    this.#unsettled.add(id);
    session.unsettled.set(id, ({ state, settled }: Disposition) => {
      const outcome = outcomeOf(state ?? undefined) ?? (settled ? NO_OUTCOME : undefined);
      if (!outcome) return;
      this.#unsettled.delete(id);
      session.unsettled.delete(id);
      const confirm = () => session.write("disposition", { role: false, first: id, settled: true, state });
      onOutcome(outcome, settled ? undefined : confirm);
    });
    return id;
  }
}

const NO_OUTCOME: Outcome = { kind: "failed", reason: "settled it with no outcome" };

function outcomeOf(state: Typed | undefined): Outcome | undefined {
  const kind = kindOf(state);
  if (kind === "accepted" || kind === "released") return { kind };
  if (!state || (kind !== "rejected" && kind !== "modified")) return undefined;
  const [first, second] = membersOf(state).map((field) => types.unwrap(field));
  if (kind === "rejected") {
    const fault = AmqpFault.from(first as ErrorFields | undefined);
    return { kind, reason: fault ? `rejected it: ${fault}` : "rejected it" };
  }
  if (second) return { kind: "rejected", reason: "marked it undeliverable" };
  return first ? { kind: "failed", reason: "failed to handle it" } : { kind: "released" };
}
