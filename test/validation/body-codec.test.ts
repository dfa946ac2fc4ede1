import { execFileSync } from "node:child_process";
import { runInNewContext } from "node:vm";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import * as mini from "zod/mini";
import { messageType } from "../../dist/definitions/message-type.js";
import { codecFor } from "../../dist/validation/body-codec.js";

const SEEDED = { seed: 20_270_101, numRuns: 500 };

const codecOf = async (schema?: unknown) => codecFor(messageType("Order", schema as object));
const nested = (depth: number) => "[".repeat(depth) + "]".repeat(depth);
const refused = (cause: string) =>
  expect.objectContaining({
    name: "SodaError",
    code: "invalid_body",
    message: expect.stringContaining(`message type "Order": ${cause}`),
    hint: expect.stringMatching(/\w/),
  });

const json = await codecOf("json");
const xml = await codecOf("xml");

describe("loading", () => {
  test("a codec is built once, and is then at hand without a promise", async () => {
    const type = messageType("Order", z.number());
    const loading = codecFor(type);
    expect(codecFor(type)).toBe(loading);
    const codec = await loading;
    expect(codecFor(type)).toBe(codec);
    expect([codec.encode(1), codec.decode("1")]).toEqual(["1", 1]);
  });

  test("a broken schema is refused with the type's name", async () => {
    await expect(codecOf({ type: "nonsense" })).rejects.toMatchObject({
      code: "invalid_definition",
      message: expect.stringContaining('message type "Order"'),
    });
  });

  test("Ajv and libxml2 load only for a type that needs them", () => {
    const spy = `export function resolve(name, context, next) {
      if (/^(ajv|libxml2)/.test(name)) throw new Error("loaded");
      return next(name, context);
    }`;
    const script = `
      (await import("node:module")).register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(spy)}`)});
      const { messageType } = await import("./dist/definitions/message-type.js");
      const { codecFor } = await import("./dist/validation/body-codec.js");
      for (const schema of [undefined, "json", "bytes", "xml", {}]) {
        console.log(await codecFor(messageType("X", schema)).then(() => "light", (error) => error.message));
      }`;
    const output = execFileSync(process.execPath, ["--input-type=module", "-e", script], {
      encoding: "utf8",
    });
    expect(output).toBe("light\nlight\nlight\nloaded\nloaded\n");
  });
});

test("an empty type takes no body", async () => {
  const codec = await codecOf();
  expect(codec.encode(undefined)).toBeNull();
  for (const wire of [null, "", Buffer.alloc(0)]) expect(codec.decode(wire)).toBeUndefined();
  expect(() => codec.encode({})).toThrow(refused("it takes no body"));
  expect(() => codec.decode("x")).toThrow(refused("it takes no body"));
});

test("bytes come back as they were when sent", async () => {
  const codec = await codecOf("bytes");
  fc.assert(
    fc.property(fc.uint8Array(), (bytes) => {
      const expected = Buffer.from(bytes);
      const wire = codec.encode(bytes) as Buffer;
      bytes.fill(0);
      expect(codec.decode(wire)).toEqual(expected);
    }),
    SEEDED,
  );
  expect(codec.decode(null)).toEqual(Buffer.alloc(0));
  expect(codec.decode("é")).toEqual(Buffer.from([0xc3, 0xa9]));
  expect(() => codec.encode("text")).toThrow(refused("body is not bytes"));
});

describe("writing JSON", () => {
  test("any JSON value comes back, from text or bytes", () => {
    fc.assert(
      fc.property(fc.json({ stringUnit: "binary" }), (text) => {
        const body = JSON.parse(text);
        const wire = json.encode(body) as string;
        expect(json.decode(wire)).toEqual(body);
        expect(json.decode(Buffer.from(wire))).toEqual(body);
      }),
      SEEDED,
    );
  });

  class Account {}
  const circular: Record<string, unknown> = {};
  circular.self = circular;

  test.each<[unknown, string]>([
    [1n, " is a BigInt"],
    [new Date(0), " is a Date"],
    [Buffer.from("x"), " is binary"],
    [new Uint8Array(1), " is binary"],
    [new ArrayBuffer(1), " is an instance of ArrayBuffer"],
    [NaN, " is NaN"],
    [-Infinity, " is -Infinity"],
    [new Map(), " is an instance of Map"],
    [new Set(), " is an instance of Set"],
    [new Account(), " is an instance of Account"],
    [() => 1, " is a function"],
    [Symbol("x"), " is a symbol"],
    [[1, undefined], "[1] is undefined"],
    [new Array(1), "[0] is undefined"],
    [{ toJSON: () => NaN }, " is NaN"],
    [circular, ".self is a circular reference"],
  ])("case %# is refused with its path", (value, cause) => {
    const body = { lines: [{ "unit price": value }] };
    expect(() => json.encode(body)).toThrow(refused(`body.lines[0]["unit price"]${cause}`));
  });

  test("what JSON carries faithfully is accepted", () => {
    const shared = Object.assign(Object.create(null), { n: 1 });
    const body = {
      gone: undefined,
      a: shared,
      b: shared,
      url: new URL("urn:x"),
      vm: runInNewContext("({})"),
    };
    expect(json.encode(body)).toBe('{"a":{"n":1},"b":{"n":1},"url":"urn:x","vm":{}}');
    expect(() => json.encode(undefined)).toThrow(refused("body is undefined"));
  });

  test("nesting ends at 256 levels, both ways", async () => {
    const codec = await codecOf(z.json());
    expect(codec.encode(codec.decode(nested(256)))).toBe(nested(256));
    for (const text of [nested(257), nested(200_000)]) {
      expect(() => codec.encode(JSON.parse(text))).toThrow(refused("body nests deeper than 256"));
      expect(() => codec.decode(text)).toThrow(refused("body nests deeper than 256"));
    }
  });
});

describe("reading JSON", () => {
  test.each(["9007199254740993", "-9007199254740993", "1e400", "1E-400", "0.12345678901234567890123"])(
    "%s is not rounded",
    (number) => {
      for (const text of [number, ` ${number}`, `{"a\\\\": ${number}}`, `["\\"",\n${number}]`]) {
        expect(() => json.decode(text)).toThrow(refused(`body has the number ${number},`));
      }
    },
  );

  test.each([
    "1.10",
    "100.00",
    "9007199254740992",
    "19.990000000000000000",
    "0.00000000000000000000",
    "1000000000000000000000000",
    "1.5E+3",
    "5e-324",
    '{"text": "a\\": 9007199254740993"}',
  ])("%s is read", (text) => {
    expect(json.decode(text)).toEqual(JSON.parse(text));
  });

  test("a 16-digit integer is read exactly or not at all", () => {
    fc.assert(
      fc.property(fc.bigInt(9n * 10n ** 15n, 10n ** 16n), (n) => {
        if (BigInt(Number(n)) === n) expect(json.decode(`[${n}]`)).toEqual([Number(n)]);
        else expect(() => json.decode(`[${n}]`)).toThrow(refused(`body has the number ${n}`));
      }),
      SEEDED,
    );
  });

  test("a byte order mark is harmless", () => {
    expect([json.decode("\uFEFF[1]"), json.decode(Buffer.from("\uFEFF[1]"))]).toEqual([[1], [1]]);
  });

  test("what is not JSON is refused", () => {
    expect(() => json.decode("{")).toThrow(refused("body is not JSON"));
    expect(() => json.decode(null)).toThrow(refused("body is missing"));
    expect(() => json.decode(Buffer.from([0x22, 0xff, 0x22]))).toThrow(refused("body is not UTF-8"));
  });
});

describe("Standard Schemas", () => {
  test("the input travels and the output arrives", async () => {
    const codec = await codecOf(
      z.object({ id: z.string().transform(BigInt), note: z.string().default("-") }),
    );
    expect(codec.encode({ id: "7", extra: 1 })).toBe('{"id":"7","extra":1}');
    expect(codec.decode('{"id":"7","extra":1}')).toEqual({ id: 7n, note: "-" });
  });

  test.each([
    ["a refinement", z.object({ n: z.array(z.number().refine((n) => n < 1, "too big")) })],
    ["a custom type", z.object({ n: z.array(z.custom((n) => n === 0, "too big")) })],
    ["a schema with no export", mini.object({ n: mini.array(mini.number().check(mini.lt(1, "too big"))) })],
  ])("%s is checked both ways", async (_, schema) => {
    const codec = await codecOf(schema);
    expect(() => codec.encode({ n: [0, 1] })).toThrow(refused("body.n[1]: too big"));
    expect(() => codec.decode('{"n":[0,1]}')).toThrow(refused("body.n[1]: too big"));
  });

  test("a body that only coercion makes valid is not sent", async () => {
    const codec = await codecOf(z.object({ n: z.coerce.number() }));
    expect(() => codec.encode({ n: "1" })).toThrow(refused("body.n must be number"));
  });

  test("the schema sees what toJSON gives", async () => {
    const codec = await codecOf({ properties: { n: { type: "number" } } });
    expect(() => codec.encode({ n: 1, toJSON: () => ({ n: "1" }) })).toThrow(
      refused("body.n must be number"),
    );
  });

  test("an async schema gives promises", async () => {
    const codec = await codecOf(z.number().refine(async (n) => n > 0, "too small"));
    await expect(codec.encode(1)).resolves.toBe("1");
    await expect(codec.decode("1")).resolves.toBe(1);
    await expect(codec.encode(0)).rejects.toEqual(refused("body: too small"));
    await expect(codec.decode("0")).rejects.toEqual(refused("body: too small"));
  });

  test.each<[string, z.ZodType, unknown]>([
    ["a non-ASCII URL", z.url(), "https://例え.example/ü"],
    ["a non-ASCII address", z.email({ pattern: z.regexes.unicodeEmail }), "josé@example.com"],
    ["a fractional duration", z.iso.duration(), "PT1.5S"],
    ["a local time", z.iso.datetime({ local: true }), "2027-01-01T10:00:00"],
    ["a mapped IPv6 address", z.ipv6(), "::ffff:192.0.2.1"],
    ["megabytes of base64", z.base64(), "AAAA".repeat(5_000_000)],
    ["a format Ajv does not know", z.emoji(), "😀"],
    ["a regex flag", z.string().regex(/^ab$/i).max(2).optional(), "AB"],
    ["a flag on one of two regexes", z.string().regex(/^ab$/i).regex(/B/), "AB"],
    ["a needless escape", z.string().regex(new RegExp(["^a", "-b$"].join("\\"))), "a-b"],
    ["a Unicode property", z.string().regex(/^\p{L}+$/u), "é"],
    ["a position past a line break", z.string().includes("b", { position: 1 }), "\n\nb"],
    ["cents", z.number().multipleOf(0.01), 19.99],
    ["unknown keywords", z.string().meta({ id: "Sku", unit: "each" }), "x"],
    ["an undefined extra key", z.strictObject({}), { extra: undefined }],
  ])("%s passes the stored schema as it passes zod", async (_, schema, body) => {
    expect((await codecOf(schema)).encode(body)).toBe(JSON.stringify(body));
  });
});

describe("XML", () => {
  test("any text comes back, from text or bytes", () => {
    fc.assert(
      fc.property(fc.string({ unit: "grapheme" }), (text) => {
        const body = `<a>${text.replace(/[<>&]/g, "&amp;")}</a>`;
        const wire = xml.encode(body) as string;
        expect([xml.decode(wire), xml.decode(Buffer.from(wire))]).toEqual([body, body]);
      }),
      SEEDED,
    );
  });

  test("the wire declares the encoding it really has", () => {
    const declaring = (encoding: string) => `<?xml version="1.0" encoding="${encoding}"?><a>é</a>`;
    expect(xml.encode(`\uFEFF${declaring("utf-16")}`)).toBe(declaring("UTF-8"));
    expect(xml.encode(declaring("ISO-8859-1"))).toBe(declaring("UTF-8"));
    expect(xml.encode(declaring("utf-8"))).toBe(declaring("utf-8"));
    expect(xml.decode("\uFEFF<a/>")).toBe("<a/>");
  });

  test.each<[unknown, string]>([
    ["<a>\n<b>\n</a>", "XML line 3: Opening and ending tag mismatch"],
    ["<a/><b/>", "XML line 1: Extra content"],
    ["", "XML line 1"],
    ["<a>\n\ud800</a>", "XML line 2: half of a surrogate pair"],
    ["<a/>\0", "XML line 1: a zero byte"],
    ["<a>".repeat(100_000), "XML line 1: Excessive depth in document: 256"],
    [{}, "body is not a string"],
  ])("case %# is refused", (body, cause) => {
    expect(() => xml.encode(body)).toThrow(refused(cause));
  });

  test("an XSD is applied", async () => {
    const xsd = '<schema xmlns="http://www.w3.org/2001/XMLSchema"><element name="n" type="int"/></schema>';
    const codec = await codecOf({ xsd });
    expect(codec.encode("<n>1</n>")).toBe("<n>1</n>");
    expect(() => codec.encode("\n<n>x</n>")).toThrow(refused("XML line 2: Element 'n'"));
  });
});
