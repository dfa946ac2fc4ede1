import { CAPPED, cell, ratio, table, verdict } from "../support/markdown.mjs";

const pair = (row, run, handler) => [
  { row, who: "posts", run, args: { settings: { handler } } },
  { row, who: "dialogs", run, args: { settings: { handler, dialogs: true } } },
];

const REQUESTS = "whole requests";
const trials = [
  ...pair("reused, on", "handling.drain", "on"),
  ...pair("reused, onBatch", "handling.drain", "onBatch"),
  ...pair("reused, 16 concurrent single sends", "sending.singly", "on"),
  { row: REQUESTS, who: "posts", run: "sending.endToEnd", args: { settings: { handler: "on" } } },
  { row: REQUESTS, who: "dialogs", run: "sending.endToEnd", args: { settings: { handler: "reply" } } },
];

function report(rows) {
  const lines = Object.entries(rows).map(([row, { posts, dialogs }]) => [
    row,
    cell(dialogs),
    cell(posts),
    ...(row === REQUESTS
      ? verdict(ratio(posts, dialogs), "at most", 5, " posts each")
      : verdict(100 * ratio(dialogs, posts), "at least", 70, "%")),
  ]);
  return [table(["A second", "Dialogs", "Posts", "Ratio", "Target", "Met"], lines), CAPPED];
}

export const dialogs = { name: "dialogs", trials, report };
