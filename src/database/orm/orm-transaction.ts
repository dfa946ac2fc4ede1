import { SodaError } from "../../errors.js";
import type { DescribedResult } from "../flight.js";
import { SavepointMarks } from "../savepoint-marks.js";

/** What an ORM borrows of a handler. */
interface Lender {
  run(sql: string, values: readonly unknown[]): Promise<DescribedResult>;
  /** Returns the function that forgets what the handler's verbs have done since. */
  mark(): () => void;
}

/** What an ORM takes for a transaction. */
export class Savepoint {
  /** The ORM has been told that it began, so its callback may be running. */
  started = false;
  open = true;
  /** It holds statements that were not made through it. */
  shared = false;
  /** What to forget on a rollback to this savepoint, or to one that the ORM set inside it. */
  readonly marks = new SavepointMarks();
  close!: () => void;
  readonly closed = new Promise<void>((resolve) => {
    this.close = resolve;
  });

  constructor(readonly name: string) {}
}

/**
 * A handler's transaction as its ORM sees it. The ORM believes that its transactions have a connection
 * each, but savepoints can only nest, so they take turns.
 */
export class OrmTransaction {
  readonly #stack: Savepoint[] = [];
  #lostWork = false;

  constructor(private readonly lender: Lender) {}

  run(sql: string, values: readonly unknown[], within?: Savepoint): Promise<DescribedResult> {
    return this.#inTurn(within, (top) => {
      if (top && top !== within) top.shared = true;
      else if (top) this.#followSavepoints(top, sql);
      return this.lender.run(sql, values);
    });
  }

  /** `modes` is what followed BEGIN. The server refuses those that a savepoint cannot have. */
  begin(modes: string): Promise<Savepoint> {
    return this.#inTurn(undefined, async () => {
      const savepoint = new Savepoint(`soda_orm_${this.#stack.length}`);
      this.#stack.push(savepoint);
      try {
        await this.run(`savepoint ${savepoint.name}`, [], savepoint);
        if (modes) await this.run(`set transaction ${modes}`, [], savepoint);
      } catch (error) {
        await this.rollback(savepoint).catch(() => {});
        throw error;
      }
      savepoint.started = true;
      return savepoint;
    });
  }

  async commit(savepoint: Savepoint): Promise<void> {
    try {
      await this.run(`release savepoint ${savepoint.name}`, [], savepoint);
    } catch (error) {
      await this.rollback(savepoint).catch(() => {});
      throw error;
    }
    const outer = this.#stack[this.#stack.indexOf(savepoint) - 1];
    if (outer) outer.shared = true;
    this.#close(savepoint);
  }

  rollback(savepoint: Savepoint): Promise<void> {
    return this.#inTurn(savepoint, async () => {
      if (!savepoint.open) return;
      const statements = [`rollback to savepoint ${savepoint.name}`, `release savepoint ${savepoint.name}`];
      const results = statements.map((sql) => this.run(sql, [], savepoint));
      this.#close(savepoint);
      await Promise.all(results);
    });
  }

  /** Throws if committing the handler's transaction would not keep what the ORM has promised. */
  checkComplete(): void {
    if (this.#stack.length > 0) {
      throw new SodaError(
        "transaction_aborted",
        "the handler returned while a transaction of ctx.db was open",
        {
          hint: "Await the transaction, or end it, before the handler returns.",
        },
      );
    }
    if (this.#lostWork) {
      throw new SodaError(
        "transaction_aborted",
        "a transaction of ctx.db rolled back statements made outside it",
        {
          hint: "While it is open, make every query through the tx that it gives you.",
        },
      );
    }
  }

  /**
   * A savepoint waits for those above it. Other work waits for one that has not started, since it cannot
   * have come from that one's callback. Later it may have, and then to wait would be a deadlock.
   */
  async #inTurn<T>(own: Savepoint | undefined, work: (top: Savepoint | undefined) => Promise<T>): Promise<T> {
    for (;;) {
      const top = this.#stack.at(-1);
      if (!top || top === own || (!own?.open && top.started)) return work(top);
      await top.closed;
    }
  }

  #followSavepoints(savepoint: Savepoint, sql: string): void {
    if (savepoint.marks.follow(sql, () => this.lender.mark())) this.#lostWork ||= savepoint.shared;
  }

  #close(savepoint: Savepoint): void {
    if (!savepoint.open) return;
    this.#stack.splice(this.#stack.indexOf(savepoint), 1);
    savepoint.open = false;
    savepoint.close();
  }
}
