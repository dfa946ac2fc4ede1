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
  const source = credentialFile === undefined ? "--credential" : fileName(credentialFile);
  const found = text.trimStart().startsWith("{") ? fromJson(text, source) : text.trim();
  if (typeof found === "string" && /^soda\d+_[\w-]+$/.test(found)) return found;
  throw refusal(`${source} must hold one credential, or the JSON of one, and nothing else`);
}

function fromJson(text: string, source: string): unknown {
  try {
    return JSON.parse(text).credential;
  } catch {
    // The parser's message would quote the secret.
    throw refusal(`${source} is not valid JSON`);
  }
}

function refusal(problem: string): SodaError {
  return new SodaError("invalid_credential", problem, {
    hint: 'Give what "soda peer add" printed on the far side, unchanged and in UTF-8, not UTF-16.',
  });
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
