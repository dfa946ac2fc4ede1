import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Broker, Transaction } from "../../../dist/index.js";
import type { Finding, Send, Token } from "../harness/history.js";
import { outcomeOf, Producers } from "../harness/producers.js";
import { Random } from "../harness/random.js";
import { Entry, Question, Questions } from "../harness/services.mjs";
import { digestOf, Stray } from "./services.mjs";
import type { SiteName, Sites } from "./sites.js";

const FLOWS = [
  ["head", "depot"],
  ["depot", "head"],
  ["head", "shop"],
  ["shop", "head"],
] as const;
const KEYS = 16;
const DIALOGS = 4;
/** A producer's first send of each sort is large, and then one in this many. */
const LARGE_ODDS = 60;
const MIB = 1024 * 1024;

/** Begins the stream of each post that the far side must reject. Its effect is being kept at the sender. */
export const REJECTED = "rejected/";

/** A message's body. Its receiver records the token, and then does what the rest says. */
interface Line {
  token: Token;
  padding?: string;
  digest?: string;
  /** To record when the far side's end arrives. */
  awaitEnd?: Token;
  reply?: Line;
  end?: true;
  /** To end with, as the Error's description. */
  error?: Token;
}

/** A producer for each direction of each route. */
export class Traffic extends Producers {
  readonly #flows: Flow[];

  constructor(sites: Sites, seed: number) {
    let lastId = 0;
    const flows = FLOWS.map(
      ([from, to]) =>
        new Flow(sites.get(from).broker, from, to, new Random(seed, `${from} ${to}`), () => ++lastId),
    );
    super(flows);
    this.#flows = flows;
  }

  get findings(): Finding[] {
    return this.#flows.flatMap(({ findings }) => findings);
  }

  async endDialogs(): Promise<void> {
    for (const flow of this.#flows) this.sends.push(...(await flow.endDialogs()));
  }
}

class Flow {
  readonly findings: Finding[] = [];
  readonly #dialogs = new Map<number, { name: string; handle: string }>();
  readonly #padded = new Set<string>();
  #deck: (() => Promise<Send>)[] = [];
  #tokens: Token[] = [];

  constructor(
    private readonly broker: Broker,
    private readonly from: SiteName,
    private readonly to: SiteName,
    private readonly random: Random,
    private readonly nextId: () => number,
  ) {}

  send(): Promise<Send> {
    const { from, to, random } = this;
    const ask = () => this.#ask(random.below(DIALOGS), random.below(2) === 0);
    if (this.#deck.length === 0)
      this.#deck = random.shuffled([
        () => this.#post(`${to}.batcher`, 400),
        () => this.#post(from === "head" ? "split" : `${to}.batcher`, 400),
        () => this.#post(`${to}.ledger`, 60),
        () => this.#postWithRejects(),
        ask,
        ask,
        ask,
      ]);
    return (this.#deck.pop() as () => Promise<Send>)();
  }

  async endDialogs(): Promise<Send[]> {
    const sends: Send[] = [];
    for (const slot of [...this.#dialogs.keys()]) sends.push(await this.#ask(slot, true));
    return sends;
  }

  #post(service: string, most: number): Promise<Send> {
    const posts = this.#posts(service, most);
    return this.#commit((tx) => tx.postMany(service, Entry, posts));
  }

  /** One is amid good posts of its lane. The other is for a service that is not allowed. */
  #postWithRejects(): Promise<Send> {
    const service = `${this.to}.batcher`;
    const [before, after] = [this.#posts(service, 10), this.#posts(service, 10)];
    const rejected = (): Line => ({ token: this.#token(`${REJECTED}${this.nextId()}`) });
    const [stray, forbidden] = [rejected(), this.#pad("rejected", rejected())];
    return this.#commit(async (tx) => {
      await tx.postMany(service, Entry, before);
      await tx.post(service, Stray, stray, { key: before[0]?.key });
      await tx.postMany(service, Entry, after);
      await tx.post(`${this.to}.private`, Entry, forbidden);
    });
  }

  #posts(service: string, most: number): { key: string; body: Line }[] {
    const firstKey = this.random.below(KEYS);
    const keys = 1 + this.random.below(KEYS / 2);
    return Array.from({ length: 1 + this.random.below(most) }, (_, i) => {
      const key = `${service}/${this.from}/${this.to}/${(firstKey + (i % keys)) % KEYS}`;
      const body = { token: this.#token(key) };
      return { key, body: i === 1 ? this.#pad("post", body) : body };
    });
  }

  async #ask(slot: number, isLast: boolean): Promise<Send> {
    const key = `caller/${this.from}/${this.to}/${slot >> 1}`;
    let { name = `d${this.nextId()}`, handle } = this.#dialogs.get(slot) ?? {};
    const question = () => this.#token(name);
    const answer = () => this.#token(`${name}/replies`, key);
    // Nothing can be sent to a side that has ended, so this dialog is one-way, and both sides end unasked.
    const isOneWay = isLast && !handle && this.random.below(3) === 0;
    const lines = Array.from({ length: 1 + this.random.below(12) }, (): Line => {
      const token = question();
      return isOneWay ? { token } : { token, reply: { token: answer() } };
    });
    const last = lines.at(-1) as Line;
    this.#pad("dialog", lines[0]?.reply && this.random.below(2) ? lines[0].reply : (lines[0] as Line));
    if (isOneWay) last.end = true;
    else if (isLast) this.#planEnding(last, last.reply as Line, question, answer);

    const send = await this.#commit(async (tx) => {
      handle ??= (await tx.beginDialog(`${this.from}.caller`, `${this.to}.responder`, Questions, { key }))
        .handle;
      await tx.dialog(handle).sendMany(Question, lines);
      if (isOneWay) await tx.dialog(handle).end();
    }).catch((error): Send => {
      if (error.code !== "dialog_closed" && error.code !== "unknown_dialog") throw error;
      this.findings.push({ kind: "failed", detail: `at ${this.from}, ${error.message}` });
      this.#dialogs.delete(slot);
      return { outcome: "refused", tokens: [] };
    });
    if (send.outcome !== "acknowledged") return send;
    if (isLast) this.#dialogs.delete(slot);
    else this.#dialogs.set(slot, { name, handle: handle as string });
    return send;
  }

  /** An Error overtakes what waits, so one is only sent by a side that knows that nothing does. */
  #planEnding(last: Line, reply: Line, question: () => Token, answer: () => Token): void {
    const ending = this.random.below(5);
    if (ending === 0) [last.end, reply.awaitEnd] = [true, answer()];
    else if (ending === 1) [reply.end, last.awaitEnd] = [true, question()];
    else if (ending === 2) [last.end, reply.end] = [true, true];
    else if (ending === 3) reply.error = question();
    else reply.reply = { token: question(), error: answer() };
  }

  #token(stream: string, group = stream): Token {
    const token: Token = [this.nextId(), stream, group];
    this.#tokens.push(token);
    return token;
  }

  /** Now and then, makes a body so large that it goes in pieces. */
  #pad(sort: string, line: Line): Line {
    if (this.#padded.has(sort) && this.random.below(LARGE_ODDS) > 0) return line;
    this.#padded.add(sort);
    line.padding = randomBytes(0.75 * MIB + this.random.below(MIB)).toString("base64");
    line.digest = digestOf(line.padding);
    return line;
  }

  /** Sends the tokens made since the last call. It leaves no doubt, since every dialog must be ended in the end. */
  async #commit(work: (tx: Transaction) => Promise<unknown>): Promise<Send> {
    const tokens = this.#tokens.splice(0);
    const id = this.nextId();
    const send = await outcomeOf(
      tokens,
      this.broker.transaction(async (tx) => {
        await tx.query("insert into sent values ($1, true)", [id]);
        await work(tx);
      }),
    );
    if (send.outcome !== "in doubt") return send;
    // This waits for the transaction if it is still running, and otherwise shuts it out.
    const settle =
      "insert into sent values ($1, false) on conflict (id) do update set id = $1 returning committed";
    for (const deadline = performance.now() + 60_000; ; await sleep(50)) {
      try {
        const { rows } = await this.broker.query(settle, [id]);
        return { outcome: rows[0].committed ? "acknowledged" : "refused", tokens };
      } catch (error) {
        if (performance.now() > deadline) throw error;
      }
    }
  }
}
