import { XmlComment, XmlElement, type XmlNode, XmlSimpleNode } from "libxml2-wasm";
import { BodyFault } from "../../validation/fault.js";
import { readJson } from "../../validation/json-text.js";
import { invalid } from "../method.js";
import { XSI } from "../xml-text.js";
import type { Simple, Slot, Structure } from "./forms.js";

/** The child elements. Any text among them would be dropped, and so is refused. */
export function childrenOf(parent: XmlElement, path: string): XmlElement[] {
  const children: XmlElement[] = [];
  for (let node: XmlNode | null = parent.firstChild; node; node = (node as XmlElement).next) {
    if (node instanceof XmlElement) children.push(node);
    else if (!(node instanceof XmlSimpleNode)) throw invalid("SOAP allows no processing instructions.");
    else if (!(node instanceof XmlComment) && node.content.trim() !== "")
      throw invalid(`${path} must hold elements, not text`);
  }
  return children;
}

export function childNamed(parent: XmlElement, namespace: string, name: string): XmlElement | undefined {
  return childrenOf(parent, parent.name).find(
    (child) => child.name === name && child.namespaceUri === namespace,
  );
}

export function attribute(element: XmlElement, namespace: string, name: string): string | undefined {
  return element.attrs
    .find((candidate) => candidate.name === name && candidate.namespaceUri === namespace)
    ?.value.trim();
}

export function isTrue(text: string | undefined): boolean {
  return text === "true" || text === "1";
}

/** Returns JSON text, in which no number has been rounded. Fields may come in any order, and in any namespace. */
export function readStructure(element: XmlElement, { fields }: Structure, path: string): string {
  const seen = new Set<string>();
  const members: string[] = [];
  for (const child of childrenOf(element, path)) {
    const { name } = child;
    const field = fields.get(name);
    if (!field)
      throw invalid(
        `${path} has an unknown element <${name}>. Its elements are: ${[...fields.keys()].join(", ") || "none"}`,
      );
    if (seen.has(name)) throw invalid(`${path} has <${name}> twice`);
    seen.add(name);
    const json = read(child, field, `${path}.${field.name}`);
    // Some clients write nil for whatever they were not given.
    if (json !== "null" || field.nullable || field.required)
      members.push(`${JSON.stringify(field.name)}:${json}`);
  }
  return `{${members}}`;
}

function read(element: XmlElement, { form }: Slot, path: string): string {
  if (isTrue(attribute(element, XSI, "nil"))) return "null";
  if (form.kind === "structure") return readStructure(element, form, path);
  if (form.kind === "columns") throw invalid(`${path} cannot be sent`);
  if (form.kind === "list") {
    const items = childrenOf(element, path).map((child, i) => {
      if (child.name !== "item") throw invalid(`${path} must hold <item> elements, not <${child.name}>`);
      return read(child, form.item, `${path}[${i}]`);
    });
    return `[${items}]`;
  }
  for (let node = element.firstChild; node; node = node.next)
    if (!(node instanceof XmlSimpleNode)) throw invalid(`${path} must hold text. Escape any markup in it`);
  return readSimple(element.content, form, path);
}

const NUMBER = /^(?:\+|(-))?(?=\.?\d)0*(\d*)(?:\.(\d*))?([eE][+-]?\d+)?$/;
/** In lower case, as Python writes them. */
const NOT_FINITE = new Map(
  Object.entries({ inf: "Infinity", "+inf": "Infinity", "-inf": "-Infinity", nan: "NaN" }),
);

/** .NET adds its machine's offset to every time of day, and Java its calendar's to a date. */
const OFFSET = /(?:Z|[+-]\d\d:\d\d)$/;

function readSimple(text: string, { kind, xsd, isLocal }: Simple, path: string): string {
  if (kind === "json") return checkedJson(text, path);
  if (xsd === "string") return JSON.stringify(text);
  const token = xsd === "base64Binary" ? text.replace(/\s/g, "") : text.trim();
  if (kind === "string") return JSON.stringify(isLocal ? token.replace(OFFSET, "") : token);
  if (kind === "boolean") {
    if (/^(true|false|1|0)$/.test(token)) return String(isTrue(token));
    throw invalid(`${path} must be true or false`);
  }
  const [whole, sign = "", digits, fraction, exponent = ""] =
    (token.length < 1000 && NUMBER.exec(token)) || [];
  if (whole !== undefined) return `${sign}${digits || "0"}${fraction ? `.${fraction}` : ""}${exponent}`;
  const special = NOT_FINITE.get(token.toLowerCase());
  if (special) return `"${special}"`;
  throw invalid(`${path} must be a number`);
}

/** It is spliced into the arguments, so it must be one whole value. */
function checkedJson(text: string, path: string): string {
  try {
    readJson(text);
    return text;
  } catch (error) {
    throw error instanceof BodyFault ? invalid(error.message.replace("body", path)) : error;
  }
}
