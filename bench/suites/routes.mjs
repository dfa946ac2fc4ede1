import { cell, ratio, table, verdict } from "../support/markdown.mjs";

const LOCAL = "Handled where it was posted";
const HANDLED = "Sent and handled";
const DELAYED = "Sent and handled, with 50 ms added to the round trip";
const DEAD = "Sent and handled, beside a dead peer's million";
const STORED = "Sent and stored";
const DIALOGS = "Sent and handled, on 1,000 dialogs";
const REQUEST = "One request at a time, p50 ms";

const trial = (row, run, args) => ({
  row,
  who: "Soda",
  run: `routes.${run}`,
  twoDatabases: run !== "local",
  slow: true,
  args: { shape: "cycling", settings: { handler: "onBatch" }, handles: true, ...args },
});

const trials = [
  trial(LOCAL, "local"),
  trial(HANDLED, "transmit"),
  trial(DELAYED, "transmit", { delayMs: 50 }),
  trial(DEAD, "transmit", { dead: 1_000_000 }),
  trial(STORED, "transmit", { handles: false }),
  trial(DIALOGS, "transmit", { settings: { handler: "onBatch", dialogs: true } }),
  trial(REQUEST, "request", { settings: { handler: "reply" } }),
];

function report(rows) {
  const line = (row, base, bound, figure) => {
    const result = rows[row]?.Soda;
    const share = base
      ? verdict(100 * ratio(result, rows[base]?.Soda), "at least", bound, "%")
      : ["", "", ""];
    return result ? [[row, cell(result, figure), base?.toLowerCase() ?? "", ...share]] : [];
  };
  const lines = [
    ...line(LOCAL),
    ...line(HANDLED, LOCAL, 100 / 3),
    ...line(DELAYED, HANDLED, 50),
    ...line(DEAD, HANDLED, 80),
    ...line(DIALOGS, HANDLED),
    ...line(STORED),
    ...line(REQUEST, undefined, undefined, "p50"),
  ];
  return [table(["Work", "Messages a second", "Beside", "Share", "Target", "Met"], lines)];
}

export const routes = { name: "routes", trials, report };
