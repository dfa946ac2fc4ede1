import type { Database } from "../database/database.js";
import type { Session } from "../database/session.js";
import { beginGuarded } from "../database/stall-guard.js";
import { describeError } from "../errors.js";
import { compileStoredSchema } from "../validation/stored-schema.js";

type Check = (body: string) => string | undefined;

interface Unchecked {
  queue_id: number;
  id: string;
  message_type_id: number;
  body: string;
}

/** One host checks at a time, so one that has stopped must give way. */
const BATCH_DEADLINE_MS = 60_000;

const UNCHECKED = `
  select queue_id, id::text, message_type_id, convert_from(body, 'UTF8') as body from soda.unchecked_messages($1, $2)`;
const SCHEMAS =
  "select message_type_id, name, json_schema, xsd from soda.message_types where message_type_id = any($1)";

/** Applies the schemas that SQL cannot, to bodies whose sender did not. */
export class SchemaChecker {
  /** By message type. No check means the schema is broken, and its messages go on waiting. */
  readonly #compiled = new Map<number, { source: string; check: Check | undefined }>();

  constructor(private readonly database: Database) {}

  /** Goes once over all that waits. Returns whether it checked any. */
  async pass(shouldStop: () => boolean): Promise<boolean> {
    let any = false;
    for (let last: Unchecked | undefined; !shouldStop(); ) {
      const after = last;
      const batch = await this.database.upkeep.use((session) => this.#checkBatch(session, after));
      last = batch.last;
      any ||= batch.checked > 0;
      if (!last) break;
    }
    return any;
  }

  async #checkBatch(session: Session, after: Unchecked | undefined) {
    beginGuarded(this.database, session, BATCH_DEADLINE_MS);
    const { rows } = await session.query<Unchecked>(UNCHECKED, [after?.queue_id ?? 0, after?.id ?? 0]);
    if (rows.length === 0) return { last: undefined, checked: 0 };
    await this.#load(session, [...new Set(rows.map((row) => row.message_type_id))]);
    const checkable = rows.filter((row) => this.#compiled.get(row.message_type_id)?.check);
    const problems = checkable.map((row) =>
      this.#compiled.get(row.message_type_id)?.check?.(row.body)?.slice(0, 2000).replaceAll("\0", "\\0"),
    );
    const values = [checkable.map((row) => row.queue_id), checkable.map((row) => row.id), problems];
    await Promise.all([
      session.query("select soda.record_checks($1, $2, $3)", values),
      session.query("commit"),
    ]);
    return { last: rows.at(-1), checked: problems.filter((problem) => problem === undefined).length };
  }

  async #load(session: Session, typeIds: number[]): Promise<void> {
    for (const { message_type_id: id, name, json_schema: jsonSchema, xsd } of (
      await session.query(SCHEMAS, [typeIds])
    ).rows) {
      const source = JSON.stringify([jsonSchema, xsd]);
      if (this.#compiled.get(id)?.source === source) continue;
      let check: Check | undefined;
      try {
        // A type that has lost its schema since the send has nothing left to check.
        check =
          jsonSchema === null && xsd === null
            ? () => undefined
            : await compileStoredSchema(xsd ? { xsd } : { jsonSchema });
      } catch (error) {
        const message = `messages of type "${name}" wait until its schema is fixed: ${describeError(error)}`;
        this.database.log({ level: "error", message, error });
      }
      this.#compiled.set(id, { source, check });
    }
  }
}
