/** Empty when there are no rows, as after a filter. */
export function table(header, rows) {
  if (rows.length === 0) return "";
  const lines = [header, header.map(() => "---"), ...rows];
  return lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

export function number(value) {
  const digits = value >= 100 ? 0 : value >= 10 ? 1 : 2;
  return value.toLocaleString("en-US", { maximumFractionDigits: digits });
}

export function cell(result, figure = "rate") {
  if (!result?.[figure]) return "";
  const { median, min, max } = result[figure];
  const range = result.runs > 1 ? `${number(min)}-${number(max)}` : "once";
  return `${number(median)}${result.capped ? "\\*" : ""} (${range})`;
}

export const CAPPED = "\\* Stopped at the time cap.";

/** NaN when either was not measured. */
export function ratio(a, b, figure = "rate") {
  return a?.[figure]?.median / b?.[figure]?.median;
}

const TESTS = {
  "at least": (value, bound) => value >= bound,
  "at most": (value, bound) => value <= bound,
  above: (value, bound) => value > bound,
  under: (value, bound) => value < bound,
};

/** Three cells: the value, its target, and whether it is met. */
export function verdict(value, test, bound, unit = "x") {
  if (bound === undefined) return [Number.isFinite(value) ? number(value) + unit : "", "none", ""];
  const target = `${test} ${number(bound)}${unit}`;
  if (!Number.isFinite(value)) return ["", target, "not measured"];
  return [number(value) + unit, target, TESTS[test](value, bound) ? "yes" : "**no**"];
}
