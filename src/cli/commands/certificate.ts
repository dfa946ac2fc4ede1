import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { isIP } from "node:net";
import { join } from "node:path";
import { domainToASCII } from "node:url";
import { describeError, SodaError } from "../../errors.js";
import type { Pair } from "../../net/certificates.js";
import { CommandError } from "../failure.js";
import { printOutcome } from "../output.js";
import { readPair } from "../pem-files.js";

interface Options {
  host?: string[];
  dir: string;
  days: number;
  json?: boolean;
}

export async function certificate(name: string, options: Options): Promise<void> {
  const { dir, days } = options;
  if (!/^[\p{L}\p{N}_][\p{L}\p{N}_.@ -]{0,63}$/u.test(name) || name.toLowerCase() === "ca") {
    const hint = 'Use up to 64 letters, digits, dots, dashes and underscores. "ca" is the authority\'s.';
    throw new CommandError("usage", `"${name}" cannot name a certificate and its files`, hint);
  }
  const hosts = (options.host ?? ["localhost", "127.0.0.1"]).map(hostName);
  const [own, ca] = [pathsOf(dir, name), pathsOf(dir, "ca")];
  const taken = Object.values(own).find(existsSync);
  if (taken) {
    throw new SodaError("already_exists", `"${taken}" already exists`, {
      hint: "To renew a certificate, remove its two files first.",
    });
  }

  const { createAuthority, issue } = await import("../../net/certificates.js");
  const newAuthority = !Object.values(ca).some(existsSync);
  const authority = newAuthority ? await createAuthority(days) : await readPair(ca.cert, ca.key);
  const { expiresAt, ...pair } = await issue(authority, { name, hosts, days });
  if (newAuthority) await save(dir, ca, authority);
  await save(dir, own, pair);
  printOutcome(
    options,
    { ...own, ca: ca.cert, newAuthority, hosts, expiresAt },
    ...(newAuthority
      ? [`Made an authority: ${ca.cert}, for --ca. Keep ${ca.key} secret: it only signs certificates.`]
      : []),
    `Made ${own.cert} and ${own.key}, for --cert and --key.`,
    `Valid for ${hosts.join(", ")} until ${expiresAt.toISOString()}.`,
  );
}

function hostName(host: string): string {
  if (isIP(host) && !host.includes("%")) return host;
  // The conversion alone would drop a path or a port.
  const ascii = /[/:?#\\]/.test(host) ? "" : domainToASCII(host);
  if (/^(\*\.)?[\w-]+(\.[\w-]+)*$/.test(ascii) && !isIP(ascii)) return ascii;
  const hint = "Give each with its own --host, and with no scheme, port or brackets.";
  throw new CommandError("usage", `"${host}" is neither a DNS name nor an IP address`, hint);
}

function pathsOf(dir: string, name: string): Pair {
  return { cert: join(dir, `${name}.crt`), key: join(dir, `${name}.key`) };
}

async function save(dir: string, paths: Pair, { cert, key }: Pair): Promise<void> {
  try {
    await mkdir(dir, { recursive: true });
    await writeFile(paths.key, key, { flag: "wx", mode: 0o600 });
    await writeFile(paths.cert, cert, { flag: "wx" });
  } catch (cause) {
    throw new SodaError("invalid_argument", `cannot write to "${dir}": ${describeError(cause)}`, {
      hint: "Name a directory that you may write to with --dir.",
    });
  }
}
