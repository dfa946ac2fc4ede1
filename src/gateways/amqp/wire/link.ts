import terminus from "rhea/lib/terminus.js";
import type { Typed } from "rhea/lib/types.js";
import type { AmqpFault } from "./fault.js";
import type { Attach, Flow, Terminus } from "./performatives.js";
import type { Session } from "./session.js";
import { kindOf, membersOf } from "./values.js";

/** How a link came to its end. */
export interface Ending {
  readonly error: Error | undefined;
  /** The connection broke, and nobody closed it. */
  readonly isLost: boolean;
  /** The peer closed the link itself for good, and did not merely leave it. */
  readonly isClosed?: boolean;
}

interface Termini {
  readonly source: object;
  readonly target: object;
}

export function terminusOf(kind: "source" | "target", value: Typed | null | undefined): Terminus {
  const fields = terminus[kind]();
  if (value && kindOf(value) === kind) fields.value = membersOf(value);
  return fields as Terminus;
}

export abstract class Link {
  ending: Ending | undefined;
  #onEnd: (ending: Ending) => void = () => {};
  readonly ended = new Promise<Ending>((resolve) => {
    this.#onEnd = resolve;
  });
  /** The peer has answered an attach of ours, and has the node that we named. */
  onAttach = () => {};
  protected credit = 0;
  protected deliveryCount = 0;
  #hasAttached = false;

  constructor(
    readonly session: Session,
    readonly name: string,
    protected readonly handle: number,
  ) {}

  get isOpen(): boolean {
    return this.#hasAttached && !this.ending;
  }

  open({ source, target }: Termini): void {
    if (this.ending) return;
    this.#attach({
      source: terminus.source(source).described(),
      target: terminus.target(target).described(),
    });
  }

  close(fault?: AmqpFault): void {
    this.#detach(true, fault);
    this.abandon({ error: fault, isLost: false });
  }

  attached({ role, source, target }: Attach): void {
    if (kindOf((role ? target : source) ?? undefined)) this.onAttach();
  }

  detached(isClosed: boolean, error: AmqpFault | undefined): void {
    this.#detach(isClosed);
    this.abandon({ error, isLost: false, isClosed });
  }

  abandon(ending: Ending): void {
    if (this.ending) return;
    this.ending = ending;
    this.forget();
    this.#onEnd(ending);
  }

  abstract flowed(flow: Flow): void;

  /** The fields of an attach that depend on the role. */
  protected abstract get terms(): object;

  /** Drops what was under way. */
  protected abstract forget(): void;

  protected writeFlow(drain?: boolean): void {
    const { handle, deliveryCount, credit } = this;
    if (this.isOpen)
      this.session.writeFlow({
        handle,
        delivery_count: deliveryCount,
        link_credit: Math.max(credit, 0),
        drain,
      });
  }

  #attach(termini?: object): void {
    this.#hasAttached = true;
    this.session.write("attach", { name: this.name, handle: this.handle, ...this.terms, ...termini });
  }

  #detach(closed: boolean, fault?: AmqpFault): void {
    if (this.ending) return;
    // A refusal is an attach with no termini, and then a detach.
    if (!this.#hasAttached) this.#attach();
    const error = fault?.fields(this.session.connection.stream.peerFrameBytes);
    this.session.write("detach", { handle: this.handle, closed, error });
  }
}
