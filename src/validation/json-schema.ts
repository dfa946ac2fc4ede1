import { Ajv, type ErrorObject, type Options, type ValidateFunction } from "ajv";
import { Ajv2020 } from "ajv/dist/2020.js";
import formats from "ajv-formats";
import { SodaError } from "../errors.js";
import { isMultiple, isWhole } from "./decimal.js";
import { BodyFault, pathText } from "./fault.js";
import { readJson, roundedNumbers, roundingFault } from "./json-text.js";
import { textOf } from "./text.js";

/** Each check gives the reason that a body is invalid, or undefined. */
interface CompiledJsonSchema {
  checkValue(value: unknown): string | undefined;
  checkText(text: string): string | undefined;
}

const OPTIONS: Options = {
  // Unknown keywords and formats are annotations, as the specification says.
  strict: false,
  logger: false,
  // Otherwise `required: ["constructor"]` is met by every object.
  ownProperties: true,
  code: { regExp: Object.assign(compilePattern, { code: "compilePattern" }) },
};

// The meta-schema is slow to compile, so one instance for each draft checks all schemas.
const DRAFTS = [
  { uri: /\/draft\/2020-12\/schema#?$/, Compiler: Ajv2020, meta: new Ajv2020(OPTIONS) },
  { uri: /\/draft-0[67]\/schema#?$/, Compiler: Ajv, meta: new Ajv(OPTIONS) },
];

export function compileJsonSchema(schema: object): CompiledJsonSchema {
  const validate = compile(schema);
  const roundingMatters = roundingTest(schema);

  function checkValue(value: unknown): string | undefined {
    try {
      if (validate(value)) return undefined;
    } catch (error) {
      // A pattern that backtracks over megabytes, or a $ref that never reaches a field.
      if (error instanceof RangeError) return "body cannot be checked: its schema ran out of stack";
      throw error;
    }
    // With anyOf and oneOf, the longest path points at the branch that came closest.
    const closest = (validate.errors as ErrorObject[]).reduce((a, b) =>
      b.instancePath.length >= a.instancePath.length ? b : a,
    );
    return describe(closest, value);
  }

  function checkText(body: string): string | undefined {
    try {
      const text = textOf(body);
      const value = readJson(text);
      const doubtful = roundedNumbers(text).find(roundingMatters);
      return doubtful === undefined ? checkValue(value) : roundingFault(doubtful).message;
    } catch (error) {
      if (error instanceof BodyFault) return error.message;
      throw error;
    }
  }

  return { checkValue, checkText };
}

function compile(source: object): ValidateFunction {
  try {
    // `$async` is Ajv's own: it makes the result a promise, which would pass for "valid".
    const { $schema, $async: _, ...schema } = source as Record<string, unknown>;
    // A new instance, so that two schemas with one $id never meet.
    const ajv = new (compilerFor($schema, schema))({ ...OPTIONS, validateSchema: false });
    formats.default(ajv);
    // Ajv refuses draft-04's `id`, which lingers in later schemas and means nothing there.
    ajv.removeKeyword("id");
    ajv.removeKeyword("multipleOf").addKeyword({
      keyword: "multipleOf",
      type: "number",
      errors: false,
      error: { message: ({ schema: step }) => `must be a multiple of ${step}` },
      validate: (step: number, value: number) => isMultiple(value, step),
    });
    return ajv.compile(schema);
  } catch (cause) {
    throw new SodaError("invalid_definition", `the JSON Schema is invalid: ${(cause as Error).message}`, {
      hint: "Give a JSON Schema 2020-12 or draft-07 that holds everything it refers to. Nothing is fetched.",
      cause,
    });
  }
}

/** A schema that names no draft is 2020-12, unless it is valid only as draft-07. */
function compilerFor(declared: unknown, schema: object) {
  const drafts = DRAFTS.filter(({ uri }) => declared === undefined || uri.test(String(declared)));
  const [preferred] = drafts;
  if (!preferred) throw new Error(`$schema ${JSON.stringify(declared)} is not supported`);
  const draft = drafts.find(({ meta }) => meta.validateSchema(schema));
  if (!draft) throw new Error(preferred.meta.errorsText(preferred.meta.errors, { dataVar: "schema" }));
  return draft.Compiler;
}

/** Unicode mode is the standard, but refuses needless escapes such as `\-`, which real patterns have. */
function compilePattern(pattern: string): RegExp {
  try {
    return new RegExp(pattern, "u");
  } catch {
    return new RegExp(pattern);
  }
}

/**
 * Ajv sees doubles, while a receiver in another language may see every digit. Rounding keeps order, so
 * it can hide a breach only by landing on a number that the schema names, on an integer or on a multiple.
 */
function roundingTest(schema: object): (number: string) => boolean {
  const named = new Set<number>();
  let hasMultiples = false;
  JSON.stringify(schema, (key, value: unknown) => {
    if (typeof value === "number") {
      named.add(value);
      hasMultiples ||= key === "multipleOf";
    }
    return value;
  });
  return (number) => {
    const double = Number(number);
    const becameWhole = Number.isInteger(double) && !isWhole(number);
    return hasMultiples || becameWhole || named.has(double) || !Number.isFinite(double);
  };
}

function describe({ instancePath, params, message }: ErrorObject, body: unknown): string {
  const path = pathOf(instancePath, body);
  if (params.missingProperty !== undefined)
    return `${pathText([...path, params.missingProperty])} is required`;
  const extra = params.additionalProperty ?? params.unevaluatedProperty;
  return extra === undefined
    ? `${pathText(path)} ${message}`
    : `${pathText([...path, extra])} is not allowed`;
}

/** A JSON Pointer does not say whether "0" is an index or a key. The body does. */
function pathOf(pointer: string, body: unknown): PropertyKey[] {
  const path: PropertyKey[] = [];
  let value = body;
  for (const step of pointer.split("/").slice(1)) {
    const key = step.replaceAll("~1", "/").replaceAll("~0", "~");
    path.push(Array.isArray(value) ? Number(key) : key);
    value = (value as Record<string, unknown>)[key];
  }
  return path;
}
