import type { Queryable } from "../definitions/query.js";
import { describeError } from "../errors.js";
import type { Log } from "../log.js";
import { compileStoredSchema } from "../validation/stored-schema.js";

/** Gives the reason that a body is invalid, as text that the database can hold. */
export type Check = (body: string | Buffer) => string | undefined;

/** The schemas that SQL cannot apply, compiled once for as long as they stay the same. */
export class StoredSchemas {
  readonly #compiled = new Map<string, { source: string; check: Check | undefined }>();

  constructor(private readonly log: Log) {}

  /** A type with no schema is left out. One with a broken schema has no check, and its messages wait. */
  async load<Key extends string | number>(
    from: Queryable,
    by: "name" | "message_type_id",
    keys: Iterable<Key>,
  ): Promise<Map<Key, Check | undefined>> {
    const sql = `
      select ${by} as key, name, json_schema, xsd from soda.message_types
      where ${by} = any($1) and validation in ('json_schema', 'valid_xml')`;
    const checks = new Map<Key, Check | undefined>();
    for (const { key, name, json_schema: jsonSchema, xsd } of (await from.query(sql, [[...new Set(keys)]]))
      .rows) {
      const source = JSON.stringify([jsonSchema, xsd]);
      if (this.#compiled.get(name)?.source !== source)
        this.#compiled.set(name, {
          source,
          check: await this.#compile(name, xsd ? { xsd } : { jsonSchema }),
        });
      checks.set(key, this.#compiled.get(name)?.check);
    }
    return checks;
  }

  async #compile(
    name: string,
    schema: Parameters<typeof compileStoredSchema>[0],
  ): Promise<Check | undefined> {
    try {
      const check = await compileStoredSchema(schema);
      // Bytes that are not UTF-8 are the kernel's to refuse.
      return (body) =>
        check(String(body))
          ?.slice(0, 2000)
          .replace(/[\0\p{Surrogate}]/gu, "?");
    } catch (error) {
      const message = `messages of type "${name}" wait until its schema is fixed: ${describeError(error)}`;
      this.log({ level: "error", message, error });
      return undefined;
    }
  }
}
