import {
  XmlBufferInputProvider,
  type XmlDocument,
  XmlElement,
  XmlLibError,
  XsdValidator,
  xmlRegisterInputProvider,
} from "libxml2-wasm";
import { SodaError } from "../errors.js";
import { checkXml, firstError, parseXml } from "./xml.js";

const XS = "http://www.w3.org/2001/XMLSchema";

// libxml2 joins schema documents only by location, so each is given one here while it is compiled.
const served = new XmlBufferInputProvider({});
xmlRegisterInputProvider(served);

// The garbage collector does not free wasm memory.
const onceUnused = new FinalizationRegistry((owned: { dispose(): void }) => owned.dispose());

/** Compiles a schema collection into a check that gives the reason a body is invalid, or undefined. */
export function compileXsd(collection: readonly string[]): (body: string) => string | undefined {
  if (collection.length === 0) throw broken("it has no documents");
  const { entry, files } = link(collection);
  const document = parseXml(entry);
  try {
    for (const [location, text] of files) served.addBuffer(location, Buffer.from(text));
    const validator = XsdValidator.fromDoc(document);
    const check = (body: string) => checkXml(body, validator);
    // A compiled schema points into its document, so the two live and die together.
    onceUnused.register(check, validator);
    onceUnused.register(check, document);
    return check;
  } catch (cause) {
    document.dispose();
    throw cause instanceof XmlLibError ? broken(firstError(cause).message, cause) : cause;
  } finally {
    for (const location of files.keys()) served.removeBuffer(location);
  }
}

/**
 * libxml2 imports one document for each namespace. So each namespace gets a schema that includes all
 * of its documents, and the entry schema imports those.
 */
function link(collection: readonly string[]): { entry: string; files: Map<string, string> } {
  const documents: XmlDocument[] = [];
  try {
    for (const [i, text] of collection.entries()) documents.push(parseDocument(text, i + 1));
    const roots = documents.map(({ root }, i) => checkRoot(root, i + 1));
    const namespaces = new Set(roots.map(targetOf));
    const files = new Map<string, string>();
    const includes = new Map<string, string>();
    for (const [i, root] of roots.entries()) {
      const location = `soda:document-${i + 1}`;
      redirect(root, namespaces);
      files.set(location, root.toString({ format: false }));
      includes.set(
        targetOf(root),
        `${includes.get(targetOf(root)) ?? ""}<include schemaLocation="${location}"/>`,
      );
    }
    let imports = "";
    for (const [namespace, content] of includes) {
      files.set(locationOf(namespace), schemaText(namespace, content));
      imports += `<import ${attribute("namespace", namespace)} schemaLocation="${locationOf(namespace)}"/>`;
    }
    return { entry: schemaText("soda:collection", imports), files };
  } finally {
    for (const document of documents) document.dispose();
  }
}

function parseDocument(text: string, number: number): XmlDocument {
  try {
    return parseXml(text);
  } catch (cause) {
    if (!(cause instanceof XmlLibError)) throw cause;
    const { line, message } = firstError(cause);
    throw broken(`document ${number}, line ${line}: ${message}`, cause);
  }
}

function checkRoot(root: XmlElement, number: number): XmlElement {
  if (root.name !== "schema" || root.namespaceUri !== XS)
    throw broken(`document ${number} is not an xs:schema`);
  if (children(root, "redefine").length > 0) throw broken(`document ${number} uses xs:redefine`);
  return root;
}

/** Leaves no location that points outside the collection. */
function redirect(root: XmlElement, namespaces: Set<string>): void {
  for (const include of children(root, "include")) include.remove();
  for (const element of children(root, "import")) {
    const namespace = element.attr("namespace")?.value ?? "";
    if (namespaces.has(namespace)) element.setAttr("schemaLocation", locationOf(namespace));
    else element.attr("schemaLocation")?.remove();
  }
}

function children(root: XmlElement, name: string): XmlElement[] {
  return root.find(`xs:${name}`, { xs: XS }).filter((node) => node instanceof XmlElement);
}

function targetOf(root: XmlElement): string {
  return root.attr("targetNamespace")?.value ?? "";
}

function locationOf(namespace: string): string {
  return `soda:namespace-${Buffer.from(namespace).toString("hex")}`;
}

function schemaText(namespace: string, content: string): string {
  return `<schema xmlns="${XS}" ${attribute("targetNamespace", namespace)}>${content}</schema>`;
}

/** "No namespace" is said by leaving the attribute out. */
function attribute(name: string, namespace: string): string {
  return namespace === "" ? "" : `${name}="${namespace.replace(/[&<"]/g, (c) => `&#${c.charCodeAt(0)};`)}"`;
}

function broken(reason: string, cause?: unknown): SodaError {
  return new SodaError("invalid_definition", `the XML schema collection is invalid: ${reason}`, {
    hint: "List every XSD 1.0 document that is needed. They find each other by namespace; nothing is fetched.",
    cause,
  });
}
