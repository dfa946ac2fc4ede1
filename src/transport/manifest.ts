import { COUNT, list, Malformed, NAME, orNull, readFrame, record, shape, split } from "./wire.js";

/** What the kernel needs to know of a message besides its type, key and body. */
export interface Details {
  readonly dialog?: {
    readonly id: string;
    readonly initiator: boolean;
    readonly sequence: number;
    readonly seen?: number;
  };
  readonly large?: { readonly body: number; readonly size: number; readonly enclosure?: true };
  /** JSON text, which only the kernel reads. */
  readonly headers?: string;
}

interface Columns {
  readonly types: string[];
  readonly keys: (string | null)[];
  readonly sizes: (number | null)[];
  readonly details: (Details | null)[];
}

interface ParcelHead {
  readonly lane: string;
  readonly number: number;
  readonly size: number;
}

export interface Parcel {
  /** Passed on to soda.accept_parcel as it came. */
  readonly head: ParcelHead;
  /** Undefined for a piece of a large body. */
  readonly messages: Columns | undefined;
  readonly bodies: (Buffer | null)[];
}

/** The contents of an envelope. Only the kernel reads the state. */
interface Contents {
  readonly state: object;
  readonly parcels: Parcel[];
}

const MAX_LANES = 1001;
const MAX_MESSAGES = 10_000;
const INT = { type: "integer", minimum: -(2 ** 31), maximum: 2 ** 31 - 1 };
const FLAG = { type: "boolean" };
const UUID = { type: "string", pattern: "^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$" };
const TIME = { type: "string", maxLength: 40, pattern: "^\\d{4}-\\d\\d-\\d\\dT" };
const LANE = { ...NAME, minLength: 0 };
const PLACE = { ...COUNT, maximum: MAX_MESSAGES };

const REJECTION = record({
  parcel: COUNT,
  first: PLACE,
  last: PLACE,
  code: INT,
  why: { type: "string", maxLength: 400 },
});
const STATE = record({
  asks: orNull(UUID),
  answers: orNull(UUID),
  sent: list(
    record({ lane: LANE, acknowledged: COUNT, token: orNull(UUID), forwarded: COUNT, round: INT }),
    MAX_LANES,
  ),
  received: list(
    record({
      lane: LANE,
      number: COUNT,
      token: orNull(UUID),
      packedAt: orNull(TIME),
      topId: orNull(COUNT),
      uploads: list(COUNT, 100),
      rejected: list(REJECTION, 100_000),
      missedRound: INT,
      waits: FLAG,
    }),
    MAX_LANES,
  ),
});

const DIALOG = {
  ...record(
    { id: UUID, initiator: FLAG, sequence: { ...COUNT, minimum: -1 } },
    { seen: COUNT, code: INT, from: NAME, contract: NAME, expiresAt: TIME },
  ),
  anyOf: [record({ sequence: { not: { const: 0 } } }), record({ from: NAME })],
};
const LARGE = record(
  { body: COUNT, size: COUNT, stream: FLAG, after: COUNT },
  { enclosure: { const: true } },
);
const HEADERS = { type: "string", maxLength: 32 * 1024 };
const MESSAGES = record({
  types: { ...list(NAME, MAX_MESSAGES), minItems: 1 },
  keys: list({ type: ["string", "null"], maxLength: 4096 }, MAX_MESSAGES),
  sizes: list(orNull(COUNT), MAX_MESSAGES),
  details: list(orNull(record({}, { dialog: DIALOG, large: LARGE, headers: HEADERS })), MAX_MESSAGES),
});
const PARCEL = {
  ...record({
    lane: LANE,
    number: COUNT,
    token: UUID,
    previous: orNull(UUID),
    packedAt: TIME,
    topId: orNull(COUNT),
    uploads: list(COUNT, 100),
    size: COUNT,
  }),
  anyOf: [
    record({ lane: NAME, messages: MESSAGES }),
    record({ lane: { const: "" }, piece: record({ body: COUNT, position: INT }) }),
  ],
};

const fits = shape<{ state: object; parcels: (ParcelHead & { messages: Columns })[] }>(
  record({ state: STATE, parcels: list(PARCEL, 10_000) }),
);

export function readContents(frame: Buffer): Contents {
  const { head: manifest, bytes } = readFrame(frame, fits);
  const shares = split(
    bytes,
    manifest.parcels.map(({ size }) => size),
  );
  const parcels = manifest.parcels.map(({ messages, ...head }, i): Parcel => {
    const share = shares[i] as Buffer;
    if (head.lane === "") return { head, messages: undefined, bodies: [share] };
    const { types, keys, sizes, details } = messages;
    if ([keys, sizes, details].some(({ length }) => length !== types.length))
      throw new Malformed("A parcel's columns differ in length.");
    return { head, messages, bodies: split(share, sizes) };
  });
  return { state: manifest.state, parcels };
}
