import { eq } from "drizzle-orm";
import { drizzle } from "drizzle-orm/node-postgres";
import { pgTable, text } from "drizzle-orm/pg-core";
import { Kysely, PostgresDialect } from "kysely";
import type pg from "pg";
import { prismaOn } from "./prisma.js";

/** The same few operations on the table `entry`. Each returns the ORM's own, possibly lazy, result. */
interface Orm<Db> {
  make(client: pg.Pool): Db;
  insert(db: Db, id: string): PromiseLike<unknown>;
  find(db: Db, id: string): PromiseLike<{ id: string } | null | undefined>;
  transaction(db: Db, work: (tx: Db) => PromiseLike<unknown>, isolationLevel?: string): Promise<unknown>;
  /** A transaction inside a transaction. */
  nested(tx: Db, work: (tx: Db) => PromiseLike<unknown>): Promise<unknown>;
}

const entry = pgTable("entry", { id: text().primaryKey(), note: text().notNull() });

// biome-ignore lint/suspicious/noExplicitAny: the types are checked in test/types.
export const ORMS: Record<string, Orm<any>> = {
  Drizzle: {
    make: (client) => drizzle(client, { schema: { entry } }),
    insert: (db, id) => db.insert(entry).values({ id, note: "" }),
    find: (db, id) => db.query.entry.findFirst({ where: eq(entry.id, id) }),
    transaction: (db, work, isolationLevel) => db.transaction(work, isolationLevel && { isolationLevel }),
    nested: (tx, work) => tx.transaction(work),
  },
  Kysely: {
    make: (pool) => new Kysely({ dialect: new PostgresDialect({ pool }) }),
    insert: (db, id) => db.insertInto("entry").values({ id, note: "" }).execute(),
    find: (db, id) => db.selectFrom("entry").selectAll().where("id", "=", id).executeTakeFirst(),
    async transaction(db, work, level) {
      const tx = await (level
        ? db.startTransaction().setIsolationLevel(level)
        : db.startTransaction()
      ).execute();
      try {
        await work(tx);
        await tx.commit().execute();
      } catch (error) {
        await tx.rollback().execute();
        throw error;
      }
    },
    async nested(tx, work) {
      const inner = await tx.savepoint("inner").execute();
      try {
        await work(inner);
      } catch (error) {
        await inner.rollbackToSavepoint("inner").execute();
        throw error;
      }
    },
  },
  Prisma: {
    make: prismaOn,
    insert: (db, id) => db.entry.create({ data: { id, note: "" } }),
    find: (db, id) => db.entry.findUnique({ where: { id } }),
    transaction: (db, work, level) =>
      db.$transaction(work, {
        isolationLevel: level?.replace(/(?:^| )(.)/g, (_, first) => first.toUpperCase()),
      }),
    nested: (tx, work) => tx.$transaction(work),
  },
};
