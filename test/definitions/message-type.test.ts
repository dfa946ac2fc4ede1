import { describe, expect, expectTypeOf, test } from "vitest";
import { z } from "zod";
import * as mini from "zod/mini";
import {
  type BodyIn,
  type BodyOut,
  checkName,
  jsonSchema,
  type MessageType,
  messageType,
} from "../../dist/definitions/message-type.js";

const refused = (message: RegExp, hint = /./) =>
  expect.objectContaining({
    code: "invalid_definition",
    message: expect.stringMatching(message),
    hint: expect.stringMatching(hint),
  });

describe("forms", () => {
  test("those with no schema", () => {
    expect(messageType("X")).toEqual({ name: "X", validation: "empty" });
    expect(messageType("X", "bytes")).toEqual({ name: "X", validation: "none" });
    expect(messageType("X", "json")).toEqual({ name: "X", validation: "json" });
    expect(messageType("X", "xml")).toEqual({ name: "X", validation: "well_formed_xml" });
  });

  test("a Standard Schema stores its input side", () => {
    const schema = z.object({ n: z.string().transform(Number), note: z.string().default("") });
    const type = messageType("X", schema);
    expect(type.validation).toBe("json_schema");
    expect(type.standard).toBe(schema);
    expect(type.jsonSchema).toEqual({
      $schema: "https://json-schema.org/draft/2020-12/schema",
      type: "object",
      properties: { n: { type: "string" }, note: { type: "string", default: "" } },
      required: ["n"],
    });
  });

  test("a Standard Schema with no export is plain JSON to the database", () => {
    const schema = mini.object({ n: mini.number() });
    expect(messageType("X", schema)).toEqual({ name: "X", validation: "json", standard: schema });
  });

  test("a raw JSON Schema is copied", () => {
    const schema = { type: "object" };
    const type = messageType("X", schema);
    schema.type = "array";
    expect(type).toMatchObject({ validation: "json_schema", jsonSchema: { type: "object" } });
  });

  test("one XSD is a collection of one", () => {
    expect(messageType("X", { xsd: "<a/>" })).toMatchObject({ validation: "valid_xml", xsd: ["<a/>"] });
  });

  test("bodies are typed", () => {
    const Parsed = messageType("Parsed", z.string().transform(Number));
    expectTypeOf(Parsed).toEqualTypeOf<MessageType<"Parsed", string, number>>();
    expectTypeOf(Parsed).toExtend<MessageType>();
    expectTypeOf<BodyIn<typeof Parsed>>().toEqualTypeOf<string>();
    expectTypeOf<BodyOut<typeof Parsed>>().toEqualTypeOf<number>();
    expectTypeOf(messageType("X")).toEqualTypeOf<MessageType<"X", undefined, undefined>>();
    expectTypeOf(messageType("X", "bytes")).toEqualTypeOf<MessageType<"X", Uint8Array, Buffer>>();
    expectTypeOf(messageType("X", { xsd: ["<a/>"] })).toEqualTypeOf<MessageType<"X", string, string>>();
    expectTypeOf(messageType("X", { type: "number" })).toEqualTypeOf<MessageType<"X">>();
    const Typed = messageType("X", jsonSchema<number>({ type: "number" }));
    expectTypeOf(Typed).toEqualTypeOf<MessageType<"X", number, number>>();
    expect(Typed.jsonSchema).toEqual({ type: "number" });
  });
});

test("the fingerprint follows the content, not the order of keys", () => {
  const of = (schema: object) => messageType("X", schema).fingerprint;
  const original = of({ type: "array", items: { minimum: 1, maximum: 2 } });
  expect(original).toMatch(/^[0-9a-f]{16}$/);
  expect(of({ items: { maximum: 2, minimum: 1 }, type: "array" })).toBe(original);
  expect(of({ type: "array", items: { minimum: 1, maximum: 3 } })).not.toBe(original);
  expect(of({ xsd: "<a/>" })).toBe(of({ xsd: ["<a/>"] }));
  expect(of({ xsd: "<a/>" })).not.toBe(of({ xsd: "<b/>" }));
});

describe("refusals", () => {
  const circular: Record<string, unknown> = {};
  circular.items = circular;

  test.each<[string, unknown, RegExp, RegExp]>([
    ["a Date", z.object({ lines: z.array(z.object({ due: z.date() })) }), /lines\.due/, /z\.iso\.datetime/],
    ["a BigInt", z.object({ id: z.bigint() }), /field id .*BigInt/, /z\.string/],
    ["a Set", z.set(z.string()), /its schema cannot be JSON/, /z\.array/],
    ["a class", z.object({ at: z.instanceof(URL) }), /field at/, /strings, numbers/],
    ["a shape with no z.object", { id: z.number() }, /plain object of schemas/, /z\.object/],
    ["a circular schema", circular, /not JSON/, /\$ref/],
    ["an empty collection", { xsd: [] }, /no schema text/, /string/],
    ["an unknown word", "text", /'text' is not a schema/, /"bytes"/],
    ["null", null, /null is not a schema/, /Standard Schema/],
  ])("%s", (_, schema, message, hint) => {
    const define = () => messageType("Order", schema as object);
    expect(define).toThrow(refused(message, hint));
    expect(define).toThrow('message type "Order"');
  });

  test("another library's failure to export is passed on", () => {
    const input = () => {
      throw new Error("no dates here");
    };
    const schema = { "~standard": { version: 1, vendor: "other", validate() {}, jsonSchema: { input } } };
    expect(() => messageType("Order", schema)).toThrow(refused(/"Order".*no dates here/));
  });

  test.each(["", "x".repeat(129), "a\0b", "\ud800", 7, undefined])("the name %j", (name) => {
    expect(() => checkName("service", name)).toThrow(refused(/^service name/));
    expect(() => messageType(name as string)).toThrow(refused(/^message type name/));
  });

  test("a name's length is in characters", () => {
    expect(messageType("😀".repeat(128)).name).toHaveLength(256);
  });
});
