import { CONDITIONS } from "../support/conditions.mjs";
import { cell, number, table, verdict } from "../support/markdown.mjs";
import { MODES } from "../support/readers.mjs";
import { scaled } from "../support/tools.mjs";

const trials = [
  ...Object.keys(CONDITIONS).map((row) => ({
    row,
    who: "Soda",
    run: "clutter.condition",
    args: { condition: row },
  })),
  { row: "snapshot", who: "none", run: "clutter.snapshot", args: { held: false } },
  { row: "snapshot", who: "held", run: "clutter.snapshot", args: { held: true } },
].map((trial) => ({ ...trial, slow: true }));

function compare(label, cluttered, plain, prefix) {
  return MODES.map((mode) => [
    label,
    `\`${mode}\``,
    cell(cluttered, mode),
    cell(plain, prefix + mode),
    ...verdict((100 * cluttered?.[mode].median) / plain?.[prefix + mode].median, "at least", 80, "%"),
  ]);
}

function report({ snapshot, ...rows }, { scale }) {
  const lines = Object.entries(rows).flatMap(([row, { Soda }]) =>
    compare(`${row} (${number(scaled(CONDITIONS[row].size, scale))})`, Soda, Soda, "plain "),
  );
  if (snapshot)
    lines.push(...compare(`snapshot held for ${number(120 * scale)} s`, snapshot.held, snapshot.none, ""));
  return [
    table(["Condition", "Reader", "Messages a second", "Plain", "Kept", "Target", "Met"], lines),
    "Each key has ten messages. Beside the idle dialogs, which are begun and have sent nothing, the traffic " +
      "is on dialogs too. Each of the other queues holds one message. The snapshot's rates include posting.",
  ];
}

export const clutter = { name: "clutter", repeat: 1, trials, report };
