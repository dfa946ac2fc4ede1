import type { Method, Schema } from "../method.js";
import { xmlName } from "../xml-text.js";

/** How a JSON Schema looks as XML. What XSD has no words for travels as JSON text in a string. */
export type Form = Simple | List | Structure | { readonly kind: "columns"; readonly title: string };

export interface Simple {
  readonly kind: "string" | "number" | "boolean" | "json";
  readonly xsd: string;
  readonly title?: string;
  readonly labels?: string[];
  /** A date or a time of day that has no offset, though XSD lets a client write one. */
  readonly isLocal?: boolean;
}

export interface List {
  readonly kind: "list";
  readonly title: string;
  item: Slot;
}

export interface Structure {
  readonly kind: "structure";
  readonly title: string;
  /** By element name. */
  readonly fields: Map<string, Field>;
}

export interface Slot {
  readonly form: Form;
  readonly nullable: boolean;
}

export interface Field extends Slot {
  readonly name: string;
  readonly required: boolean;
}

const XSD_OF_FORMAT: Record<string, string | undefined> = {
  int32: "int",
  int64: "long",
  decimal: "decimal",
  float: "float",
  date: "date",
  time: "time",
  "time-local": "time",
  "date-time": "dateTime",
  "date-time-local": "dateTime",
  duration: "duration",
};

const JSON_TEXT: Slot = { form: { kind: "json", xsd: "string" }, nullable: true };

/** The two wrapper elements of a method. */
interface Messages {
  readonly request: Structure;
  readonly response: Structure;
  /** The request's one field that holds all the arguments, if they have no names of their own. */
  readonly whole: string | undefined;
  /** The response's one field that holds the whole result. */
  readonly result: string | undefined;
}

const known = new WeakMap<Method, Messages>();

export function messagesOf(name: string, method: Method): Messages {
  let messages = known.get(method);
  if (!messages) {
    const { input, output, hasOutputParameters } = method;
    const given = new Compiler(input).slot(input, name);
    const returned = output && new Compiler(output).slot(output, `${name}Result`);
    const whole = given.form.kind === "structure" ? undefined : "arguments";
    const result = returned && !hasOutputParameters ? `${name}Result` : undefined;
    const wrapper = (slot: Slot | undefined, field: string | undefined): Structure =>
      slot && !field
        ? (slot.form as Structure)
        : {
            kind: "structure",
            title: name,
            fields: new Map(slot && field ? [[field, { ...slot, name: field, required: true }]] : []),
          };
    messages = { request: wrapper(given, whole), response: wrapper(returned, result), whole, result };
    known.set(method, messages);
  }
  return messages;
}

class Compiler {
  /** So that a schema that refers to itself ends. */
  readonly #slots = new Map<Schema, Slot>();

  constructor(private readonly root: Schema) {}

  /** `title` names a type that has no title of its own. */
  slot(schema: Schema | boolean | undefined, title: string): Slot {
    if (typeof schema !== "object" || schema === null) return JSON_TEXT;
    const done = this.#slots.get(schema);
    if (done) return done;
    this.#slots.set(schema, JSON_TEXT);
    const slot = this.#compile(schema, typeof schema.title === "string" ? schema.title : title);
    this.#slots.set(schema, slot);
    return slot;
  }

  #compile(schema: Schema, title: string): Slot {
    if (typeof schema.$ref === "string") return this.slot(this.#resolve(schema.$ref), title);
    const branches: Schema[] | undefined = schema.anyOf ?? schema.oneOf;
    if (branches && !schema.properties) {
      const others = branches.filter((branch) => branch.type !== "null");
      // A union of literals, or of two forms of text, still has one type.
      const [{ type }] = others.length > 0 ? (others as [Schema]) : [{ type: undefined }];
      const isUniform =
        /^(string|number|integer|boolean)$/.test(type) && others.every((branch) => branch.type === type);
      const { form, nullable } = this.slot(others.length === 1 ? others[0] : isUniform && { type }, title);
      return { form, nullable: nullable || others.length < branches.length };
    }
    const values: unknown[] = schema.enum ?? ("const" in schema ? [schema.const] : []);
    const types = new Set(
      [schema.type ?? values.map((value) => (value === null ? "null" : typeof value))].flat(),
    );
    const nullable = types.delete("null");
    const form = types.size === 1 ? this.#form(schema, [...types][0], title, nullable) : undefined;
    return form ? { form, nullable } : JSON_TEXT;
  }

  #form(schema: Schema, type: string, title: string, nullable: boolean): Form | undefined {
    const xsd = Object.hasOwn(XSD_OF_FORMAT, schema.format) ? XSD_OF_FORMAT[schema.format] : undefined;
    switch (type) {
      case "boolean":
        return { kind: "boolean", xsd: "boolean" };
      case "integer":
        return { kind: "number", xsd: xsd === "int" ? xsd : "long" };
      case "number":
        return { kind: "number", xsd: xsd === "float" ? xsd : "double" };
      case "string": {
        if (schema.contentEncoding === "base64") return { kind: "string", xsd: "base64Binary" };
        const labels = schema.enum?.filter((label: unknown) => typeof label === "string");
        const isLocal = schema.format === "date" || schema.format === "time-local";
        return { kind: "string", xsd: xsd ?? "string", title, labels, isLocal };
      }
      case "array": {
        if (schema.prefixItems || Array.isArray(schema.items)) return undefined;
        const form: List = { kind: "list", title, item: JSON_TEXT };
        this.#slots.set(schema, { form, nullable });
        form.item = this.slot(schema.items, `${title}Item`);
        return form;
      }
      case "object":
        return schema["x-columns"] ? { kind: "columns", title } : this.#structure(schema, title, nullable);
      default:
        return undefined;
    }
  }

  #structure(schema: Schema, title: string, nullable: boolean): Structure | undefined {
    const { properties, required = [], additionalProperties, patternProperties, allOf } = schema;
    // Fields that have no element would be lost.
    if (!properties || additionalProperties || patternProperties || allOf) return undefined;
    const form: Structure = { kind: "structure", title, fields: new Map() };
    this.#slots.set(schema, { form, nullable });
    for (const [name, property] of Object.entries<Schema>(properties))
      form.fields.set(xmlName(name), {
        ...this.slot(property, `${title}_${name}`),
        name,
        required: required.includes(name),
      });
    return form;
  }

  #resolve(reference: string): Schema | undefined {
    const [start, ...steps] = reference.split("/");
    const follow = (schema: Schema | undefined, step: string) =>
      schema?.[decodeURIComponent(step).replaceAll("~1", "/").replaceAll("~0", "~")];
    return start === "#" ? steps.reduce(follow, this.root) : undefined;
  }
}
