import { ProtocolViolation } from "./inbox.js";
import {
  CANCEL_REQUEST,
  FROM_SERVER,
  GSS_REQUEST,
  int32,
  message,
  PROTOCOL_3_0,
  SSL_REQUEST,
} from "./protocol.js";

const DECLINE_ENCRYPTION = Buffer.from("N");

/** Answers one packet of a connection's opening exchange. The session takes no part, so this never waits. */
export function answerPacket(packet: Buffer, greeting: Buffer): { reply: Buffer[]; started: boolean } {
  const request = packet.readInt32BE(4);
  if (request === SSL_REQUEST || request === GSS_REQUEST)
    return { reply: [DECLINE_ENCRYPTION], started: false };
  if (request === CANCEL_REQUEST) throw new ProtocolViolation("the embedded engine cannot cancel a query");
  const [major, minor] = [request >>> 16, request & 0xffff];
  if (major !== 3) throw new ProtocolViolation(`unsupported frontend protocol ${major}.${minor}`);

  const namesAndValues = packet.toString("utf8", 8).split("\0");
  const extensions = namesAndValues.filter((text, index) => index % 2 === 0 && text.startsWith("_pq_."));
  if (minor === 0 && extensions.length === 0) return { reply: [greeting], started: true };
  const offer = message(
    FROM_SERVER.negotiateVersion,
    int32(PROTOCOL_3_0),
    int32(extensions.length),
    ...extensions,
  );
  return { reply: [offer, greeting], started: true };
}
