// Compiled, never run. An @ts-expect-error that marks no error fails the compilation.
import { PrismaPg } from "@prisma/adapter-pg";
import type { ITXClientDenyList } from "@prisma/client/runtime/client";
import { drizzle } from "drizzle-orm/node-postgres";
import { integer, pgTable } from "drizzle-orm/pg-core";
import type { PostgresJsDatabase } from "drizzle-orm/postgres-js";
import type { Knex } from "knex";
import { Kysely, PostgresDialect } from "kysely";
import type pg from "pg";
import { type Broker, contract, external, messageType, service, type TransactionOption } from "pg-soda";
import type { Sql } from "postgres";
import type { DataSource } from "typeorm";
import { expectTypeOf } from "vitest";

const Ping = messageType("Ping");
const Mail = messageType("Mail");
const Pings = contract("Pings", { initiator: [Ping, Mail], target: [] });
const account = pgTable("account", { id: integer().primaryKey() });
type Tables = { account: { id: number } };

/** The part of a generated client that matters here. */
declare class PrismaClient {
  constructor(options: { adapter: PrismaPg });
  account: { count(): Promise<number> };
  $disconnect(): Promise<void>;
  $queryRawUnsafe<T>(sql: string, ...values: unknown[]): Promise<T>;
  $transaction<T>(work: (tx: Omit<PrismaClient, ITXClientDenyList>) => Promise<T>): Promise<T>;
}

service("drizzle", {
  contracts: [Pings],
  db: (client) => drizzle(client, { schema: { account } }),
  on: {
    async Ping(_, ctx) {
      expectTypeOf(await ctx.db.query.account.findMany()).toEqualTypeOf<{ id: number }[]>();
    },
    Mail: external({
      run: () => 1,
      async commit(id, ctx) {
        await ctx.db.insert(account).values({ id });
        // @ts-expect-error No such table.
        await ctx.db.query.nothing.findMany();
      },
    }),
  },
});

service("kysely", {
  contracts: [Pings],
  db: (pool) => new Kysely<Tables>({ dialect: new PostgresDialect({ pool }) }),
  onBatch(messages, ctx) {
    expectTypeOf(ctx.db).toEqualTypeOf<Kysely<Tables>>();
    for (const message of messages) expectTypeOf(ctx.for(message).db).toEqualTypeOf<Kysely<Tables>>();
  },
});

service("prisma", {
  db: (client) => new PrismaClient({ adapter: new PrismaPg(client) }),
  on: { timer: (_, ctx) => expectTypeOf(ctx.db).toEqualTypeOf<PrismaClient>() },
});

// An external that comes first is typed before an unannotated function is.
service("only an external", {
  contracts: [contract("Mails", { initiator: [Mail], target: [] })],
  db: (pool: pg.Pool) => new Kysely<Tables>({ dialect: new PostgresDialect({ pool }) }),
  on: {
    Mail: external({ run() {}, commit: (_, ctx) => expectTypeOf(ctx.db).toEqualTypeOf<Kysely<Tables>>() }),
  },
});

service("none", {
  contracts: [Pings],
  on: {
    Ping: (_, ctx) => expectTypeOf(ctx.db).toEqualTypeOf<undefined>(),
    Mail: external({ run() {}, commit: (_, ctx) => expectTypeOf(ctx.db).toEqualTypeOf<undefined>() }),
  },
});

declare const broker: Broker;
declare const pool: pg.Pool;
declare const sql: Sql;
declare const drizzleOnPostgresJs: PostgresJsDatabase;
declare const kysely: Kysely<Tables>;
declare const knex: Knex;
declare const source: DataSource;
declare const prisma: PrismaClient;
const post = (tx: TransactionOption["tx"]) => broker.post("pings", Ping, undefined, { tx });

await post(await pool.connect());
await sql.begin((tx) => post(tx));
await drizzle(pool).transaction((tx) => post(tx));
await drizzleOnPostgresJs.transaction((tx) => post(tx));
await kysely.transaction().execute((tx) => post(tx));
await post(await kysely.startTransaction().execute());
await knex.transaction((tx) => post(tx));
await source.transaction((tx) => post(tx));
await post(source.createQueryRunner());
await prisma.$transaction((tx) => post(tx));

// @ts-expect-error Not a transaction.
await post(broker);
// @ts-expect-error Not a transaction.
await post(pool);
// @ts-expect-error Not a transaction.
await post(sql);
// @ts-expect-error Not a transaction.
await post(drizzle(pool));
// @ts-expect-error Not a transaction.
await post(kysely);
// @ts-expect-error Not a transaction.
await post(knex);
// @ts-expect-error Not a transaction.
await post(source);
// @ts-expect-error Not a transaction.
await post(prisma);
