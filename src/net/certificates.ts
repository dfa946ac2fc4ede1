import "reflect-metadata";
import { createPrivateKey, KeyObject, randomBytes, webcrypto } from "node:crypto";
import { isIP } from "node:net";
import * as x509 from "@peculiar/x509";
import { SodaError } from "../errors.js";

/** A certificate and its key. */
export interface Pair {
  readonly cert: string;
  readonly key: string;
}

const DAY_MS = 86_400_000;
const AUTHORITY_DAYS = 7_300;
const P256 = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };

export async function createAuthority(leastDays: number): Promise<Pair> {
  const keys = await newKeys();
  const cert = await x509.X509CertificateGenerator.createSelfSigned({
    // Two authorities of one name would be mistaken for each other.
    name: [{ CN: [`Soda authority ${randomBytes(4).toString("hex")}`] }],
    keys,
    signingAlgorithm: P256,
    ...validity(Math.max(leastDays, AUTHORITY_DAYS)),
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.cRLSign, true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  });
  return toPem(cert, keys.privateKey);
}

/** A certificate for both ends of a connection. It does not outlast its authority. */
export async function issue(
  authority: Pair,
  { name, hosts, days }: { name: string; hosts: string[]; days: number },
): Promise<Pair & { expiresAt: Date }> {
  const issuer = new x509.X509Certificate(authority.cert);
  if (!issuer.getExtension(x509.BasicConstraintsExtension)?.ca)
    throw unusable("its certificate is not an authority's");
  if (issuer.notAfter < new Date()) throw unusable(`it expired at ${issuer.notAfter.toISOString()}`);
  const issuerKeyId = issuer.getExtension(x509.SubjectKeyIdentifierExtension)?.keyId;
  const { notBefore, notAfter } = validity(days);
  const keys = await newKeys();
  const cert = await x509.X509CertificateGenerator.create({
    subject: [{ CN: [name] }],
    issuer: issuer.subjectName,
    publicKey: keys.publicKey,
    ...(await signer(authority.key, issuer)),
    notBefore,
    notAfter: new Date(Math.min(notAfter.getTime(), issuer.notAfter.getTime())),
    extensions: [
      new x509.BasicConstraintsExtension(false, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension([
        x509.ExtendedKeyUsage.serverAuth,
        x509.ExtendedKeyUsage.clientAuth,
      ]),
      new x509.SubjectAlternativeNameExtension(
        hosts.map((value) => ({ type: isIP(value) ? "ip" : "dns", value })),
      ),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
      ...(issuerKeyId ? [new x509.AuthorityKeyIdentifierExtension(issuerKeyId)] : []),
    ],
  });
  return { ...toPem(cert, keys.privateKey), expiresAt: cert.notAfter };
}

/** The authority may have been made elsewhere, with another kind of key. */
async function signer(key: string, issuer: x509.X509Certificate) {
  const signingAlgorithm = { ...issuer.publicKey.algorithm, hash: "SHA-256" };
  const der = createPrivateKey(key).export({ type: "pkcs8", format: "der" });
  const signingKey = await webcrypto.subtle
    .importKey("pkcs8", der, signingAlgorithm, false, ["sign"])
    .catch(() => {
      throw unusable("its kind of key is not supported");
    });
  return { signingAlgorithm, signingKey };
}

function newKeys(): Promise<webcrypto.CryptoKeyPair> {
  return webcrypto.subtle.generateKey(P256, true, ["sign", "verify"]);
}

/** From a day ago, for a peer whose clock is behind. */
function validity(days: number): { notBefore: Date; notAfter: Date } {
  return { notBefore: new Date(Date.now() - DAY_MS), notAfter: new Date(Date.now() + days * DAY_MS) };
}

function toPem(cert: x509.X509Certificate, key: webcrypto.CryptoKey): Pair {
  return {
    cert: `${cert.toString("pem")}\n`,
    key: KeyObject.from(key).export({ type: "pkcs8", format: "pem" }).toString(),
  };
}

function unusable(why: string): SodaError {
  return new SodaError("invalid_certificate", `the authority cannot sign: ${why}`, {
    hint: "In a directory with no ca.crt and ca.key, a new authority is made.",
  });
}
