import { cell, ratio, table, verdict } from "../support/markdown.mjs";

const WORK = {
  "read a row": { method: "balance" },
  "read a row, one caller": { method: "balance", callers: 1 },
  "write a row": { method: "deposit" },
  "100 rows": { method: "statement", size: 100 },
  "10,000 rows": { method: "statement", size: 10_000, callers: 4 },
};

const CONTESTANTS = {
  JSON: {
    soda: { server: "soda" },
    peer: { server: "fastify" },
    prepared: { server: "fastify", prepared: true },
    resetting: { server: "fastify", resets: true },
  },
  SOAP: {
    soda: { server: "soda", protocol: "soap" },
    peer: { server: "soap", protocol: "soap" },
    resetting: { server: "soap", protocol: "soap", resets: true },
  },
};

const trials = Object.entries(CONTESTANTS).flatMap(([protocol, contestants]) =>
  Object.entries(WORK).flatMap(([work, args]) =>
    Object.entries(contestants).map(([who, contestant]) => ({
      row: `${protocol}, ${work}`,
      who,
      run: "web.calls",
      args: { ...args, ...contestant },
      once: who === "prepared" || who === "resetting",
    })),
  ),
);

// The soap package has no WS-ReliableMessaging, so these stand beside Soda's own plain calls.
const SEQUENCES = { "WS-RM, write a row, 32 sequences": 32, "WS-RM, write a row, one sequence": 1 };
const reliableTrials = Object.entries(SEQUENCES).flatMap(([row, callers]) =>
  ["reliable", "plain"].map((who) => ({
    row,
    who,
    run: "web.calls",
    args: { method: "deposit", callers, server: "soda", protocol: "soap", reliable: who === "reliable" },
  })),
);

const POSTERS = { "HTTP posts, 32 callers": 32, "HTTP posts, one caller": 1 };
const postTrials = Object.entries(POSTERS).flatMap(([row, callers]) =>
  ["plain", "once"].map((who) => ({ row, who, run: "web.posts", args: { callers, once: who === "once" } })),
);

function report(rows) {
  const entries = (some) => Object.entries(rows).filter(([row]) => some.some((trial) => trial.row === row));
  const sequences = entries(reliableTrials).map(([row, { reliable, plain }]) => [
    row,
    cell(reliable),
    cell(plain),
  ]);
  const posts = entries(postTrials).map(([row, { plain, once }]) => [row, cell(plain), cell(once)]);
  const lines = entries(trials).map(([row, { soda, peer, prepared, resetting }]) => [
    row,
    ...[soda, peer, prepared, resetting].map((result) => cell(result)),
    ...verdict(ratio(soda, peer), "at least", 2),
  ]);
  return [
    table(
      [
        "Calls a second",
        "Soda",
        "Fastify, or soap",
        "Fastify, prepared",
        "With DISCARD ALL",
        "Lead",
        "Target",
        "Met",
      ],
      lines,
    ),
    table(["Calls a second", "In a sequence", "Plain SOAP"], sequences),
    table(["Posts a second", "Plain", "With an Idempotency-Key"], posts),
  ];
}

export const web = { name: "web", trials: [...trials, ...reliableTrials, ...postTrials], report };
