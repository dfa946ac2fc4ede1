/** Something that a client has asked for, and where in the chunk it begins. */
export interface Step {
  readonly sql: string;
  readonly commits: boolean;
  readonly offset: number;
}

/** Follows what one client sends to PostgreSQL, closely enough to tell its statements and its commits. */
export class Statements {
  /** The client's `application_name`. */
  application = "";
  readonly #prepared = new Map<string, string>();
  #unread: Buffer[] = [];
  #missing = 0;
  #started = false;
  #inTransaction = false;

  /** The steps that this chunk completes. */
  read(chunk: Buffer): Step[] {
    this.#unread.push(chunk);
    this.#missing -= chunk.length;
    if (this.#missing > 0) return [];
    const data = this.#unread.length === 1 ? chunk : Buffer.concat(this.#unread);
    const steps: Step[] = [];
    for (let at = 0; ; ) {
      // Only the startup message has no type byte.
      const body = at + (this.#started ? 5 : 4);
      const end = body > data.length ? body : body - 4 + data.readInt32BE(body - 4);
      if (end > data.length) {
        this.#unread = at < data.length ? [data.subarray(at)] : [];
        this.#missing = end - data.length;
        return steps;
      }
      const step = this.#interpret(String.fromCharCode(data[at] as number), data.subarray(body, end));
      if (step) steps.push({ ...step, offset: Math.max(at - (data.length - chunk.length), 0) });
      at = end;
    }
  }

  #interpret(type: string, body: Buffer): Omit<Step, "offset"> | undefined {
    if (!this.#started) {
      this.#started = true;
      this.application = /application_name\0([^\0]*)/.exec(body.toString())?.[1] ?? "";
    } else if (type === "P") {
      this.#prepared.set(...twoStrings(body));
    } else if (type === "B") {
      const sql = this.#prepared.get(twoStrings(body)[1]) ?? "";
      if (/^(begin\b|commit$|rollback$)/.test(sql)) this.#inTransaction = sql.startsWith("begin");
      return { sql, commits: sql === "commit" };
    } else if (type === "S" && !this.#inTransaction) {
      // Outside a transaction block, it is the Sync that commits.
      return { sql: "", commits: true };
    }
    return undefined;
  }
}

function twoStrings(body: Buffer): [string, string] {
  const first = body.indexOf(0);
  return [body.toString("utf8", 0, first), body.toString("utf8", first + 1, body.indexOf(0, first + 1))];
}
