import type { Command } from "commander";
import { SodaError } from "../errors.js";
import { CommandError } from "./failure.js";
import { fileName, readText } from "./text-file.js";

export interface CredentialOptions {
  credential?: string;
  credentialFile?: string;
}

/** Takes the credential bare, or as the JSON of `soda peer add --json`. The kernel checks the rest. */
export async function readCredential({
  credential,
  credentialFile,
}: CredentialOptions): Promise<string | undefined> {
  const text =
    credentialFile === undefined ? credential : await readText(credentialFile, "invalid_credential");
  if (text === undefined) return undefined;
  const found = text.trimStart().startsWith("{") ? fromJson(text) : text.trim();
  if (typeof found === "string" && /^soda\d+_[\w-]+$/.test(found)) return found;
  const source = credentialFile === undefined ? "--credential" : fileName(credentialFile);
  throw new SodaError("invalid_credential", `${source} holds neither one credential nor the JSON of one`, {
    hint: 'Give what "soda peer add" printed on the far side, unchanged and in UTF-8, not UTF-16.',
  });
}

function fromJson(text: string): unknown {
  try {
    return JSON.parse(text).credential;
  } catch {
    // The parser's message would quote the secret.
    return undefined;
  }
}

/** A credential is short enough to pass for a name, which every view and log would then show. */
export function refuseMisplacedCredential(command: Command): void {
  const { credential: _, ...options } = command.optsWithGlobals();
  if (/soda1_[\w-]{40}/.test(JSON.stringify([command.args, options]))) {
    throw new CommandError(
      "usage",
      "a credential was given in the place of something else",
      "It goes after --credential, or in a file.",
    );
  }
}
