import { sql as drizzleSql } from "drizzle-orm";
import { drizzle as drizzleOnPg } from "drizzle-orm/node-postgres";
import { drizzle as drizzleOnPostgresJs } from "drizzle-orm/postgres-js";
import knex from "knex";
import { CamelCasePlugin, Kysely, sql as kyselySql, PostgresDialect } from "kysely";
import pg from "pg";
import postgres from "postgres";
import { DataSource } from "typeorm";
import type { TransactionOption } from "../../dist/index.js";
import { prismaOn } from "./prisma.js";

export type Tx = NonNullable<TransactionOption["tx"]>;

export interface Library {
  /** What a user might pass by mistake. */
  readonly roots: unknown[];
  /** `run` is the library's own way to run SQL in the transaction. */
  transaction<T>(work: (tx: Tx, run: (sql: string) => PromiseLike<unknown>) => Promise<T>): Promise<T>;
  close(): Promise<unknown>;
}

const poolOfOne = (url: string) => new pg.Pool({ connectionString: url, max: 1 });
const typeOrm = (url: string) => new DataSource({ type: "postgres", url, poolSize: 1 }).initialize();

/** Each has a pool of one, so a verb that asked it for a second connection would hang. */
export const LIBRARIES: Record<string, (url: string) => Promise<Library>> = {
  async pg(url) {
    const pool = poolOfOne(url);
    const idle = await pool.connect();
    idle.release();
    return {
      roots: [pool, idle],
      async transaction(work) {
        const client = await pool.connect();
        try {
          await client.query("begin");
          const result = await work(client, (sql) => client.query(sql));
          await client.query("commit");
          return result;
        } catch (error) {
          await client.query("rollback");
          throw error;
        } finally {
          client.release();
        }
      },
      close: () => pool.end(),
    };
  },

  async "postgres.js"(url) {
    const root = postgres(url, { max: 1, transform: postgres.camel });
    return {
      roots: [root],
      transaction: (work) => root.begin((tx) => work(tx, (sql) => tx.unsafe(sql))),
      close: () => root.end(),
    };
  },

  "Drizzle on pg": async (url) => drizzle(drizzleOnPg(poolOfOne(url))),
  "Drizzle on postgres.js": async (url) => drizzle(drizzleOnPostgresJs(postgres(url, { max: 1 }))),

  async Kysely(url) {
    const db = new Kysely({
      dialect: new PostgresDialect({ pool: poolOfOne(url) }),
      plugins: [new CamelCasePlugin()],
    });
    return {
      roots: [db],
      transaction: (work) =>
        db.transaction().execute((tx) => work(tx, (sql) => kyselySql.raw(sql).execute(tx))),
      close: () => db.destroy(),
    };
  },

  async Knex(url) {
    const db = knex({ client: "pg", connection: url, pool: { min: 0, max: 1 } });
    return {
      roots: [db],
      transaction: (work) => db.transaction((tx) => work(tx, (sql) => tx.raw(sql))),
      close: () => db.destroy(),
    };
  },

  async "TypeORM's EntityManager"(url) {
    const source = await typeOrm(url);
    return {
      roots: [source, source.manager],
      transaction: (work) => source.transaction((tx) => work(tx, (sql) => tx.query(sql))),
      close: () => source.destroy(),
    };
  },

  async "TypeORM's QueryRunner"(url) {
    const source = await typeOrm(url);
    const runner = source.createQueryRunner();
    return {
      roots: [runner, runner.manager],
      transaction: (work) => runner.manager.transaction(() => work(runner, (sql) => runner.query(sql))),
      close: () => source.destroy(),
    };
  },

  async Prisma(url) {
    const pool = poolOfOne(url);
    const prisma = prismaOn(pool);
    return {
      roots: [prisma, prisma.$extends({})],
      transaction: (work) => prisma.$transaction((tx) => work(tx, (sql) => tx.$executeRawUnsafe(sql))),
      close: () => prisma.$disconnect().then(() => pool.end()),
    };
  },
};

function drizzle(db: ReturnType<typeof drizzleOnPg | typeof drizzleOnPostgresJs>): Library {
  return {
    roots: [db],
    transaction: (work) => db.transaction((tx) => work(tx, (sql) => tx.execute(drizzleSql.raw(sql)))),
    close: () => db.$client.end(),
  };
}
