import { readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { describeError, type ErrorCode, SodaError } from "../errors.js";

/** A UTF-8 file, or standard input for "-". No error quotes the content, which may be secret. */
export async function readText(path: string, code: ErrorCode): Promise<string> {
  const bytes = await (path === "-" ? buffer(process.stdin) : readFile(path)).catch((cause) => {
    throw new SodaError(code, `cannot read ${fileName(path)}: ${describeError(cause)}`, {
      hint: "Check the path, and the file's permissions.",
    });
  });
  if (bytes.length === 0)
    throw new SodaError(code, `${fileName(path)} is empty`, { hint: "Check that what wrote it succeeded." });
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new SodaError(code, `${fileName(path)} is not UTF-8 text`, {
      hint: 'Save it as UTF-8. The ">" of Windows PowerShell and the "Unicode" of Notepad write UTF-16.',
    });
  }
}

export function fileName(path: string): string {
  return path === "-" ? "standard input" : `"${path}"`;
}
