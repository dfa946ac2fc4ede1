type StoredSchema = { readonly jsonSchema: object } | { readonly xsd: readonly string[] };

/**
 * Compiles a schema as the database stores it. The result gives the reason that a body is invalid, or
 * undefined. A broken schema rejects with `invalid_definition`.
 */
export async function compileStoredSchema(
  schema: StoredSchema,
): Promise<(body: string) => string | undefined> {
  // Ajv and libxml2 are slow to load, and many programs need neither.
  if ("xsd" in schema) return (await import("./xsd.js")).compileXsd(schema.xsd);
  return (await import("./json-schema.js")).compileJsonSchema(schema.jsonSchema).checkText;
}
