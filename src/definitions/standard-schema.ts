import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import { SodaError } from "../errors.js";

const USE_JSON = "Use only strings, numbers, booleans, null, arrays and objects; transform them on receipt.";

/** The JSON Schema of what a message type's senders pass, which the database stores. */
export function exportInput(name: string, schema: StandardJSONSchemaV1): object {
  const { vendor, jsonSchema } = schema["~standard"];
  const libraryOptions =
    vendor === "zod"
      ? { override: dropStricterThanZod, unrepresentable: (gap: ZodGap) => fillZodGap(name, gap) }
      : undefined;
  try {
    return jsonSchema.input({ target: "draft-2020-12", libraryOptions });
  } catch (cause) {
    if (cause instanceof SodaError) throw cause;
    throw refusal(name, `its schema cannot be JSON: ${(cause as Error).message}`, USE_JSON, cause);
  }
}

// What zod passes to its export hooks. Zod is not a dependency, so its types are not at hand.
interface ZodNode {
  _zod: {
    def: { type?: string; format?: string; pattern?: RegExp; position?: number; checks?: ZodNode[] };
    bag?: { Class?: unknown };
  };
}
interface ZodGap {
  zodSchema: ZodNode;
  path: (string | number)[];
  message: string;
}
interface Exported {
  format?: string;
  pattern?: string;
  allOf?: Exported[];
}

const INSTEAD_OF: Record<string, string> = {
  date: "Send text: z.iso.datetime(), with .transform((text) => new Date(text)) to receive a Date.",
  bigint: "Send text: z.string().regex(/^-?\\d+$/), with .transform(BigInt) to receive a BigInt.",
  map: "Use z.record().",
  set: "Use z.array().",
};

/** Decides about a part of a zod schema that JSON Schema has no words for. */
function fillZodGap(name: string, { zodSchema: { _zod }, path, message }: ZodGap): "any" {
  const { type = "" } = _zod.def;
  // These can hold JSON, and zod itself still checks them. z.instanceof() is a custom type that cannot.
  if (type === "catch" || (type === "custom" && !_zod.bag?.Class)) return "any";
  const field = path.filter((_, i) => path[i - 1] === "properties").join(".");
  const where = field === "" ? "its schema" : `field ${field}`;
  throw refusal(name, `${where} cannot be JSON: ${message}`, INSTEAD_OF[type] ?? USE_JSON);
}

/** Zod reads these more widely than their RFCs do: non-ASCII URLs, fractions of a second. */
const WIDER_IN_ZOD = new Set(["uri", "email", "duration", "hostname"]);

/** Removes from zod's export what would refuse a body that zod accepts. */
function dropStricterThanZod({ zodSchema, jsonSchema }: { zodSchema: ZodNode; jsonSchema: Exported }): void {
  if (WIDER_IN_ZOD.has(jsonSchema.format ?? "")) delete jsonSchema.format;
  for (const check of [zodSchema, ...(zodSchema._zod.def.checks ?? [])]) {
    const { pattern, format, position } = check._zod.def;
    if (!pattern) continue;
    // Zod's own base64 pattern: the exported one overflows the stack on a few megabytes.
    if (format?.startsWith("base64") && jsonSchema.pattern) jsonSchema.pattern = pattern.source;
    // The export loses flags, so /^[a-f]+$/i would come to refuse "ABC". And zod tests IPv6 addresses
    // and positions with code, which accepts more than the pattern does.
    if (!/[imsv]/.test(pattern.flags) && !format?.endsWith("v6") && position === undefined) continue;
    for (const part of [jsonSchema, ...(jsonSchema.allOf ?? [])]) {
      if (part.pattern === pattern.source) delete part.pattern;
    }
  }
}

export function isStandard(value: unknown): value is StandardSchemaV1 {
  return typeof (value as Partial<StandardSchemaV1> | null)?.["~standard"]?.validate === "function";
}

export function canExport(schema: StandardSchemaV1): schema is StandardSchemaV1 & StandardJSONSchemaV1 {
  return "jsonSchema" in schema["~standard"];
}

export function refusal(name: string, reason: string, hint: string, cause?: unknown): SodaError {
  return new SodaError("invalid_definition", `message type "${name}": ${reason}`, { hint, cause });
}
