import { MIMEType } from "node:util";
// Node 20's own decoder reads windows-1252 as Latin-1.
import { getBOMEncoding, TextDecoder } from "@exodus/bytes/encoding.js";
import { LRUCache } from "lru-cache";
import { DECLARED_ENCODING } from "../validation/text.js";
import { invalid } from "./method.js";

const UTF8 = new TextDecoder("utf-8", { fatal: true });
/** By Content-Type. Clients send the same few, and parsing one is a fiftieth of a quick call. */
const CHARSETS = new LRUCache<string, { charset: string | undefined }>({
  max: 200,
  memoMethod: (header) => ({ charset: new MIMEType(header).params.get("charset")?.toLowerCase() }),
});

/** What a byte order mark or the content type says, if either does. */
export function encodingOf(body: Buffer, contentType: string | undefined): string | undefined {
  try {
    return (
      getBOMEncoding(body) ?? (contentType?.includes(";") ? CHARSETS.memo(contentType).charset : undefined)
    );
  } catch {
    throw invalid("The Content-Type header is malformed.");
  }
}

/** With no encoding it is UTF-8, or failing that what its XML declaration says, which tools often leave wrong. */
export function decodeText(body: Buffer, given: string | undefined): string {
  const encoding = given ?? "utf-8";
  try {
    return (encoding === "utf-8" ? UTF8 : new TextDecoder(encoding, { fatal: true })).decode(body);
  } catch {
    const declared = given ? undefined : DECLARED_ENCODING.exec(body.toString("latin1", 0, 200))?.[2];
    // A declaration that can be read byte by byte is not in UTF-16, whatever it says.
    if (declared && !/^utf/i.test(declared)) return decodeText(body, declared);
    throw invalid(`The body is not text in ${encoding}. Send UTF-8, or name its charset in Content-Type.`);
  }
}
