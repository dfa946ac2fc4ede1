// The few parts of PostgreSQL's wire protocol (version 3.0) that the engine reads or writes itself.

const code = (letter: string): number => letter.charCodeAt(0);

export const FROM_CLIENT = {
  bind: code("B"),
  close: code("C"),
  copyData: code("d"),
  copyDone: code("c"),
  copyFail: code("f"),
  describe: code("D"),
  execute: code("E"),
  flush: code("H"),
  functionCall: code("F"),
  parse: code("P"),
  query: code("Q"),
  sync: code("S"),
  terminate: code("X"),
} as const;

export const FROM_SERVER = {
  commandComplete: code("C"),
  dataRow: code("D"),
  error: code("E"),
  negotiateVersion: code("v"),
  notification: code("A"),
  parameterStatus: code("S"),
  readyForQuery: code("Z"),
} as const;

/** A type byte, then a length that counts itself and the body. */
export const HEADER_BYTES = 5;
/** ReadyForQuery's status outside a transaction block. */
export const IDLE = code("I");

export const PROTOCOL_3_0 = 3 << 16;
export const CANCEL_REQUEST = 80877102;
export const SSL_REQUEST = 80877103;
export const GSS_REQUEST = 80877104;

export function int32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeInt32BE(value);
  return bytes;
}

/** A packet of the opening exchange, which has no type byte. Strings are sent zero-terminated. */
export function packet(...fields: (Buffer | string)[]): Buffer {
  const body = Buffer.concat(fields.map((f) => (typeof f === "string" ? Buffer.from(`${f}\0`) : f)));
  return Buffer.concat([int32(body.length + 4), body]);
}

export function message(type: number, ...fields: (Buffer | string)[]): Buffer {
  return Buffer.concat([Buffer.of(type), packet(...fields)]);
}

export function fatalError(sqlstate: string, text: string): Buffer {
  return message(FROM_SERVER.error, "SFATAL", "VFATAL", `C${sqlstate}`, `M${text}`, "");
}

/** Visits each of a run of whole messages by position, so that passing over one allocates nothing. */
export function eachMessage(bytes: Buffer, visit: (type: number, start: number, end: number) => void): void {
  for (let start = 0; start + HEADER_BYTES <= bytes.length; ) {
    const end = start + 1 + bytes.readInt32BE(start + 1);
    visit(bytes.readUInt8(start), start, end);
    start = end;
  }
}

export function readError(error: Buffer): { severity: string; text: string } {
  const fields = error.toString("utf8", HEADER_BYTES).split("\0");
  const field = (letter: string) => fields.find((f) => f.startsWith(letter))?.slice(1) ?? "";
  return { severity: field("V"), text: field("M") };
}

/** The columns of a DataRow as text. Null reads as the empty string. */
export function readRow(row: Buffer): string[] {
  const columns: string[] = [];
  for (let at = HEADER_BYTES + 2; at < row.length; ) {
    const end = at + 4 + Math.max(row.readInt32BE(at), 0);
    columns.push(row.toString("utf8", at + 4, end));
    at = end;
  }
  return columns;
}
