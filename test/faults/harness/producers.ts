import { setTimeout as sleep } from "node:timers/promises";
import type { Broker } from "../../../dist/index.js";
import type { Send, Token } from "./history.js";
import { Random } from "./random.js";
import { batcher, caller, Entry, ledger, mailer, Question, Questions, responder } from "./services.mjs";

const PRODUCERS = 4;
/** Each producer has its own keys, so that it alone decides their order. */
const KEYS = 16;
const DIALOGS = 8;
/** Dialogs share the caller's groups, so that their replies compete for one lock. */
const DIALOGS_PER_GROUP = 2;
const MAX_FAILURES_IN_A_ROW = 1_000;

/** Sends the workload, and notes what became of each send. Nothing is ever sent twice. */
export class Producers {
  readonly sends: Send[] = [];
  /** Messages of acknowledged sends, replies included. */
  acknowledged = 0;

  constructor(private readonly producers: readonly { send(): Promise<Send> }[]) {}

  /** For services that are all in one database. */
  static local(broker: Broker, seed: number): Producers {
    let lastId = 0;
    return new Producers(
      Array.from(
        { length: PRODUCERS },
        (_, i) => new Producer(broker, `p${i}`, new Random(seed, `producer ${i}`), () => ++lastId),
      ),
    );
  }

  /** Sends until at least `total` messages have been acknowledged, and for as long as `needed` says. */
  async sendUpTo(total: number, needed = () => false): Promise<void> {
    await Promise.all(
      this.producers.map(async (producer) => {
        for (let failures = 0; this.acknowledged < total || needed(); ) {
          const send = await producer.send();
          this.sends.push(send);
          if (send.outcome === "acknowledged") {
            this.acknowledged += send.tokens.length;
            failures = 0;
          } else if (++failures < MAX_FAILURES_IN_A_ROW) await sleep(50);
          else throw new Error("a producer never got through again");
        }
      }),
    );
  }
}

class Producer {
  readonly #dialogs = new Map<number, { name: string; handle: string }>();

  constructor(
    private readonly broker: Broker,
    private readonly name: string,
    private readonly random: Random,
    private readonly nextId: () => number,
  ) {}

  send(): Promise<Send> {
    const roll = this.random.below(10);
    if (roll < 3) return this.#post(batcher, 1 + this.random.below(250));
    if (roll < 5) return this.#post(ledger, 1 + this.random.below(200));
    if (roll < 6) return this.#post(ledger, 1);
    if (roll < 7) return this.#post(mailer, 1 + this.random.below(6));
    return this.#ask(1 + this.random.below(16));
  }

  #post(service: typeof ledger, count: number): Promise<Send> {
    const firstKey = this.random.below(KEYS);
    const keys = 1 + this.random.below(KEYS / 2);
    const tokens = Array.from({ length: count }, (_, i): Token => {
      const key = `${service.name}/${this.name}/${(firstKey + (i % keys)) % KEYS}`;
      return [this.nextId(), key, key];
    });
    const posts = tokens.map((token) => ({ key: token[1], body: token }));
    return outcomeOf(tokens, this.broker.postMany(service, Entry, posts));
  }

  async #ask(count: number): Promise<Send> {
    const slot = this.random.below(DIALOGS);
    const last = this.random.below(4) === 0;
    const key = `caller/${this.name}/${Math.floor(slot / DIALOGS_PER_GROUP)}`;
    let { name = `d${this.nextId()}`, handle } = this.#dialogs.get(slot) ?? {};
    const bodies = Array.from({ length: count }, (_, i) => ({
      question: [this.nextId(), name, name] as Token,
      answer: [this.nextId(), `${name}/replies`, key] as Token,
      last: last && i === count - 1,
    }));
    const send = await outcomeOf(
      bodies.flatMap(({ question, answer }) => [question, answer]),
      this.broker.transaction(async (tx) => {
        handle ??= (await tx.beginDialog(caller, responder, Questions, { key })).handle;
        await tx.dialog(handle).sendMany(Question, bodies);
      }),
    );
    // After a failure, the dialog may never have begun, or may have ended.
    if (handle && !last && send.outcome === "acknowledged") this.#dialogs.set(slot, { name, handle });
    else this.#dialogs.delete(slot);
    return send;
  }
}

export async function outcomeOf(tokens: Token[], sending: Promise<unknown>): Promise<Send> {
  try {
    await sending;
    return { outcome: "acknowledged", tokens };
  } catch (error) {
    if (error.code === "connection_lost") return { outcome: "in doubt", tokens };
    if (error.code === "database_unreachable") return { outcome: "refused", tokens };
    throw error;
  }
}
