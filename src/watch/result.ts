import { hash } from "node:crypto";
import pg from "pg";
import { type DescribedResult, toRow } from "../database/flight.js";
import type { Pool } from "../database/pool.js";
import type { Session } from "../database/session.js";
import type { AnyRow } from "../definitions/query.js";
import type { Parameters } from "./parameters.js";

export const BEGIN_READING = "begin isolation level read committed read only";
/** For work in the background: a table that a migration has locked must not hold up the queries on others. */
export const IMPATIENTLY = "set local lock_timeout = 5";

/** A result as the server wrote it, which is what says whether two are the same. */
export class Result {
  constructor(private readonly raw: DescribedResult) {}

  static read(pool: Pool, sql: string, { values }: Parameters, waits = true): Promise<Result> {
    const attempt = async (session: Session) => {
      session.send(BEGIN_READING);
      if (!waits) session.send(IMPATIENTLY);
      const [raw] = await Promise.all([session.call(sql, [values], "described"), session.query("commit")]);
      return new Result(raw as DescribedResult);
    };
    return pool.use((session) =>
      attempt(session).catch(async (error) => {
        // DDL has outdated the prepared statement.
        if (!session.failure?.transient) throw error;
        await session.query("rollback");
        return attempt(session);
      }),
    );
  }

  /** Roughly what its rows take up in memory. */
  get bytes(): number {
    let bytes = 0;
    for (const row of this.raw.rows) for (const field of row) bytes += 32 + (field?.length ?? 0);
    return bytes + 32 * this.raw.rows.length;
  }

  digest(ordered: boolean): string {
    const rows = this.raw.rows.map((row) => JSON.stringify(row));
    const columns = JSON.stringify(this.raw.fields.map(({ name, dataTypeID }) => [name, dataTypeID]));
    return hash("sha256", columns + (ordered ? rows : rows.sort()).join());
  }

  rows(): AnyRow[] {
    const columns = this.raw.fields.map(({ name, dataTypeID }) => ({
      name,
      parse: pg.types.getTypeParser(dataTypeID),
    }));
    return this.raw.rows.map((row) => toRow(columns, row));
  }
}
