import { number, table, verdict } from "../support/markdown.mjs";
import { drift, peak } from "../support/statistics.mjs";

const trials = [{ row: "soak", who: "on", run: "resources.soak", slow: true }];

function report(rows) {
  if (!rows.soak) return [];
  const { samples } = rows.soak.on;
  const series = samples.map(({ seconds, rate, tablesMb, rssMb }) =>
    [seconds, rate, tablesMb, rssMb].map(number),
  );
  const drifts = [
    ["Median rate", ...verdict(drift(samples, "rate"), "at least", 0.8)],
    // Peaks, because vacuum and garbage collection make these rise and fall.
    ["Peak table size", ...verdict(drift(samples, "tablesMb", peak), "at most", 1.25)],
    ["Peak RSS", ...verdict(drift(samples, "rssMb", peak), "at most", 1.25)],
  ];
  return [
    table(["Seconds", "Messages a second", "Tables, MB", "RSS, MB"], series),
    table(["Last third over middle third", "Ratio", "Target", "Met"], drifts),
    "One process posts to 1,000 keys as fast as its `on` handler takes them.",
  ];
}

export const soak = { name: "soak", repeat: 1, onlyByName: true, trials, report };
