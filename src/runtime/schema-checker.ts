import { StoredSchemas } from "../broker/stored-schemas.js";
import type { Database } from "../database/database.js";
import type { Session } from "../database/session.js";
import { beginGuarded } from "../database/stall-guard.js";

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

/** Applies the schemas that SQL cannot, to bodies whose sender did not. */
export class SchemaChecker {
  readonly #schemas: StoredSchemas;

  constructor(private readonly database: Database) {
    this.#schemas = new StoredSchemas(database.log);
  }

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
    const typeIds = rows.map((row) => row.message_type_id);
    const checks = await this.#schemas.load(session, "message_type_id", typeIds);
    // A type that has lost its schema since the send has nothing left to check.
    const checkable = rows.filter(({ message_type_id: id }) => checks.get(id) || !checks.has(id));
    const problems = checkable.map((row) => checks.get(row.message_type_id)?.(row.body));
    const values = [checkable.map((row) => row.queue_id), checkable.map((row) => row.id), problems];
    await Promise.all([
      session.query("select soda.record_checks($1, $2, $3)", values),
      session.query("commit"),
    ]);
    return { last: rows.at(-1), checked: problems.filter((problem) => problem === undefined).length };
  }
}
