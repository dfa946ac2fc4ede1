import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { xmlRegisterFsInputProviders } from "libxml2-wasm/lib/nodejs.mjs";
import { afterAll, describe, expect, test } from "vitest";
import { compileStoredSchema } from "../../dist/validation/stored-schema.js";

const compile = (...xsd: string[]) => compileStoredSchema({ xsd });
const schema = (namespace: string, content: string) =>
  `<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:a="urn:a" xmlns:b="urn:b"
     ${namespace && `targetNamespace="${namespace}"`}>${content}</xs:schema>`;
const alias = (name: string, base: string) =>
  `<xs:simpleType name="${name}"><xs:restriction base="${base}"/></xs:simpleType>`;
const broken = (cause: string) => ({ code: "invalid_definition", message: expect.stringContaining(cause) });

const NUMBER = schema("", '<xs:element name="n" type="xs:int"/>');

describe("collections", () => {
  const documents = [
    schema("urn:a", '<xs:import namespace="urn:b"/><xs:element name="qty" type="b:Qty"/>'),
    schema("urn:b", `<xs:import namespace="urn:a" schemaLocation="a.xsd"/>${alias("Qty", "a:Count")}`),
    schema("urn:a", `<xs:include schemaLocation="rest.xsd"/>${alias("Count", "a:Whole")}`),
    schema("urn:a", `<xs:import/>${alias("Whole", "Int")}`),
    schema("", `${alias("Int", "xs:int")}<xs:element name="n" type="Int"/>`),
  ];

  test.each([0, 1, 2, 3, 4])("documents find each other by namespace, starting from number %d", async (i) => {
    const check = await compile(...documents.slice(i), ...documents.slice(0, i));
    expect([check('<qty xmlns="urn:a">1</qty>'), check("<n>1</n>")]).toEqual([undefined, undefined]);
    expect(check('<qty xmlns="urn:a">x</qty>')).toMatch(/^XML line 1: .*'x' is not a valid value/);
    expect(check("<qty>1</qty>")).toMatch(/No matching global declaration/);
  });

  test("two collections may share a namespace", async () => {
    const int = await compile(schema("urn:a?x&amp;y", '<xs:element name="v" type="xs:int"/>'));
    const text = await compile(schema("urn:a?x&amp;y", '<xs:element name="v" type="xs:string"/>'));
    expect(text('<v xmlns="urn:a?x&amp;y">x</v>')).toBeUndefined();
    expect(int('<v xmlns="urn:a?x&amp;y">x</v>')).toMatch(/not a valid value/);
  });

  test("schemas and bodies may start with a byte order mark and claim UTF-16", async () => {
    const start = '\uFEFF<?xml version="1.0" encoding="utf-16"?>';
    const check = await compile(start + schema("", '<xs:element name="é" type="xs:int"/>'));
    expect(check(`${start}<é>1</é>`)).toBeUndefined();
    expect(check(`${start}<é>x</é>`)).toMatch(/Element 'é'/);
  });

  test.each<[string[], string]>([
    [[], "no documents"],
    [[NUMBER, "\n<xs:schema"], "document 2, line 2"],
    [["<a/>"], "document 1 is not an xs:schema"],
    [[schema("", '<xs:element name="n" type="Missing"/>')], "Missing"],
    [[NUMBER, NUMBER], "already exist"],
    [[schema("", '<xs:redefine schemaLocation="a.xsd"/>')], "xs:redefine"],
  ])("broken collection %# is refused", async (xsd, cause) => {
    await expect(compile(...xsd)).rejects.toMatchObject(broken(cause));
  });
});

describe("nothing is fetched, even when the application lets libxml2 read files", () => {
  xmlRegisterFsInputProviders();
  const dir = mkdtempSync(join(tmpdir(), "soda-xsd-"));
  afterAll(() => rmSync(dir, { recursive: true }));
  const file = (name: string, text: string) => {
    writeFileSync(join(dir, name), text);
    return join(dir, name);
  };

  test("no entity", async () => {
    const check = await compile(NUMBER);
    expect(check('<!DOCTYPE n [<!ENTITY e "1">]><n>&e;</n>')).toBeUndefined();
    expect(check(`<!DOCTYPE n [<!ENTITY e SYSTEM "${file("e.txt", "1")}">]><n>&e;</n>`)).toMatch(/^XML line/);
    expect(check(`<!DOCTYPE n SYSTEM "${file("e.dtd", '<!ENTITY e "1">')}"><n>&e;</n>`)).toMatch(/^XML line/);
  });

  test.each([
    ["import", 'namespace="urn:b"', "b"],
    ["include", "", "a"],
  ])("no %s", async (element, attributes, prefix) => {
    const location = file(`${prefix}.xsd`, schema(`urn:${prefix}`, alias("OnDisk", "xs:int")));
    const reference = `<xs:${element} ${attributes} schemaLocation="${location}"/>`;
    const xsd = schema("urn:a", `${reference}<xs:element name="n" type="${prefix}:OnDisk"/>`);
    await expect(compile(xsd)).rejects.toMatchObject(broken("OnDisk"));
  });
});

test("entities that multiply are refused", async () => {
  const levels = Array.from({ length: 9 }, (_, i) => `<!ENTITY e${i + 1} "${`&e${i};`.repeat(10)}">`);
  const check = await compile(NUMBER);
  expect(check(`<!DOCTYPE n [<!ENTITY e0 "1">${levels.join("")}]><n>&e9;</n>`)).toMatch(/amplification/);
});

test("wasm memory stays level over 100,000 documents and 500 schemas", () => {
  // A process of its own, with gc(), so that `external` is the wasm heap and little else.
  const script = `
    const { compileStoredSchema } = await import("./dist/validation/stored-schema.js");
    const xsd = [${JSON.stringify(NUMBER)}];
    const collect = async () => { gc(); await new Promise((resolve) => setTimeout(resolve)); gc(); };
    const check = await compileStoredSchema({ xsd });
    const padding = " ".repeat(500);
    const bodies = ["<n>1" + padding + "</n>", "<n>x" + padding + "</n>", "<n>" + padding];
    await collect();
    const before = process.memoryUsage().external;
    let refused = 0;
    for (let i = 0; i < 100_000; i++) if (check(bodies[i % 3])) refused++;
    const large = [xsd[0].replace("<xs:element", '<xs:element fixed="' + "0".repeat(1e5) + '"')];
    for (let i = 0; i < 500; i++) {
      await compileStoredSchema({ xsd: large });
      if (i % 10 === 0) await collect();
    }
    await collect();
    console.log(JSON.stringify({ refused, grownBytes: process.memoryUsage().external - before, last: check("<n>1</n>") }));`;
  const args = ["--expose-gc", "--input-type=module", "-e", script];
  const { refused, grownBytes, last } = JSON.parse(
    execFileSync(process.execPath, args, { encoding: "utf8" }),
  );
  expect([refused, last]).toEqual([66_666, undefined]);
  expect(grownBytes).toBeLessThan(4_000_000);
});
