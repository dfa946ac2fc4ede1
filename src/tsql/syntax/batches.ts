import { invalid, TsqlError } from "../errors.js";
import { type TokenBatch, tokenize } from "./lexer.js";
import { Parser } from "./parser.js";
import type { Statement } from "./statement-tree.js";
import { statements } from "./statements.js";

export const MAX_SCRIPT_LENGTH = 64 * 2 ** 20;

interface Batch {
  /** A syntax error leaves one statement, which is refused. */
  readonly body: Statement[];
  readonly repeat: number;
}

/** Splits a script at GO, and parses each batch when it is asked for. */
export function* parseScript(source: string, splitAtGo = true): Generator<Batch> {
  if (source.length > MAX_SCRIPT_LENGTH) {
    const error = invalid(191, "The script is longer than 64 Mi characters. Split it into several files.");
    return yield { body: [{ kind: "refused", error, line: 1 }], repeat: 1 };
  }
  for (const batch of tokenize(source, splitAtGo)) yield { body: parse(batch, source), repeat: batch.repeat };
}

/** Text that the server alone would see, so that GO means nothing in it. */
export function parseBatch(source: string): Statement[] {
  return [...parseScript(source, false)].flatMap(({ body }) => body);
}

/** Reads a whole text with one rule of the grammar. */
export function parseWith<T>(source: string, rule: (p: Parser) => T): T {
  const [{ tokens, error }] = [...tokenize(source, false)] as [TokenBatch];
  if (error) throw error;
  const p = new Parser(tokens, source);
  const result = rule(p);
  if (p.token.kind !== "end") throw p.error();
  return result;
}

function parse({ tokens, error }: TokenBatch, source: string): Statement[] {
  try {
    if (error) throw error;
    const p = new Parser(tokens, source);
    return statements(p, () => p.token.kind === "end");
  } catch (thrown) {
    if (!(thrown instanceof TsqlError)) throw thrown;
    return [{ kind: "refused", error: thrown, line: thrown.line ?? 1 }];
  }
}
