import { cell, table, verdict } from "../support/markdown.mjs";

const HANDLERS = ["on", "onBatch"];
const forEachHandler = (trial) =>
  HANDLERS.map((who) => ({ ...trial, who, args: { settings: { handler: who } } }));

const trials = [
  ...forEachHandler({ row: "fairness", run: "resources.fairness" }),
  ...forEachHandler({
    row: "memory",
    prepare: "resources.leaveMillion",
    run: "resources.memory",
    once: true,
    slow: true,
  }),
  { row: "idle", who: "host", run: "resources.idle", once: true },
  { row: "import", who: "pg-soda", run: "startup.importTime" },
];

const TARGETS = [
  ["fairness", "value", "Longest wait of a small group behind a huge one", "at most", 1000, " ms"],
  ["memory", "value", "Peak RSS of a host that drains a million messages", "under", 250, " MB"],
  ["idle", "cpu", "Share of a core, idle with 100 services", "under", 1, "%"],
  ["idle", "connections", "Connections, idle with 100 services", "at most", 4, ""],
  ["import", "value", "Time to import", "under", 150, " ms"],
];

function report(rows) {
  const lines = TARGETS.flatMap(([row, figure, label, ...target]) =>
    Object.entries(rows[row] ?? {}).map(([who, result]) => [
      `${label} (${who})`,
      cell(result, figure),
      ...verdict(result[figure].median, ...target),
    ]),
  );
  return [table(["What", "Runs", "Result", "Target", "Met"], lines)];
}

export const resources = { name: "resources", trials, report };
