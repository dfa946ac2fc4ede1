import { number } from "../support/markdown.mjs";

// Middle tones on no background, which read on both light and dark pages.
const INK = "#767f89";
const SODA = "#2f81f7";
const PEER = "#9aa3ad";
const [COLUMN, LABEL, BAR, LINE, HEADING, GAP] = [430, 112, 235, 19, 26, 18];

const text = (x, y, content, attributes = "") => `<text x="${x}" y="${y}"${attributes}>${content}</text>`;

/** Two groups of bars to a row. */
export function drawChart(groups, caption) {
  const parts = [];
  let top = 8;
  for (let first = 0; first < groups.length; first += 2) {
    const pair = groups.slice(first, first + 2);
    parts.push(...pair.flatMap((group, column) => drawGroup(group, 10 + column * COLUMN, top)));
    top += HEADING + LINE * Math.max(...pair.map(({ bars }) => bars.length)) + GAP;
  }
  const [width, height] = [2 * COLUMN + 10, top + 22];
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}"` +
      ` role="img" font-family="Helvetica, Arial, sans-serif" font-size="12" fill="${INK}">`,
    "<title>Soda and other PostgreSQL queues</title>",
    ...parts,
    text(10, top + 10, caption),
    "</svg>\n",
  ].join("\n");
}

function drawGroup({ title, bars }, left, top) {
  const longest = Math.max(...bars.map(({ value }) => value)) || 1;
  const lines = bars.flatMap(({ name, value, capped }, n) => {
    const y = top + HEADING + n * LINE;
    const length = Math.max(1, Math.round((BAR * value) / longest));
    const isSoda = name === "Soda";
    const style = isSoda ? ` fill="${SODA}" font-weight="bold"` : "";
    return [
      text(left + LABEL - 8, y + 11, name, ` text-anchor="end"${style}`),
      `<rect x="${left + LABEL}" y="${y}" width="${length}" height="14" rx="2" fill="${isSoda ? SODA : PEER}"/>`,
      text(left + LABEL + length + 6, y + 11, number(value) + (capped ? "*" : ""), style),
    ];
  });
  return [text(left, top + 16, title, ' font-size="13" font-weight="bold"'), ...lines];
}
