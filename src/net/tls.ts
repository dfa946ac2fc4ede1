import { createSecureContext, type SecureContext } from "node:tls";
import { describeError, SodaError } from "../errors.js";

/** PEM text, not paths. */
export interface TlsOptions {
  /** This process's certificate and key: for listening, and for peers that ask for one. */
  cert?: string | Buffer | undefined;
  key?: string | Buffer | undefined;
  /** The only authority to trust. A listener then demands a certificate from it of every caller. */
  ca?: string | Buffer | undefined;
}

/** Also checks the options, since Node passes over an authority that it cannot read. */
export function secureContext({ cert, key, ca }: TlsOptions): SecureContext {
  try {
    if ((cert === undefined) !== (key === undefined))
      throw new Error("a certificate and its key go together");
    if ([cert, key, ca].some((pem) => pem?.length === 0)) throw new Error("one of them is empty");
    if (ca !== undefined) createSecureContext({ cert: ca });
    return createSecureContext({ cert, key, ca });
  } catch (cause) {
    throw new SodaError("invalid_certificate", `the TLS settings cannot be used: ${describeError(cause)}`, {
      hint: 'Give PEM text in UTF-8, as "soda certificate" makes it, and a key with no passphrase.',
      cause,
    });
  }
}
