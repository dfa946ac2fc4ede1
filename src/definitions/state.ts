import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { JsonSchema } from "./message-type.js";
import type { AnyRow } from "./query.js";

export interface StateQuery<Row> {
  readonly sql: string;
  /** For the compiler only: never set. */
  readonly rows?: Row[];
}

/**
 * Makes `ctx.state` the rows of your own query, fetched in the same round trip as the messages. The
 * query finds its group with `soda.current_key()` or `soda.current_group()`.
 */
export function stateQuery<Row = AnyRow>(sql: string): StateQuery<Row> {
  return { sql };
}

export type StateSource = StandardSchemaV1 | JsonSchema<unknown> | StateQuery<unknown> | undefined;

/** What `ctx.state` holds. */
export type StateOut<State> = State extends StandardSchemaV1
  ? StandardSchemaV1.InferOutput<State> | undefined
  : State extends StateQuery<infer Row>
    ? Row[]
    : Described<State> | undefined;

/** What `ctx.setState` takes. */
export type StateIn<State> = State extends StandardSchemaV1
  ? StandardSchemaV1.InferInput<State> | undefined
  : State extends JsonSchema<infer Body>
    ? Body | undefined
    : never;

type Described<State> = State extends JsonSchema<infer Body> ? Body : never;
