/** The size of a number, exactly: `digits × 10^exponent`, with no zero at either end of `digits`. */
interface Decimal {
  digits: string;
  exponent: number;
}

function parse(text: string): Decimal {
  const [, whole = "", fraction = "", power = "0"] = /^-?(\d+)(?:\.(\d+))?(?:e(.+))?$/i.exec(text) ?? [];
  const [, digits, zeros = ""] = /^(\d*[1-9])(0*)$/.exec(`${whole}${fraction}`.replace(/^0+/, "")) ?? [];
  if (digits === undefined) return { digits: "0", exponent: 0 };
  return { digits, exponent: Number(power) - fraction.length + zeros.length };
}

/** Whether a JSON number, read into a double and written again, is still the same number. */
export function survivesDouble(text: string): boolean {
  const double = Number(text);
  if (!Number.isFinite(double)) return false;
  const [before, after] = [parse(text), parse(String(double))];
  return before.digits === after.digits && before.exponent === after.exponent;
}

export function isWhole(text: string): boolean {
  return parse(text).exponent >= 0;
}

/** In decimal, as JSON writes the two. In binary, 19.99 is no multiple of 0.01. */
export function isMultiple(value: number, step: number): boolean {
  const [a, b] = [parse(String(value)), parse(String(step))];
  const least = Math.min(a.exponent, b.exponent);
  const scaled = ({ digits, exponent }: Decimal) => BigInt(digits) * 10n ** BigInt(exponent - least);
  return scaled(a) % scaled(b) === 0n;
}
