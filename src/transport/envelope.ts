import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from "node:crypto";
import { Malformed, VERSION } from "./wire.js";

/** All that is readable on the way. It is authenticated with the rest. */
export interface Label {
  /** From the side that holds the credential, or else from the side that gave it. */
  readonly fromHolder: boolean;
  readonly peerId: string;
  /** The holder's broker instance. */
  readonly holder: string;
  readonly generation: number;
}

const LABEL_BYTES = 38;
const HEADER_BYTES = LABEL_BYTES + 32;
const TAG_BYTES = 16;

/** Each envelope has a key of its own, so no count of envelopes wears a credential out. */
export function seal(label: Label, secret: Buffer, contents: Buffer): Buffer {
  const header = randomBytes(HEADER_BYTES);
  header.set([VERSION, Number(label.fromHolder)]);
  header.write(`${label.peerId}${label.holder}`.replaceAll("-", ""), 2, "hex");
  header.writeInt32BE(label.generation, 34);
  const cipher = createCipheriv("aes-256-gcm", ...keyFor(header, secret)).setAAD(header);
  return Buffer.concat([header, cipher.update(contents), cipher.final(), cipher.getAuthTag()]);
}

export function readLabel(envelope: Buffer): Label {
  if (envelope.length < HEADER_BYTES + TAG_BYTES || envelope[0] !== VERSION)
    throw new Malformed(`That is not an envelope of version ${VERSION}.`);
  const uuid = (start: number) =>
    envelope.toString("hex", start, start + 16).replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  return {
    fromHolder: envelope[1] === 1,
    peerId: uuid(2),
    holder: uuid(18),
    generation: envelope.readInt32BE(34),
  };
}

export function unseal(envelope: Buffer, secret: Buffer): Buffer {
  const header = envelope.subarray(0, HEADER_BYTES);
  const decipher = createDecipheriv("aes-256-gcm", ...keyFor(header, secret), { authTagLength: TAG_BYTES });
  decipher.setAAD(header).setAuthTag(envelope.subarray(-TAG_BYTES));
  const contents = decipher.update(envelope.subarray(HEADER_BYTES, -TAG_BYTES));
  try {
    decipher.final();
  } catch {
    throw new Malformed("The envelope has been altered, or was sealed with another credential.");
  }
  return contents;
}

/** Gets a request read. It cannot open or seal an envelope, so whoever ends the TLS connection gains little. */
export function bearerToken(peerId: string, generation: number, secret: Buffer): string {
  return `${peerId}.${generation}.${Buffer.from(hkdfSync("sha256", secret, "", "soda bearer", 32)).toString("hex")}`;
}

function keyFor(header: Buffer, secret: Buffer): [key: Buffer, iv: Buffer] {
  const material = Buffer.from(hkdfSync("sha256", secret, header.subarray(LABEL_BYTES), "soda envelope", 44));
  return [material.subarray(0, 32), material.subarray(32)];
}
