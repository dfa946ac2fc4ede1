import type { Querier } from "./query.js";

type Method = (...args: never) => unknown;
type Having<Names extends string> = Record<Names, Method>;

/**
 * An open transaction, told by its shape so that no ORM need be installed. Most pools and root
 * clients do not fit, and the rest are refused at run time.
 */
export type OwnTransaction =
  | Querier
  // pg
  | Having<"query" | "escapeLiteral">
  // postgres.js
  | Having<"unsafe" | "savepoint">
  // Drizzle
  | Having<"execute" | "rollback">
  // Kysely
  | (Having<"executeQuery"> & { readonly isTransaction: true })
  // Knex
  | Having<"raw" | "isCompleted">
  // TypeORM's EntityManager and QueryRunner
  | Having<"query" | "withRepository">
  | Having<"query" | "commitTransaction">
  // Prisma
  | (Having<"$queryRawUnsafe"> & { $disconnect?: never });
