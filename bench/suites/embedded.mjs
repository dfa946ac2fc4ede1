import { CAPPED, cell, number, ratio, table, verdict } from "../support/markdown.mjs";
import { drift, peak } from "../support/statistics.mjs";

const onDisk = { who: "embedded", directory: true };

const rates = ["on", "onBatch"].flatMap((handler) =>
  ["deep", "wide", "hot"].flatMap((shape) => {
    const trial = {
      row: `${handler} ${shape}`,
      run: "handling.drain",
      args: { shape, settings: { handler } },
    };
    return [
      { ...trial, ...onDisk },
      { ...trial, who: "server" },
    ];
  }),
);

const trials = [
  ...rates,
  { ...onDisk, row: "restart", prepare: "embedded.leaveBacklog", run: "embedded.restart" },
  { ...onDisk, row: "disk use", run: "embedded.diskUse", once: true, slow: true },
];

function report({ restart, "disk use": disk, ...rows }) {
  const lines = Object.entries(rows).map(([row, { embedded, server }]) => [
    `${row}, messages a second`,
    cell(embedded),
    cell(server),
    ...verdict(100 * ratio(embedded, server), "at least", 100 / 3, "%"),
  ]);
  if (restart) {
    const met = verdict(restart.embedded.seconds.median, "under", 1.5, " s");
    lines.push(["Restart, seconds", cell(restart.embedded, "seconds"), "", ...met]);
  }
  const samples = disk?.embedded.samples ?? [];
  if (disk) {
    const met = verdict(drift(samples, "mb", peak), "at most", 1.25);
    lines.push(["Peak disk use, last third over middle third", "", "", ...met]);
  }
  return [
    table(["Work", "Embedded", "Server", "Result", "Target", "Met"], lines),
    CAPPED,
    table(
      ["Messages sent", "Data directory, MB"],
      samples.map(({ messages, mb }) => [number(messages), number(mb)]),
    ),
  ];
}

export const embedded = { name: "embedded", trials, report };
