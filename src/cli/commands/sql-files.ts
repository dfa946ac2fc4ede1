import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { describeError, SodaError } from "../../errors.js";
import { decodeScript } from "../../tsql/decode.js";
import { MAX_SCRIPT_LENGTH } from "../../tsql/syntax/batches.js";
import { fileName } from "../text-file.js";

export interface Script {
  readonly file: string;
  readonly text: string;
}

/** The scripts that the paths name. A folder stands for the .sql files under it, in order of name. */
export async function readScripts(paths: readonly string[]): Promise<Script[]> {
  const scripts: Script[] = [];
  for (const path of paths) {
    try {
      for (const file of await filesAt(path)) scripts.push({ file, text: decodeScript(await bytesOf(file)) });
    } catch (cause) {
      throw new SodaError("invalid_argument", `cannot read ${fileName(path)}: ${describeError(cause)}`, {
        hint: "Check the path, and the file's permissions. To run T-SQL itself, pipe it to: soda sql -",
      });
    }
  }
  return scripts;
}

async function filesAt(path: string): Promise<string[]> {
  if (path === "-" || !(await stat(path)).isDirectory()) return [path];
  const entries = await readdir(path, { recursive: true, withFileTypes: true });
  const files = entries.filter((entry) => !entry.isDirectory() && /\.sql$/i.test(entry.name));
  if (files.length === 0) throw new Error("it holds no .sql files");
  return files
    .map((entry) => join(entry.parentPath, entry.name))
    .sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
}

async function bytesOf(file: string): Promise<Buffer> {
  if (file === "-") return buffer(process.stdin);
  if ((await stat(file)).size > MAX_SCRIPT_LENGTH)
    throw new Error(`${fileName(file)} is over the limit of 64 MiB`);
  return readFile(file);
}
