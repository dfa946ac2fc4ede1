// biome-ignore lint/suspicious/noExplicitAny: rows are as loose as the driver's unless the caller names a type.
export type AnyRow = any;

export interface QueryResult<Row = AnyRow> {
  rows: Row[];
  /** The rows returned or affected. */
  rowCount: number;
  /** The command tag, such as `UPDATE`. */
  command: string;
}

/** Anything that runs a statement: a `pg` client inside a transaction, for one. */
export interface Queryable {
  query(text: string, values: unknown[]): Promise<{ rows: AnyRow[] }>;
}

/** SQL inside a transaction. Statements that are issued together share a round trip. */
export interface Querier {
  query<Row = AnyRow>(sql: string, values?: readonly unknown[]): Promise<QueryResult<Row>>;
  /** Runs one statement once for each list of values, in order and in one round trip. */
  queryMany<Row = AnyRow>(
    sql: string,
    valueLists: readonly (readonly unknown[])[],
  ): Promise<QueryResult<Row>>;
}
