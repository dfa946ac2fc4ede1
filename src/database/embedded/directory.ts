import { access, chmod, constants, mkdir, readdir, realpath, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { SodaError } from "../../errors.js";

export const MARKER = "SODA_DATA";

/** Makes `path` a data directory, or checks that it is one. Returns its real path. */
export async function prepareDirectory(path: string): Promise<string> {
  const refusal = (reason: string, hint: string, cause?: unknown) =>
    new SodaError("data_directory", `cannot use "${resolve(path)}" as a data directory: ${reason}`, {
      hint,
      cause,
    });

  if (process.platform === "win32") {
    throw refusal("Windows is not supported", "Use WSL, a PostgreSQL server, or memory:// for tests.");
  }
  try {
    await mkdir(path, { recursive: true, mode: 0o700 });
    await access(path, constants.R_OK | constants.W_OK | constants.X_OK);
    // A freshly formatted volume is empty but for lost+found.
    const names = (await readdir(path)).filter((name) => name !== "lost+found");
    if (names.length > 0 && !names.includes(MARKER)) {
      throw refusal("it holds files that are not Soda's", "Choose a new or empty directory.");
    }
    await chmod(path, 0o700);
    // The marker comes first, so that no crash or concurrent start shows files without it.
    if (!names.includes(MARKER)) await writeFile(join(path, MARKER), "");
    if (!names.includes(".gitignore")) await writeFile(join(path, ".gitignore"), "*\n");
    return await realpath(path);
  } catch (error) {
    if (error instanceof SodaError) throw error;
    const { code, message } = error as NodeJS.ErrnoException;
    const reason = code === "EEXIST" ? "it is not a directory" : message;
    throw refusal(reason, "Choose a directory that this user can create or already owns.", error);
  }
}
