import { createPrivateKey, X509Certificate } from "node:crypto";
import { describeError, SodaError } from "../errors.js";
import type { TlsOptions } from "../net/tls.js";
import { CommandError } from "./failure.js";
import { fileName, readText } from "./text-file.js";

export interface TlsFiles {
  cert?: string;
  key?: string;
  ca?: string;
}

export async function readTls({ cert, key, ca }: TlsFiles): Promise<TlsOptions> {
  if ((cert === undefined) !== (key === undefined))
    throw new CommandError("usage", "--cert and --key go together", '"soda certificate" makes both.');
  return {
    ...(cert !== undefined && key !== undefined && (await readPair(cert, key))),
    ca: ca === undefined ? undefined : (await readCertificate(ca)).text,
  };
}

export async function readPair(certPath: string, keyPath: string): Promise<{ cert: string; key: string }> {
  const cert = await readCertificate(certPath);
  const key = await readPem(keyPath, "private key without a passphrase", (text) => createPrivateKey(text));
  if (cert.parsed.checkPrivateKey(key.parsed)) return { cert: cert.text, key: key.text };
  throw new SodaError("invalid_certificate", `${fileName(keyPath)} is not the key of ${fileName(certPath)}`, {
    hint: "Give the two files that were made together.",
  });
}

function readCertificate(path: string) {
  return readPem(path, "certificate", (text) => new X509Certificate(text));
}

/** Parses each file by itself, because OpenSSL's errors do not say which one is at fault. */
async function readPem<T>(
  path: string,
  what: string,
  parse: (text: string) => T,
): Promise<{ text: string; parsed: T }> {
  const text = await readText(path, "invalid_certificate");
  try {
    return { text, parsed: parse(text) };
  } catch (cause) {
    throw new SodaError(
      "invalid_certificate",
      `${fileName(path)} holds no PEM ${what} (${describeError(cause)})`,
      {
        hint: 'PEM starts with a "-----BEGIN" line. Save it in UTF-8, not UTF-16, with LF or CRLF line ends and no indentation.',
      },
    );
  }
}
