import { CAPPED, number, table } from "../support/markdown.mjs";
import { scaled } from "../support/tools.mjs";

const FILES = {
  SQL: "sql",
  TypeScript: "typescript",
  "T-SQL": "tsql",
  HTTP: "http",
  SOAP: "soap",
  AMQP: "amqp",
  "command line": "cli",
};
const MOST_GROWTH = 1.5;

const trials = [];
for (const [who, file] of Object.entries(FILES)) {
  for (const { feature, size, unit } of (await import(`../interfaces/${file}.mjs`)).cells)
    trials.push({
      row: feature,
      who,
      size,
      unit,
      shares: file,
      run: "interfaces.bothSizes",
      args: { file, feature },
    });
}

function report(rows, { scale }) {
  const lines = Object.entries(rows).flatMap(([feature, results]) =>
    Object.entries(results).map(([who, { small, large, capped }]) => {
      const { size, unit = "" } = trials.find((trial) => trial.row === feature && trial.who === who);
      const growth = large.median / small.median;
      return [
        feature,
        who,
        `${number(scaled(size, scale))} ${unit}`.trim(),
        number(small.median),
        number(large.median) + (capped ? "\\*" : ""),
        growth > MOST_GROWTH ? `**${number(growth)}x**` : `${number(growth)}x`,
      ];
    }),
  );
  return [
    table(["Feature", "Interface", "Small size", "µs each", "At ten times", "Growth"], lines),
    `One caller. Growth above ${MOST_GROWTH}x is in bold. A command's time includes its start, and a T-SQL script's does not. ${CAPPED}`,
  ];
}

export const interfaces = { name: "interfaces", trials, report, repeat: 1 };
