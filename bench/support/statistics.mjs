export function percentile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];
}

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** A number becomes its median and range, a flag is set if any run set it, and a series is the last run's. */
export function summarise(runs) {
  const summary = { runs: runs.length };
  for (const name of Object.keys(runs[0])) {
    const values = runs.map((run) => run[name]);
    if (typeof values[0] === "number") {
      summary[name] = { median: median(values), min: Math.min(...values), max: Math.max(...values) };
    } else {
      summary[name] = typeof values[0] === "boolean" ? values.includes(true) : values.at(-1);
    }
  }
  return summary;
}

/** The last third of a series against its middle third. The first third is left for warming up. */
export function drift(samples, name, pick = median) {
  const values = samples.map((sample) => sample[name]);
  const third = Math.floor(values.length / 3);
  return third === 0 ? Number.NaN : pick(values.slice(-third)) / pick(values.slice(-2 * third, -third));
}

export const peak = (values) => Math.max(...values);
