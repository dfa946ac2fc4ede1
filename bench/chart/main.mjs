// node bench/chart/main.mjs RESULTS.json [OUT.svg]
import { readFileSync, writeFileSync } from "node:fs";
import { drawChart } from "./svg.mjs";

const [input, output = new URL("../../docs/performance.svg", import.meta.url)] = process.argv.slice(2);
const peers = input && JSON.parse(readFileSync(input, "utf8")).suites?.peers;
if (!peers) {
  console.error("Pass a file made by: npm run bench -- peers --json FILE");
  process.exit(2);
}

const rates = (row, title) => ({ row, title, figure: "rate" });
const SHAPES = { deep: "100 keys", wide: "a key each", hot: "half on one key", zipf: "Zipf keys" };
const PANELS = [
  ...Object.entries(SHAPES).flatMap(([shape, keys]) => [
    rates(`onBatch ${shape}`, `onBatch, ${keys}`),
    rates(`on ${shape}`, `on, ${keys} (peers: one per transaction)`),
  ]),
  rates("single posts", "16 concurrent single posts"),
  rates("posts in own transaction", "Posts in the caller's transaction"),
  rates("bulk posts", "Bulk posting"),
  { row: "latency", title: "Send to handler, p50 ms (shorter is better)", figure: "p50" },
];

const groups = PANELS.filter(({ row }) => peers.rows[row]).map(({ row, title, figure }) => ({
  title,
  bars: Object.entries(peers.rows[row]).map(([name, result]) => ({
    name,
    value: result[figure].median,
    capped: result.capped,
  })),
}));
const caption = "Messages a second, unless stated. Each group has its own scale. * Stopped at the time cap.";
writeFileSync(output, drawChart(groups, caption));
