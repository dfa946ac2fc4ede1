import pg from "pg";
import { SodaError } from "../../errors.js";
import { HandlerClient, type Statement, toConfig, toPgResult } from "./handler-client.js";
import type { OrmTransaction } from "./orm-transaction.js";

/**
 * A pool with no connections: each statement goes to the transaction of the handler that calls. It is
 * a real `pg.Pool`, because Drizzle and Prisma ask `instanceof`.
 */
export function handlerPool(current: () => OrmTransaction): pg.Pool {
  return Object.assign(new pg.Pool({ Client: NeverConnects as never }), {
    connect: async () => new HandlerClient(current()),
    async query(statement: Statement, values?: unknown[], callback?: unknown) {
      const config = toConfig(statement, values, callback);
      return toPgResult(await current().run(config.text, config.values ?? []), config);
    },
  });
}

/** A library with its own copy of `pg` takes the pool for settings, and would connect outside the transaction. */
class NeverConnects {
  constructor() {
    throw new SodaError("invalid_definition", "the ORM of ctx.db tried to open a connection of its own", {
      hint: 'Give it the client as its pool, and see that "npm ls pg" shows one copy of pg.',
    });
  }
}
