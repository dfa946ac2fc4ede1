import { EventEmitter } from "node:events";
import pg from "pg";
import { SodaError } from "../../errors.js";
import { type DescribedResult, toRow } from "../flight.js";
import type { OrmTransaction, Savepoint } from "./orm-transaction.js";

export type Statement = string | (pg.QueryConfig & { rowMode?: "array" });

const BEGIN = /^\s*(?:begin(?:\s+(?:work|transaction))?|start\s+transaction)\b\s*([a-z\s,]*);?\s*$/i;
const COMMIT = /^\s*commit[\s;]*$/i;
const ROLLBACK = /^\s*rollback[\s;]*$/i;

/** Stands in for a client of a `pg` pool. It stays with one handler, and its transactions are savepoints. */
export class HandlerClient extends EventEmitter {
  readonly escapeIdentifier = pg.escapeIdentifier;
  readonly escapeLiteral = pg.escapeLiteral;
  readonly #transaction: OrmTransaction;
  #savepoint: Savepoint | undefined;

  constructor(transaction: OrmTransaction) {
    super();
    this.#transaction = transaction;
  }

  query(statement: Statement, values?: unknown[], callback?: unknown): Promise<pg.QueryResult> {
    const config = toConfig(statement, values, callback);
    return this.#run(config.text, config.values ?? []).then((result) => toPgResult(result, config));
  }

  release(): void {
    // If this fails the handler's transaction has too, which the handler's end reports.
    if (this.#savepoint?.open) this.#transaction.rollback(this.#savepoint).catch(() => {});
  }

  async #run(sql: string, values: unknown[]): Promise<DescribedResult> {
    const savepoint = this.#savepoint;
    const begin = BEGIN.exec(sql);
    if (begin && !savepoint?.open) {
      this.#savepoint = await this.#transaction.begin(begin[1] ?? "");
      return noRows("BEGIN");
    }
    if (savepoint?.open && COMMIT.test(sql)) {
      await this.#transaction.commit(savepoint);
      return noRows("COMMIT");
    }
    if (savepoint && ROLLBACK.test(sql)) {
      // An ORM also rolls back after a commit that failed, which has closed the savepoint.
      await this.#transaction.rollback(savepoint);
      return noRows("ROLLBACK");
    }
    // Any other attempt to end a transaction is aimed at the handler's, which refuses it.
    return this.#transaction.run(sql, values, savepoint);
  }
}

type Config = Exclude<Statement, string>;

export function toConfig(statement: Statement, values?: unknown[], callback?: unknown): Config {
  const config = typeof statement === "string" ? { text: statement } : statement;
  if ("submit" in config || typeof values === "function" || callback) {
    throw new SodaError("invalid_argument", "the client of ctx.db takes no cursor, stream or callback", {
      hint: "Await the query, and read a large result in pages.",
    });
  }
  return values ? { ...config, values } : config;
}

export function toPgResult(result: DescribedResult, { rowMode, types = pg.types }: Config): pg.QueryResult {
  const columns = result.fields.map(({ name, dataTypeID }) => ({
    name,
    parse: types.getTypeParser(dataTypeID, "text"),
  }));
  const rows = result.rows.map((row) =>
    rowMode === "array"
      ? row.map((text, i) => (text === null ? null : columns[i]?.parse(text)))
      : toRow(columns, row),
  );
  return { ...result, rows, oid: 0 };
}

function noRows(command: string): DescribedResult {
  return { command, rowCount: 0, rows: [], fields: [] };
}
