import { hash } from "node:crypto";
import { scalar } from "../../../broker/channel.js";
import { hasCode } from "../../../database/translate-error.js";
import type { Problem } from "../../../definitions/problem.js";
import type { Turn } from "../../../runtime/call-record.js";
import { commitAsHost } from "../../bookkeeping.js";
import type { Exchange } from "../../exchange.js";
import { ProtocolFault } from "../fault.js";
import { identified, refused, unknownSequence } from "./elements.js";

/** What soda.visit_sequence returns. */
export interface Standing {
  readonly state: "open" | "closed";
  readonly offer: string | null;
  readonly accepted: string;
  /** The next message is a request that is with its service. */
  readonly is_sent: boolean;
  readonly turn: "due" | "answered" | "closed" | "early" | "unacknowledged";
  readonly method: string | null;
  readonly outcome: string | null;
}

type WaitReason = "gap" | "unavailable" | "reply" | "unacknowledged";

const IDENTIFIER = /^urn:uuid:([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})$/;
const MAX_KEPT_ENVELOPE = 1024 * 1024;
/** Closing a sequence waits for the message that is running. */
const MARGIN_MS = 5_000;

export function idOf(identifier: string): string {
  const [, id] = IDENTIFIER.exec(identifier) ?? [];
  if (!id) throw unknownSequence(identifier);
  return id;
}

/** One caller's sequences on one endpoint, as the kernel keeps them. */
export class Sequences {
  readonly owner: Buffer;

  constructor(private readonly exchange: Exchange) {
    this.owner = hash("sha256", JSON.stringify([exchange.endpoint.name, exchange.access.id]), "buffer");
  }

  async create(offer: string | undefined, expires: string | undefined): Promise<string> {
    const { endpoint, access } = this.exchange;
    const values = [endpoint.name, this.owner, access.caller.name, offer, expires];
    try {
      return `urn:uuid:${await scalar(this.#query("select soda.create_sequence($1, $2, $3, $4, $5)", values))}`;
    } catch (error) {
      throw hasCode(error, "sequence_refused") ? refused(`${error.message} ${error.hint}`) : error;
    }
  }

  async visit(identifier: string, number?: bigint): Promise<Standing> {
    const sql =
      "select state, offer, accepted::text, is_sent, turn, method, outcome from soda.visit_sequence($1, $2, $3)";
    const [found] = (await this.#query(sql, [idOf(identifier), this.owner, number])).rows;
    if (!found) throw unknownSequence(identifier);
    if (found.state !== "aborted") return found;
    throw new ProtocolFault(["wsrm:SequenceTerminated"], "An operator has terminated the sequence.", {
      detail: identified(identifier),
    });
  }

  /** Returns the last number that was accepted. */
  async end(identifier: string, state: "closed" | "terminated"): Promise<string> {
    const sql = "select soda.end_sequence($1, $2, $3)::text";
    const accepted = await scalar<string | null>(this.#query(sql, [idOf(identifier), this.owner, state]));
    if (accepted !== null) return accepted;
    await this.visit(identifier);
    throw unknownSequence(identifier);
  }

  /** Null for an unknown offer, and false for answers that were never sent. */
  acknowledge(offer: string, seen: string): Promise<boolean | null> {
    return scalar(this.#query("select soda.acknowledge_answers($1, $2, $3)", [this.owner, offer, seen]));
  }

  async fail({ sequence, number, method, seen }: Turn, problem: Problem, envelope: Buffer): Promise<void> {
    const kept = envelope.subarray(0, MAX_KEPT_ENVELOPE);
    const values = [sequence, number, method, JSON.stringify(problem, storable), kept, seen];
    await this.#query("select soda.fail_turn($1, $2, $3, $4, $5, $6)", values);
  }

  /** True if the message has now used up its tries. */
  defer({ sequence, number }: Turn, reason: WaitReason, detail?: string, usesTry = false): Promise<boolean> {
    const values = [sequence, number, reason, storable("", detail), usesTry];
    return scalar(this.#query("select soda.defer_turn($1, $2, $3, $4, $5)", values));
  }

  #query(sql: string, values: unknown[]) {
    const { site, endpoint } = this.exchange;
    return commitAsHost(site.resources.database.calls, endpoint.timeoutMs + MARGIN_MS, sql, values);
  }
}

/** A method's own words may have what PostgreSQL's text cannot. */
function storable(_: string, value: unknown): unknown {
  return typeof value === "string" ? value.replace(/[\0\p{Surrogate}]/gu, "\uFFFD") : value;
}
