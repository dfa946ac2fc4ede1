import { createCipheriv, createDecipheriv, hkdfSync, randomBytes, randomUUID } from "node:crypto";
import { send } from "./wire.js";

/** A peer written from docs/wire-format.md alone, which will say anything. */
export function speaker(address: string, credential: string, holder = randomUUID()) {
  const bytes = Buffer.from(credential.slice("soda1_".length), "base64url");
  const [peer, generation, secret] = [bytes.subarray(16, 32), bytes.subarray(32, 36), bytes.subarray(36, 68)];
  const derive = (salt, info: string, length: number) =>
    Buffer.from(hkdfSync("sha256", secret, salt, info, length));
  const keys = (header: Buffer) => {
    const material = derive(header.subarray(38), "soda envelope", 44);
    return [material.subarray(0, 32), material.subarray(32)] as const;
  };
  const peerId = peer.toString("hex").replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  const authorization = `Bearer ${peerId}.${generation.readInt32BE()}.${derive("", "soda bearer", 32).toString("hex")}`;
  const marks = new Map<string, { number: number; token: string }>();

  function seal(manifest: unknown, bodies = Buffer.alloc(0), direction = 1): Buffer {
    const json = Buffer.from(typeof manifest === "string" ? manifest : JSON.stringify(manifest));
    const length = Buffer.alloc(4);
    length.writeUInt32BE(json.length);
    const header = Buffer.concat([
      Buffer.of(1, direction),
      peer,
      Buffer.from(holder.replaceAll("-", ""), "hex"),
      generation,
      randomBytes(32),
    ]);
    const cipher = createCipheriv("aes-256-gcm", ...keys(header)).setAAD(header);
    return Buffer.concat([
      header,
      cipher.update(Buffer.concat([length, json, bodies])),
      cipher.final(),
      cipher.getAuthTag(),
    ]);
  }

  function open(envelope: Buffer) {
    const header = envelope.subarray(0, 70);
    const decipher = createDecipheriv("aes-256-gcm", ...keys(header))
      .setAAD(header)
      .setAuthTag(envelope.subarray(-16));
    const frame = Buffer.concat([decipher.update(envelope.subarray(70, -16)), decipher.final()]);
    return JSON.parse(frame.toString("utf8", 4, 4 + frame.readUInt32BE()));
  }

  /** The next parcel of a lane, holding one message. */
  function parcel(lane: string, type: string, body: string, details: object | null = null) {
    const last = marks.get(lane);
    const size = Buffer.byteLength(body);
    const head = {
      lane,
      number: (last?.number ?? 0) + 1,
      token: randomUUID(),
      previous: last?.token ?? null,
      packedAt: new Date(),
      topId: null,
      uploads: [],
      size,
    };
    return {
      state: STATE,
      parcels: [{ ...head, messages: { types: [type], keys: [null], sizes: [size], details: [details] } }],
    };
  }

  const post = (body: Buffer, path = "/soda/v1/exchange") => send(address, { path, authorization, body });
  return {
    authorization,
    seal,
    parcel,
    post,
    /** Sends one message, and returns the code that it was rejected with, if any. */
    async say(
      lane: string,
      type: string,
      body: string,
      details: object | null = null,
    ): Promise<number | undefined> {
      const { state } = open((await post(seal(parcel(lane, type, body, details), Buffer.from(body)))).body);
      const mark = state.received.find((received) => received.lane === lane);
      marks.set(lane, mark);
      return mark.rejected.find((rejection) => rejection.parcel === mark.number)?.code;
    },
  };
}

export const STATE = { asks: null, answers: null, sent: [], received: [] };
