import { createSecureContext, type SecureContext, type TLSSocket } from "node:tls";
import { describeError, SodaError } from "../errors.js";

/** PEM text, not paths. */
export interface TlsOptions {
  /** This process's certificate and key: for listening, and for peers that ask for one. */
  cert?: string | Buffer | undefined;
  key?: string | Buffer | undefined;
  /** The only authority to trust. A listener then demands a certificate from it of every caller. */
  ca?: string | Buffer | undefined;
}

const UNTRUSTED = /SELF_SIGNED_CERT|^UNABLE_TO_(VERIFY_LEAF|GET_ISSUER)/;

/** Says what to do about the failure of a new TLS connection, where OpenSSL's words do not. */
export function withAdvice(cause: NodeJS.ErrnoException): Error {
  const { code = "", message } = cause;
  if (UNTRUSTED.test(code))
    return new Error(`${message}. Give this host its authority with --ca.`, { cause });
  if (message.includes("alert certificate required"))
    return new Error("certificate required. Give this host one with --cert and --key.", { cause });
  // OpenSSL's words for an answer that is not TLS.
  if (message.includes("wrong version number"))
    return new Error(
      "it does not speak TLS. Give its listener --cert and --key, or on loopback use http://.",
      {
        cause,
      },
    );
  // Node's listener checks a caller's certificate after the handshake, and sends no alert.
  if (message === "socket hang up")
    return new Error(`${message}. A listener with --ca does that unless --cert is from its authority.`, {
      cause,
    });
  return cause;
}

/** What a listener had against a caller's certificate. Undefined if the handshake failed for another reason. */
export function whyRefused({ code }: NodeJS.ErrnoException, socket: TLSSocket): string | undefined {
  if (code === "ERR_SSL_PEER_DID_NOT_RETURN_A_CERTIFICATE")
    return "it showed no certificate. With --ca, every caller needs one.";
  if (!socket.authorizationError) return undefined;
  // OpenSSL's code, though it is typed as an Error. A wrong signature is from another authority of the same name.
  const fault = String(socket.authorizationError);
  return UNTRUSTED.test(fault) || fault === "CERT_SIGNATURE_FAILURE"
    ? `its certificate is not from the authority in --ca (${fault}).`
    : `its certificate is not valid (${fault}).`;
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
