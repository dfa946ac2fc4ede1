import fc from "fast-check";
import { expect, test } from "vitest";
import { compileStoredSchema } from "../../dist/validation/stored-schema.js";

const compile = (jsonSchema: object) => compileStoredSchema({ jsonSchema });

test("the reason names the field", async () => {
  const line = { required: ["qty"], properties: { qty: { minimum: 1 } }, additionalProperties: false };
  const check = await compile({ properties: { "a/b": { anyOf: [{ type: "null" }, { items: line }] } } });
  expect(check('\uFEFF{"a/b":[{"qty":1}]}')).toBeUndefined();
  expect(check('{"a/b":[{"qty":0}]}')).toBe('body["a/b"][0].qty must be >= 1');
  expect(check('{"a/b":[{}]}')).toBe('body["a/b"][0].qty is required');
  expect(check('{"a/b":[{"qty":1,"x":1}]}')).toBe('body["a/b"][0].x is not allowed');
  expect(check("{")).toMatch(/^body is not JSON/);
  expect(check("[".repeat(1e5) + "]".repeat(1e5))).toMatch(/nests deeper/);
});

test.each([
  "http://json-schema.org/draft-07/schema#",
  "https://json-schema.org/draft-07/schema",
  "http://json-schema.org/draft-06/schema#",
  undefined,
])("draft-07 is understood with $schema %s", async ($schema) => {
  const check = await compile({
    $schema,
    id: "old",
    "x-owner": "sales",
    definitions: { count: { type: "integer", format: "home-made" } },
    items: [{ $ref: "#/definitions/count" }],
    additionalItems: false,
  });
  expect(check("[1]")).toBeUndefined();
  expect(check('["1"]')).toBe("body[0] must be integer");
  expect(check("[1, 2]")).toMatch(/more than 1 items/);
});

test.each<[string, object, string, string]>([
  ["2020-12 by default", { prefixItems: [{ type: "integer" }] }, "[1]", '["1"]'],
  ["formats", { format: "date" }, '"2028-02-29"', '"2027-02-29"'],
  ["inherited names", { required: ["constructor"] }, '{"constructor":1}', "{}"],
  ["$async", { $async: true, type: "number" }, "1", '"1"'],
  ["rounding onto a bound", { maximum: 9007199254740992 }, "9007199254740992", "9007199254740993"],
  ["rounding onto an integer", { type: "integer" }, "9007199254740993", "1.00000000000000000001"],
  ["rounding onto a multiple", { multipleOf: 0.01 }, "0.070", "0.07000000000000000001"],
])("%s", async (_, schema, valid, invalid) => {
  const check = await compile(schema);
  expect(check(valid)).toBeUndefined();
  expect(check(invalid)).toMatch(/^body/);
});

test("multipleOf is decimal", async () => {
  const check = await compile({ multipleOf: 0.01 });
  fc.assert(
    fc.property(fc.integer(), (cents) => {
      expect(check(String(cents / 100))).toBeUndefined();
      expect(check(String((cents * 10 + 1) / 1000))).toBe("body must be a multiple of 0.01");
    }),
    { seed: 20_270_101, numRuns: 1000 },
  );
});

test("two schemas may have one $id", async () => {
  const text = await compile({ $id: "urn:shop:order", type: "string" });
  const number = await compile({ $id: "urn:shop:order", type: "number" });
  expect([text('"x"'), number("1")]).toEqual([undefined, undefined]);
  expect([text("1"), number('"x"')]).toEqual(["body must be string", "body must be number"]);
});

test("a schema that never ends gives a reason, not a crash", async () => {
  expect((await compile({ $ref: "#" }))("1")).toMatch(/ran out of stack/);
});

test.each<[object, string]>([
  [{ type: "nonsense" }, "schema/type"],
  [{ pattern: "(" }, "regular expression"],
  [{ $ref: "other.json" }, "other.json"],
  [{ $schema: "http://json-schema.org/draft-04/schema#" }, "draft-04"],
])("%j is a broken schema", async (schema, cause) => {
  await expect(compile(schema)).rejects.toMatchObject({
    code: "invalid_definition",
    message: expect.stringContaining(cause),
  });
});
