import type { Queryable } from "../../definitions/query.js";
import { SodaError } from "../../errors.js";
import { translateError } from "../translate-error.js";
import { type TextRow, textOnly } from "./text-only.js";

type Query = Queryable["query"];

/** Knows one library's transaction by its shape, and gives undefined for anything else. */
type Adapter = (tx: never) => Query | undefined;

/** Runs the kernel's statements in the caller's transaction. Undefined if `tx` is not one. */
export function adapt(tx: unknown): Query | undefined {
  if (Object(tx) !== tx) return undefined;
  for (const adapter of ADAPTERS) {
    const query = adapter(tx as never);
    if (query) return query;
  }
  return undefined;
}

export function notATransaction(): SodaError {
  return new SodaError("invalid_argument", "tx is not an open transaction", {
    hint: "Pass what your library gives its transaction callback, or a pg client on which you have awaited BEGIN.",
  });
}

const ADAPTERS: Adapter[] = [nodePostgres, postgresJs, drizzle, kysely, knex, typeOrm, prisma];

/** A pool has no `escapeLiteral`. */
function nodePostgres(
  client: Queryable & { escapeLiteral?: unknown; getTransactionStatus?(): string | null },
) {
  if (!client.escapeLiteral || !client.query) return undefined;
  return async (sql: string, values: unknown[]) => {
    if (client.getTransactionStatus?.() === "I") throw notATransaction();
    return client.query(sql, values).catch(rethrow);
  };
}

const UNKNOWN_TYPE = 705;

function postgresJs(sql: {
  savepoint?: unknown;
  typed(value: unknown, type: number): unknown;
  unsafe(text: string, values: unknown[]): Promise<TextRow[]>;
}) {
  if (!sql.savepoint || !sql.unsafe) return undefined;
  // Left untyped, text would be encoded again, as the type that the server infers for it.
  const asIs = (value: string | null) => sql.typed(value, UNKNOWN_TYPE);
  return textOnly((text, values) => sql.unsafe(text, values.map(asIs)).catch(rethrow));
}

/** Its session holds the driver's own transaction. */
function drizzle(tx: { rollback?: unknown; _?: { session?: { client?: unknown } } }) {
  return tx.rollback ? adapt(tx._?.session?.client) : undefined;
}

function kysely(tx: { isTransaction?: boolean; executeQuery(query: object): Promise<{ rows: TextRow[] }> }) {
  if (!tx.isTransaction || !tx.executeQuery) return undefined;
  return textOnly(async (sql, parameters) => {
    const query = { kind: "RawNode", sqlFragments: [sql], parameters: [] };
    const compiled = { sql, parameters, query, queryId: { queryId: "soda" } };
    return (await tx.executeQuery(compiled).catch(rethrow)).rows;
  });
}

function knex(tx: {
  isTransaction?: boolean;
  raw(sql: string): { options(options: object): PromiseLike<{ rows: TextRow[] }> };
}) {
  if (!tx.isTransaction || !tx.raw) return undefined;
  return textOnly(async (sql, values) => {
    try {
      // Knex's own bindings cannot be used twice, so the values go to the driver as an option.
      return (await tx.raw(sql.replaceAll("?", "\\?")).options({ values })).rows;
    } catch (error) {
      // Knex puts the statement in front of the server's message.
      if (error instanceof Error) error.message = error.message.replace(`${sql} - `, "");
      return rethrow(error);
    }
  });
}

interface QueryRunner {
  isTransactionActive?: boolean;
  query(sql: string, values: unknown[]): Promise<TextRow[]>;
}

function typeOrm(managerOrRunner: QueryRunner & { queryRunner?: QueryRunner }) {
  const runner = managerOrRunner.queryRunner ?? managerOrRunner;
  if (runner.isTransactionActive === undefined) return undefined;
  return textOnly(async (sql, values) => {
    // A runner outlives its transactions.
    if (!runner.isTransactionActive) throw notATransaction();
    return runner.query(sql, values).catch(rethrow);
  });
}

/** An interactive transaction is a client without `$disconnect`. */
function prisma(tx: {
  $disconnect?: unknown;
  $queryRawUnsafe(sql: string, ...values: unknown[]): Promise<TextRow[]>;
}) {
  if (!tx.$queryRawUnsafe || tx.$disconnect) return undefined;
  return textOnly((sql, values) =>
    tx.$queryRawUnsafe(sql, ...values).catch((error) => {
      const translated = translateError(error?.meta?.driverAdapterError?.cause);
      throw translated instanceof SodaError ? translated : error;
    }),
  );
}

function rethrow(error: unknown): never {
  throw translateError(error);
}
