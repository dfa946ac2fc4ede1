import { once } from "node:events";
import http from "node:http";
import net from "node:net";
import { promisify } from "node:util";
import { XmlDocument, XsdValidator } from "libxml2-wasm";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { endpoint, procedure } from "../../dist/index.js";
import { eventually } from "../support/lab.js";
import { ECHOES, TYPES } from "./samples.js";
import { useSite } from "./support.js";

const Tree = z.object({
  label: z.string(),
  get children() {
    return z.array(Tree).optional();
  },
});
const Shapes = z.object({
  tree: Tree,
  either: z.union([z.string(), z.number()]),
  size: z.enum(["s", "m"]).nullable(),
  scores: z.record(z.string(), z.number()),
  note: z.string().optional(),
});
const shapes = procedure("shapes", { input: Shapes, output: Shapes, run: (input) => input });
const free = procedure("free", { input: z.looseObject({ a: z.number() }), run: (input) => input });

const day = procedure("day", {
  input: z.object({ on: z.iso.date() }),
  output: z.string(),
  run: ({ on }) => on,
});

const site = useSite(async ({ admin }) => {
  await admin.query(`${TYPES}; ${ECHOES}`);
  await admin.start([endpoint("api", { methods: { shapes, free, day } })]);
});
const { lab, expose } = site;

const V11 = "http://schemas.xmlsoap.org/soap/envelope/";
const V12 = "http://www.w3.org/2003/05/soap-envelope";
const wrap = (body: string, { namespace = V11, header = "" } = {}) =>
  `<e:Envelope xmlns:e="${namespace}" xmlns:i="http://www.w3.org/2001/XMLSchema-instance">${header}<e:Body>${body}</e:Body></e:Envelope>`;
const calling = (method: string, content = "") =>
  `<${method} xmlns="http://tempuri.org">${content}</${method}>`;
const send = (body: string | Buffer, type = "text/xml", headers = {}) =>
  site.post("/api", body, { "content-type": type, ...headers });

/** What the response's wrapper holds, once the WSDL's own schema has accepted it. */
async function soap(method: string, content: string) {
  const { text } = await send(wrap(calling(method, content)));
  const [wrapper, inside] =
    new RegExp(`<${method}Response[^>]*>(.*)</${method}Response>`, "s").exec(text) ?? [];
  if (wrapper === undefined) return /<faultstring>(.*)<\/faultstring>/s.exec(text)?.[1];
  const [schema] = /<xsd:schema.*?<\/xsd:schema>/s.exec((await site.fetch("/api?wsdl")).text);
  const declared = 'xmlns:xsd="http://www.w3.org/2001/XMLSchema" xmlns:tns="http://tempuri.org"';
  XsdValidator.fromDoc(XmlDocument.fromString(schema.replace(" ", ` ${declared} `))).validate(
    XmlDocument.fromString(wrapper.replace(" ", ' xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" ')),
  );
  return inside;
}

test("requests as real clients write them all mean the same", async () => {
  const plain = wrap(calling("echo_text", "<value>Grüße €</value>"));
  const declared = (encoding: string) => `<?xml version="1.0" encoding="${encoding}"?>\r\n${plain}`;
  const requests = [
    [`\uFEFF${declared("utf-8")}`],
    [Buffer.from(`\uFEFF${declared("UTF-16")}`, "utf16le")],
    [Buffer.from(`\uFEFF${plain}`, "utf16le").swap16(), "text/xml; charset=utf-16"],
    [Buffer.from(declared("UTF-16LE"), "utf16le")],
    [declared("utf-16"), 'TEXT/XML; charset="UTF-8";'],
    [Buffer.from(declared("ISO-8859-1").replace("€", "&#8364;"), "latin1")],
    [Buffer.from(plain.replace("€", "\x80"), "latin1"), "text/xml; charset=windows-1252"],
    [
      `<Envelope xmlns:x="http://www.w3.org/2001/XMLSchema-instance" xmlns="${V11}">\r\n <Header><t xmlns="urn:t" mustUnderstand="0"/></Header>
       <Body><!-- c --><m:echo_text xmlns:m="http://tempuri.org/">\r\n<m:value x:type="xsd:string" x:nil="false">Gr<![CDATA[üße]]><!-- c --> €</m:value></m:echo_text></Body></Envelope>`,
    ],
    [wrap('<t:echo_text xmlns:t="http://tempuri.org"><value>Grüße €</value></t:echo_text>')],
  ];
  for (const [body, type] of requests)
    expect((await send(body, type)).text, String(body)).toContain("<echo_textResult>Grüße €<");
  const { text, headers } = await send(
    wrap(calling("echo_text", "<value/>"), { namespace: V12 }),
    'application/soap+xml; action="urn:a"',
  );
  expect([headers.get("content-type"), text]).toEqual([
    "application/soap+xml; charset=utf-8",
    expect.stringContaining(V12),
  ]);
});

test("every way that XSD writes a value is read, and what is written fits the WSDL", async () => {
  const echo = async (type: string, value: string) =>
    (await soap(`echo_${type}`, `<value>${value}</value>`)).replace(/<\/?echo_\w+>/g, "");
  expect(await echo("integer", " +007 ")).toBe("7");
  expect(await echo("boolean", "1")).toBe("true");
  expect(await echo("double_precision", ".5E1")).toBe("5");
  expect(await echo("double_precision", "-INF")).toBe("-INF");
  expect(await echo("bigint", "9007199254740993")).toBe("9007199254740993");
  expect(await echo("bytea", "AAEC\r\nA/8=")).toBe("AAECA/8=");
  expect(await echo("interval", "-P1DT2H")).toBe("-P1DT2H");
  expect(await echo("text", "&lt;a&gt;&#13;&amp;")).toBe("&lt;a&gt;&#13;&amp;");
  expect(await echo("jsonb", '{"n":12345678901234567890}')).toBe('{"n":12345678901234567890}');
  expect(await echo("integers", '<item>1</item><item i:nil="1"/>')).toBe(
    '<item>1</item><item xsi:nil="true"/>',
  );
  expect(await echo("item", "<unit_x0020_price>1.5</unit_x0020_price><sku/>")).toMatch(
    /^<sku><\/sku><quantity xsi:nil.*_price>1.50</,
  );
  expect(await soap("echo_basket", '<value i:nil="true"/>')).toBe('<echo_basketResult xsi:nil="true"/>');
});

test.each([
  ["time", "09:30:00.0000000+01:00", "09:30:00"],
  ["time", "23:59:59.9999999-08:00", "23:59:59.999999"],
  ["timetz", "23:59:59.9999999+01:00", "23:59:59.999999+01:00"],
  ["timestamp", "9999-12-31T23:59:59.9999999", "9999-12-31T23:59:59.999999"],
  ["timestamptz", "2030-01-31T23:59:59.9999999Z", "2030-01-31T23:59:59.999999+00:00"],
])("a %s that .NET writes as %s is %s", async (type, sent, kept) => {
  expect(await soap(`echo_${type}`, `<value>${sent}</value>`)).toContain(`>${kept}<`);
});

test("a date that Java writes with its calendar's offset is that day, but a timestamp loses no offset", async () => {
  for (const offset of ["Z", "+01:00", "-08:00", ""])
    expect(await soap("day", `<on>2030-01-31${offset}</on>`)).toBe("<dayResult>2030-01-31</dayResult>");
  expect(await soap("echo_timestamp", "<value>2030-01-31T09:30:00+01:00</value>")).toContain("no offset");
});

test("no two names in the WSDL would be one class in Java", async () => {
  await lab.admin.query(`
    create type customer as (id int); create type problem as (id int); create type "Customer_Type" as (name text);
    create type order_line as (id int); create type "OrderLine" as (name text)`);
  await expose(
    `function customer(a problem, b order_line, c "OrderLine", d customer, e "Customer_Type") returns customer language sql return d`,
  );
  expect(await soap("customer", "<a/><b/><c/><d><id>7</id></d><e/>")).toBe(
    "<customerResult><id>7</id></customerResult>",
  );
  const { text } = await site.fetch("/api?wsdl");
  const classes = [
    ...text.matchAll(/<xsd:(?:element name="(\w+)"><xsd:complexType|\w+Type name="(\w+)")/g),
  ].map(([, element, type]) => (element ?? type).toLowerCase().replaceAll("_", ""));
  expect(classes).toEqual(expect.arrayContaining(["customer", "customertype", "problem", "orderline2"]));
  expect(classes).toEqual([...new Set(classes)]);
});

test.each([
  ["is asked for its password", () => "", /^HTTP\/1.1 401 .*www-authenticate: Basic/s],
  ["is told that it is too large", () => `authorization: Bearer ${site.key}\r\n`, /^HTTP\/1.1 413 /],
])("a client that sends its whole body before it reads %s", async (_, credential, answer) => {
  const socket = net.connect({
    port: Number(new URL(site.url).port),
    host: "127.0.0.1",
    allowHalfOpen: true,
  });
  onTestFinished(() => void socket.destroy());
  // More than the kernel's buffers hold, so it can only be sent if it is read.
  const body = Buffer.alloc(17 * 1024 * 1024, " ");
  socket.write(
    `POST /api HTTP/1.1\r\nhost: a\r\n${credential()}content-type: text/xml\r\ncontent-length: ${body.length}\r\n\r\n`,
  );
  expect(String(await once(socket, "data"))).toMatch(answer);
  const ended = once(socket, "end");
  await Promise.all([promisify(socket.write.bind(socket))(body), ended]);
});

test("WS-5: output parameters stand side by side, and result sets are rows", async () => {
  await expose(
    "function divide(a int, b int, out whole int, out rest int) language sql as 'select a / b, a % b'",
  );
  await expose("function upto(n int) returns table (i int) language sql as 'select generate_series(1, n)'");
  await expose("function nothing() returns void language sql as ''");
  await expose(
    `procedure report(out rows refcursor) language plpgsql as $$ begin open rows for select 1 as "a b", null as c; end $$`,
  );
  expect(await soap("divide", "<b>2</b><a>7</a>")).toBe("<whole>3</whole><rest>1</rest>");
  expect(await soap("upto", "<n>2</n>")).toBe(
    "<uptoResult><item><i>1</i></item><item><i>2</i></item></uptoResult>",
  );
  expect(await soap("nothing", "")).toBe("");
  expect(await soap("report", "")).toBe(
    '<rows><item><a_x0020_b>1</a_x0020_b><c xsi:nil="true"/></item></rows>',
  );
});

test("a procedure's schema becomes XML, and what XSD cannot say is JSON text", async () => {
  const fields =
    '<tree><label>a</label><children><item><label>b</label></item></children></tree><either>"x"</either><size>m</size><scores>{"k":1}</scores>';
  expect(await soap("shapes", `${fields}<note i:nil="true"/>`)).toBe(
    `<shapesResult>${fields}</shapesResult>`,
  );
  expect(await soap("free", '<arguments>{"a":1,"b":2}</arguments>')).toBe(
    '<freeResult>{"a":1,"b":2}</freeResult>',
  );
  expect(await soap("shapes", fields.replace('"x"', '1,"note":"smuggled"'))).toContain(
    "body.either is not JSON",
  );
});

test.each([
  ["echo_integer", "<value>seven</value>", "body.value must be a number"],
  ["echo_integer", "<value/>", "body.value must be a number"],
  ["echo_integer", "<value>1.5</value>", "must be a whole number"],
  ["echo_integer", "", "body.value is required"],
  ["echo_integer", "7", "must hold elements"],
  ["echo_integer", "<Value>7</Value>", "unknown element &lt;Value&gt;. Its elements are: value"],
  ["echo_integer", "<value>1</value><value>2</value>", "twice"],
  ["echo_integer", "<?pi?><value>1</value>", "processing instructions"],
  ["echo_integers", "<value><int>1</int></value>", "&lt;item&gt;"],
  ["echo_text", "<value>a<b/></value>", "must hold text"],
  ["echo_text", `<value>${"<a>".repeat(10_000)}`, "not XML"],
  ["missing", "", "none named"],
])("%s refuses case %#", async (method, content, reason) => {
  expect(await soap(method, content)).toContain(reason);
});

test("faults are as each version has them", async () => {
  await expose(
    "function fail(own boolean) returns void language plpgsql as $$ begin if own then raise 'no <funds>'; end if; perform from secret; end $$",
  );
  await expose("function bell() returns text language sql return chr(7)");
  const fail = (own: boolean, namespace: string) =>
    send(wrap(calling("fail", `<own>${own}</own>`), { namespace }));
  const faulted = (status: number, pattern: RegExp) => ({ status, text: expect.stringMatching(pattern) });
  expect(await fail(true, V11)).toMatchObject(
    faulted(500, /<faultcode>soap:Client<.*<faultstring>no &lt;funds&gt;<.*<detail>.*<status>422</),
  );
  expect(await fail(true, V12)).toMatchObject(
    faulted(400, /<soap:Value>soap:Sender<.*<soap:Text xml:lang="en">no &lt;/),
  );
  const addressed =
    '<e:Header><Action xmlns="http://www.w3.org/2005/08/addressing">urn:a</Action></e:Header>';
  expect(
    await send(wrap(calling("fail", "<own>true</own>"), { namespace: V12, header: addressed })),
    "WCF reads no fault with status 400",
  ).toMatchObject(faulted(500, /soap:Sender/));
  expect(await send("--part\r\n", 'multipart/related; type="application/xop+xml"')).toMatchObject(
    faulted(500, /MTOM and attachments are not accepted/),
  );
  expect(await fail(false, V11)).toMatchObject(faulted(500, /^(?!.*secret).*soap:Server/));
  expect(await fail(false, V12)).toMatchObject(faulted(500, /soap:Receiver/));
  expect(await send(wrap("<a/>", { namespace: "urn:other" }))).toMatchObject(
    faulted(500, /soap:VersionMismatch/),
  );
  expect(await send(wrap('<echo_text xmlns="urn:other"/>'))).toMatchObject(
    faulted(500, /must be in the namespace/),
  );
  const header = (actor: string) => ({
    header: `<e:Header><s ${actor} e:mustUnderstand="1" xmlns="urn:s"/></e:Header>`,
  });
  expect(await send(wrap(calling("nothing"), header("")))).toMatchObject(faulted(500, /soap:MustUnderstand/));
  expect((await send(wrap(calling("nothing"), header('e:actor="urn:another"')))).status).toBe(200);
  expect(await soap("bell", "")).toContain("XML cannot carry");
  expect(await send("")).toMatchObject(faulted(500, /soap:Client/));
});

test("no entity is loaded or expanded", async () => {
  let asked = 0;
  const server = http.createServer((_, response) => response.end(String(++asked))).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const url = `http://127.0.0.1:${server.address().port}/`;
  for (const doctype of [
    `[<!ENTITY x SYSTEM "${url}">]`,
    `[<!ENTITY x SYSTEM "${import.meta.url}">]`,
    `SYSTEM "${url}" [<!ENTITY x "y">]`,
  ]) {
    const { text } = await send(
      `<!DOCTYPE Envelope ${doctype}>${wrap(calling("echo_text", "<value>&x;</value>"))}`,
    );
    expect(text).toContain("SOAP allows no DOCTYPE");
  }
  expect(asked).toBe(0);
});

test("WS-4: the WSDL is generated, custom or none", async () => {
  const wsdl = async () => (await site.fetch("/api?WSDL")).text;
  expect(await wsdl()).toContain(`location="${site.url}/api"`);
  const alter = (wsdl: string) => lab.rows("select soda.alter_web_endpoint('api', wsdl => $1)", wsdl);
  await alter('\uFEFF<?xml version="1.0" encoding="utf-16"?><definitions name="é"/>');
  await eventually(wsdl).toBe('<definitions name="é"/>');
  await expect(alter("<definitions>")).rejects.toThrow("well-formed");
  await alter("none");
  await eventually(wsdl).toContain("has no WSDL");
});
