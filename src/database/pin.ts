import type pg from "pg";
import { serialize } from "pg-protocol";
import type { AnyRow } from "../definitions/query.js";
import type { Session } from "./session.js";
import { connectionLost, endsSession, translateError } from "./translate-error.js";

interface Round {
  left: number;
  readonly rows: AnyRow[];
  resolve(rows: AnyRow[]): void;
  reject(error: unknown): void;
}

/**
 * Keeps one of a pooler's server sessions across transactions. A pooler takes a session back when
 * the server reports ready, which it does only after a Sync, so none is sent until `release`. After
 * an error nothing more can run without one: the connection is cut, and the pooler closes the
 * session, with whatever state it had. The `handle` methods are what `pg` calls.
 */
export class Pin implements pg.Submittable {
  readonly #submitted: Promise<void>;
  #onSubmit = () => {};
  #round: Round | undefined;
  #columns: string[] = [];
  #error: unknown;

  constructor(private readonly session: Session) {
    this.#submitted = new Promise((resolve) => {
      this.#onSubmit = resolve;
    });
    session.client.query(this);
  }

  /** Resolves to the rows of all the statements, as text. */
  run(...statements: string[]): Promise<AnyRow[]> {
    const packets = statements.flatMap((text) => [
      serialize.parse({ text }),
      serialize.bind(),
      serialize.describe({ type: "P" }),
      serialize.execute(),
    ]);
    return this.#exchange([...packets, serialize.flush()], statements.length);
  }

  async release(): Promise<void> {
    await this.#exchange([serialize.sync()], 1);
  }

  async #exchange(packets: Buffer[], answers: number): Promise<AnyRow[]> {
    await this.#submitted;
    if (this.#error) throw this.#error;
    return new Promise((resolve, reject) => {
      this.#round = { left: answers, rows: [], resolve, reject };
      this.session.client.connection.stream.write(Buffer.concat(packets));
    });
  }

  submit(): void {
    this.#onSubmit();
  }

  handleRowDescription({ fields }: { fields: pg.FieldDef[] }): void {
    this.#columns = fields.map(({ name }) => name);
  }

  handleDataRow({ fields }: { fields: (string | null)[] }): void {
    this.#round?.rows.push(Object.fromEntries(this.#columns.map((name, i) => [name, fields[i]])));
  }

  handleCommandComplete(): void {
    if (this.#round && --this.#round.left === 0) this.#round.resolve(this.#round.rows);
  }

  handleReadyForQuery(): void {
    this.handleCommandComplete();
  }

  handleError(error: unknown): void {
    this.#error = endsSession(error) ? connectionLost(error) : translateError(error);
    this.session.broken = true;
    void this.session.client.end();
    this.session.client.connection.stream.destroy();
    this.#onSubmit();
    this.#round?.reject(this.#error);
  }
}
