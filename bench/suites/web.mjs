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

function report(rows) {
  const entries = (reliable) => Object.entries(rows).filter(([row]) => row in SEQUENCES === reliable);
  const sequences = entries(true).map(([row, { reliable, plain }]) => [row, cell(reliable), cell(plain)]);
  const lines = entries(false).map(([row, { soda, peer, prepared, resetting }]) => [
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
  ];
}

export const web = { name: "web", trials: [...trials, ...reliableTrials], report };
