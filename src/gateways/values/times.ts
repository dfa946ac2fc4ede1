// Between ISO 8601 and what PostgreSQL writes with its default styles.

const DAY = String.raw`\d{4,7}-\d\d-\d\d`;
const TIME = String.raw`\d\d:\d\d(?::\d\d(?:\.\d+)?)?`;
const OFFSET = String.raw`(?:Z|[+-]\d\d(?::?\d\d){0,2})`;

/** PostgreSQL would also read "today" and "01/02/03", guess a missing offset, and drop one that is not wanted. */
export const ISO = {
  date: new RegExp(`^(?:${DAY}(?:Z|[+-]\\d\\d:\\d\\d)?(?: BC)?|-?infinity)$`, "i"),
  time: new RegExp(`^${TIME}Z?$`, "i"),
  timetz: new RegExp(`^${TIME}${OFFSET}$`, "i"),
  timestamp: new RegExp(`^(?:${DAY}[T ]${TIME}(?:Z|\\+00:00)?(?: BC)?|-?infinity)$`, "i"),
  timestamptz: new RegExp(`^(?:${DAY}[T ]${TIME}${OFFSET}(?: BC)?|-?infinity)$`, "i"),
};

/** PostgreSQL would round, which carries .NET's last instant of a day into the next, and its last of all into the year 10000. */
export function toMicroseconds(text: string): string {
  return text.replace(/(\.\d{6})\d+/, "$1");
}

export function isoTime(text: string): string {
  return text.replace(/^([\d-]+) (?=\d)/, "$1T").replace(/(:[\d.]+[+-]\d\d)( BC)?$/, "$1:00$2");
}

/** Before standard time a zone's offset had seconds, which ISO 8601 cannot write. */
export function isoTimestamp(text: string): string {
  const [, local, fraction = "", offset, seconds] =
    /^(\d{4}-\S+ [\d:]+)(\.\d+)?([+-]\d\d:\d\d):(\d\d)$/.exec(text) ?? [];
  if (!local || !offset) return isoTime(text);
  const ms = Date.parse(local.replace(" ", "T") + offset) - Number(`${offset[0]}${seconds}`) * 1000;
  return `${new Date(ms).toISOString().slice(0, -5)}${fraction}+00:00`;
}

const INTERVAL = /^(?:(\S+) years? ?)?(?:(\S+) mons? ?)?(?:(\S+) days? ?)?(?:([+-]?)(\d+):(\d+):([\d.]+))?$/;

/** ISO 8601 has one sign for the whole. Where the parts differ in sign, each keeps its own, as PostgreSQL reads it. */
export function isoDuration(text: string): string {
  const [whole, years, months, days, sign, hours, minutes, seconds] = INTERVAL.exec(text) ?? [];
  if (whole === undefined) return text;
  const part = (amount: string | undefined, unit: string, minus = "") =>
    Number(amount ?? 0) === 0 ? "" : `${minus}${amount?.replace(/^\+?0*(?=\d)/, "")}${unit}`;
  const minus = sign === "-" ? "-" : "";
  const time = part(hours, "H", minus) + part(minutes, "M", minus) + part(seconds, "S", minus);
  const parts = part(years, "Y") + part(months, "M") + part(days, "D") + (time && `T${time}`) || "T0S";
  return /(^|[A-Z])\d/.test(parts) ? `P${parts}` : `-P${parts.replaceAll("-", "")}`;
}

/** PostgreSQL reads no sign before the P. */
export function postgresDuration(text: string): string {
  return text.startsWith("-P")
    ? text.slice(1).replace(/(-?)([\d.]+)/g, (_, minus, amount) => (minus ? amount : `-${amount}`))
    : text;
}
