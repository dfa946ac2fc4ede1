import { BodyFault } from "./fault.js";

const utf8 = new TextDecoder("utf-8", { fatal: true });

/** An XML declaration of anything but UTF-8: all that comes before the encoding's name, and that name. */
export const DECLARED_ENCODING = /^(<\?xml\s[^>]*?\sencoding\s*=\s*["'])(?!utf-8["'])([\w.-]+)/i;

/** The text of a body or a schema, less any byte order mark. */
export function textOf(source: string | Uint8Array): string {
  if (typeof source === "string") return source.startsWith("\uFEFF") ? source.slice(1) : source;
  try {
    return utf8.decode(source);
  } catch {
    throw new BodyFault("body is not UTF-8", "Send JSON and XML as UTF-8.");
  }
}
