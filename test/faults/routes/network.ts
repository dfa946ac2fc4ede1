import { setTimeout as sleep } from "node:timers/promises";
import {
  type Answer,
  type Pass,
  type Request,
  send,
  sendPart,
  startWire,
} from "../../routes/support/wire.js";
import { Random } from "../harness/random.js";

/** One request in this many meets a fault. */
const ODDS = 5;
const MAX_DELAY_MS = 300;
/** How many old requests each wire keeps, to send again. */
const KEPT = 40;

/** One request on its way, and what a fault can do with it. */
interface Crossing {
  readonly request: Request;
  readonly random: Random;
  pass(): Promise<Answer>;
  sendPart(): Promise<void>;
  /** Sends a request that nobody awaits. */
  stray(request: Request, afterMs: number): void;
  /** The same, once this many more requests have crossed. */
  strayAfter(requests: number): void;
  /** A request from any time before. */
  old(): Request;
}

function cut(): never {
  throw new Error("cut");
}

export const WIRE_FAULTS = {
  "cut before arrival": async () => cut(),
  "cut amid the request": (c) => c.sendPart().then(cut),
  "cut before the answer": (c) => c.pass().then(cut),
  "cut amid the answer": async (c) => {
    const answer = await c.pass();
    return answer.body.length > 0 ? { ...answer, cutAfter: c.random.below(answer.body.length) } : cut();
  },
  "delayed request": (c) => sleep(c.random.below(MAX_DELAY_MS)).then(c.pass),
  "delayed answer": async (c) => sleep(c.random.below(MAX_DELAY_MS), await c.pass()),
  duplicate: (c) => {
    c.stray(c.request, c.random.below(10));
    return c.pass();
  },
  "late duplicate": (c) => {
    c.stray(c.old(), 0);
    return c.pass();
  },
  overtaken: async (c) => {
    c.strayAfter(1 + c.random.below(8));
    // Where the answer says nothing, the sender can be left to think that all is well.
    return c.request.path.includes("/leave?") ? { status: 200, type: "", body: Buffer.alloc(0) } : cut();
  },
} satisfies Record<string, (crossing: Crossing) => Promise<Answer>>;

export type WireFault = keyof typeof WIRE_FAULTS;

/** The wires between sites. Each spreads requests over a site's hosts, and spoils some. */
export class Network {
  readonly struck: Partial<Record<WireFault, number>> = {};
  requests = 0;
  #faulty = true;
  readonly #strays = new Set<Promise<unknown>>();
  readonly #wires: { close(): void; replay(): void }[] = [];

  constructor(private readonly seed: number) {}

  /** Returns the address to dial. */
  async wire(name: string, addresses: () => string[]): Promise<string> {
    const random = new Random(this.seed, `wire ${name}`);
    const wire = await startWire("");
    const old: Request[] = [];
    let overtaken: { request: Request; at: number }[] = [];
    let deck: WireFault[] = [];
    let crossed = 0;

    const target = () => addresses()[crossed % addresses().length] ?? cut();
    const stray = (request: Request, afterMs: number) => {
      const sent = sleep(afterMs)
        .then(() => send(target(), request, AbortSignal.timeout(1_000)))
        .catch(() => {})
        .finally(() => this.#strays.delete(sent));
      this.#strays.add(sent);
    };
    const release = (upTo: number) => {
      for (const { request, at } of overtaken) if (at <= upTo) stray(request, 0);
      overtaken = overtaken.filter(({ at }) => at > upTo);
    };
    wire.meddle = async (request: Request, pass: Pass) => {
      this.requests++;
      release(crossed++);
      // Each request so far is as likely to be kept as any other.
      const place = old.length < KEPT ? old.length : random.below(crossed);
      if (place < KEPT) old[place] = request;
      if (!this.#faulty || random.below(ODDS) > 0) return pass(request, target());
      if (deck.length === 0) deck = random.shuffled(Object.keys(WIRE_FAULTS) as WireFault[]);
      const fault = deck.pop() as WireFault;
      this.struck[fault] = (this.struck[fault] ?? 0) + 1;
      return WIRE_FAULTS[fault]({
        request,
        random,
        stray,
        pass: () => pass(request, target()),
        sendPart: () => sendPart(target(), request, random.below(request.body.length)),
        strayAfter: (requests) => overtaken.push({ request, at: crossed + requests }),
        old: () => old[random.below(old.length)] ?? request,
      });
    };
    this.#wires.push({
      close: wire.close,
      replay() {
        release(Infinity);
        for (const request of old.splice(0))
          stray({ ...request, path: request.path.replace(/wait=\d+/, "wait=0") }, 0);
      },
    });
    return wire.url;
  }

  /** Ends the faults, with a last delivery of every request that was kept. */
  async mend(): Promise<void> {
    this.#faulty = false;
    for (const wire of this.#wires) wire.replay();
    await Promise.all(this.#strays);
  }

  close(): void {
    for (const wire of this.#wires) wire.close();
  }
}
