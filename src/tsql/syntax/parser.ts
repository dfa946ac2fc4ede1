import { invalid, type TsqlError, unsupported } from "../errors.js";
import { namedType, type Type } from "../types.js";
import type { Token } from "./lexer.js";
import type { Name } from "./tree.js";

const MAX_NESTING = 200;
/** PostgreSQL allows a table no more columns. Only lists of values may be longer. */
export const MAX_LIST = 1_600;

const words = (list: string) => new Set(list.trim().split(/\s+/));

const STARTERS = `ALTER BACKUP BEGIN BREAK BULK CHECKPOINT CLOSE COMMIT CONTINUE CREATE DBCC DEALLOCATE DECLARE DELETE
  DENY DROP ELSE END EXEC EXECUTE FETCH GOTO GRANT IF INSERT KILL MERGE OPEN PRINT RAISERROR RECONFIGURE RESTORE
  RETURN REVERT REVOKE ROLLBACK SAVE SELECT SET SHUTDOWN TRUNCATE UPDATE USE WAITFOR WHILE`;

const RESERVED =
  words(`${STARTERS} ADD ALL AND ANY AS ASC AUTHORIZATION BETWEEN BY CASCADE CASE CHECK CLUSTERED
  COLLATE COLUMN CONSTRAINT CROSS CURRENT CURSOR DEFAULT DESC DISTINCT ESCAPE EXCEPT EXISTS FOR FOREIGN FROM FULL
  FUNCTION GROUP HAVING HOLDLOCK IDENTITY IN INDEX INNER INTERSECT INTO IS JOIN KEY LEFT LIKE NONCLUSTERED NOT NULL
  OF OFF ON OPTION OR ORDER OUTER OVER PERCENT PIVOT PRIMARY PROC PROCEDURE REFERENCES RIGHT TABLE TABLESAMPLE THEN
  TO TOP TRAN TRANSACTION TRIGGER UNION UNIQUE UNPIVOT VALUES VIEW WHEN WHERE WITH`);

const STATEMENT_WORDS = words(`${STARTERS} THROW RECEIVE`);
const STATEMENT_PHRASES = [
  "SEND ON",
  "GET CONVERSATION",
  "MOVE CONVERSATION",
  "ENABLE TRIGGER",
  "DISABLE TRIGGER",
];

/** Symbols that give away another dialect. */
const FOREIGN = new Map([
  ["::", "This is T-SQL: write CAST(value AS type). PostgreSQL's own SQL goes to psql."],
  ["$", "If that is a sqlcmd variable, fill in its value first."],
]);

/** A place in a batch's tokens, and the steps that every rule of the grammar takes. */
export class Parser {
  at = 0;
  /** The height of the expression being read, which later passes recurse over. */
  height = 0;
  loops = 0;
  #nesting = 0;

  constructor(
    readonly tokens: readonly Token[],
    readonly source: string,
  ) {}

  get token(): Token {
    return this.peek(0);
  }

  peek(ahead: number): Token {
    return (this.tokens[this.at + ahead] ?? this.tokens.at(-1)) as Token;
  }

  next(): Token {
    const { token } = this;
    if (token.kind === "end") throw this.error();
    this.at++;
    return token;
  }

  /** Whether these space-separated keywords or symbols come next. */
  is(phrase: string): boolean {
    const { key } = this.token;
    if (key === phrase) return true;
    if (phrase[key.length] !== " " || !phrase.startsWith(key)) return false;
    return phrase.split(" ").every((word, i) => this.peek(i).key === word);
  }

  /** Takes the first of the phrases that comes next. */
  take<Phrase extends string>(...phrases: Phrase[]): Phrase | undefined {
    for (const phrase of phrases) {
      if (!this.is(phrase)) continue;
      this.at += phrase.includes(" ") ? phrase.split(" ").length : 1;
      return phrase;
    }
    return undefined;
  }

  expect<Phrase extends string>(...phrases: Phrase[]): Phrase {
    const phrase = this.take(...phrases);
    if (phrase === undefined) throw this.error(phrases.join(" or "));
    return phrase;
  }

  error(expected?: string): TsqlError {
    const { kind, text, key, line } = this.token;
    const near = kind === "end" ? "the end of the batch" : `'${text.slice(0, 60)}'`;
    const error = invalid(102, `Incorrect syntax near ${near}.${expected ? ` Expected ${expected}.` : ""}`);
    return Object.assign(error, { line, severity: 15, hint: FOREIGN.get(key) });
  }

  nested<T>(rule: () => T): T {
    if (this.#nesting >= MAX_NESTING)
      throw invalid(191, `The statement is nested more than ${MAX_NESTING} deep.`);
    this.#nesting++;
    try {
      return rule();
    } finally {
      this.#nesting--;
    }
  }

  list<T>(rule: () => T, max = MAX_LIST): T[] {
    const items = [rule()];
    while (this.take(",")) {
      if (items.length === max) throw invalid(191, `A list has more than ${max} items.`);
      items.push(rule());
    }
    return items;
  }

  inParentheses<T>(rule: () => T): T {
    this.expect("(");
    const result = this.nested(rule);
    this.expect(")");
    return result;
  }

  get atIdentifier(): boolean {
    const { kind, key } = this.token;
    return kind === "name" || kind === "quoted" || (kind === "word" && !RESERVED.has(key));
  }

  get atString(): boolean {
    return this.token.kind === "string" || this.token.kind === "nstring";
  }

  get atVariable(): boolean {
    return this.token.kind === "variable";
  }

  /** Semicolons are optional, so a statement ends where the next begins. */
  get atStatement(): boolean {
    const { kind, key } = this.token;
    if (kind === "end" || key === ";" || STATEMENT_WORDS.has(key) || this.peek(1).key === ":") return true;
    return STATEMENT_PHRASES.some((phrase) => this.is(phrase));
  }

  identifier(): string {
    if (!this.atIdentifier || this.token.text === "") throw this.error("a name");
    if (/^<[^,>]+,[^,>]*,[^>]*>$|^\$\(\w+\)$/.test(this.token.text))
      throw unsupported(`The template parameter ${this.token.text}`, "Fill in its value first.");
    return this.next().text;
  }

  identifiers(): string[] {
    return this.inParentheses(() => this.list(() => this.identifier()));
  }

  /** The database in a three-part name is dropped, since there is only one. */
  name(): Name {
    const parts = [this.identifier()];
    while (this.take(".")) parts.push(this.is(".") ? "" : this.identifier());
    if (parts.length > 3) throw unsupported("A linked server", "Send that database a message, over a route.");
    return toName(parts);
  }

  /** In small letters, since variables are case-blind. */
  variable(): string {
    if (!this.atVariable) throw this.error("a variable");
    return this.next().text.toLowerCase();
  }

  string(): string {
    if (!this.atString) throw this.error("a string");
    return this.next().text;
  }

  integer(): number {
    const sign = this.take("-") ? -1 : 1;
    if (this.token.kind !== "number" || !/^\d{1,15}$/.test(this.token.text))
      throw this.error("a whole number");
    return sign * Number(this.next().text);
  }

  onOrOff(): boolean {
    return this.expect("ON", "OFF") === "ON";
  }

  type(defaultLength = 1): Type {
    if (this.take("DOUBLE PRECISION")) return namedType("float", [], 0);
    const { name } = this.name();
    if (name.toLowerCase() === "xml" && this.is("("))
      throw unsupported("Typed xml", "Use plain xml, and a VALID_XML message type to check it.");
    const size = () => (this.take("MAX") ? Infinity : this.integer());
    const sized = this.is("( MAX") || (this.is("(") && this.peek(1).kind === "number");
    return namedType(
      name.toLowerCase(),
      sized ? this.inParentheses(() => this.list(size)) : [],
      defaultLength,
    );
  }

  skipParentheses(): void {
    this.expect("(");
    for (let depth = 1; depth > 0; ) {
      const { key } = this.next();
      depth += key === "(" ? 1 : key === ")" ? -1 : 0;
    }
  }

  /** Passes over the rest of a statement that will not run. */
  skipStatement(): void {
    const continues = () =>
      ["WITH", ",", "=", "FOR"].includes(this.peek(-1).key) && this.token.kind === "word";
    while (!this.atStatement || continues()) {
      if (this.is("(")) this.skipParentheses();
      else this.next();
    }
  }

  skipBatch(): void {
    this.at = this.tokens.length - 1;
  }
}

export function toName(parts: readonly string[]): Name {
  const schema = parts.at(-2);
  return { name: parts.at(-1) ?? "", schema: schema && schema.toLowerCase() !== "dbo" ? schema : undefined };
}
