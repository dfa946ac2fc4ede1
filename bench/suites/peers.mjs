import { installPeers, VERSIONS } from "../peers/install.mjs";
import { DRAIN, LATENCY, ONE_PER_TRANSACTION } from "../peers/settings.mjs";
import { CAPPED, cell, number, ratio, table, verdict } from "../support/markdown.mjs";

const SHAPES = ["deep", "wide", "hot", "zipf"];
const PEERS = { pgmq: "pgmq", "pg-boss": "pg-boss", "graphile-worker": "graphile-worker", DBOS: "dbos" };
const ALL = Object.keys(PEERS);
const ALONE = ["pgmq", "pg-boss"];
// These rows never finish, and their rate is steady, so a shorter run says as much.
const ALONE_CAP_SHARE = 0.4;
// DBOS starts thousands of workflows before it finishes one, so a short run would understate it.
const DBOS_WIDE_CAP_SHARE = 3;

const soda = (row, run, handler, args) => ({
  row,
  who: "Soda",
  run,
  args: { ...args, settings: { handler } },
});
const peer = (row, run, who, once, args) => ({ row, who, run, once, args: { ...args, peer: PEERS[who] } });

function drains(shape) {
  const run = "handling.drain";
  const skewed = shape === "hot" || shape === "zipf";
  const far = { DBOS: true, "pg-boss": skewed, "graphile-worker": shape === "zipf" };
  return [
    soda(`onBatch ${shape}`, run, "onBatch", { shape }),
    ...ALL.map((who) =>
      peer(`onBatch ${shape}`, run, who, far[who], {
        shape,
        settings: DRAIN[PEERS[who]][shape],
        capShare: who === "DBOS" && shape === "wide" ? DBOS_WIDE_CAP_SHARE : 1,
      }),
    ),
    soda(`on ${shape}`, run, "on", { shape }),
    ...ALONE.map((who) =>
      peer(`on ${shape}`, run, who, far[who], {
        shape,
        settings: ONE_PER_TRANSACTION[who][shape],
        capShare: ALONE_CAP_SHARE,
      }),
    ),
  ];
}

function contest(row, run, far, settings = {}) {
  const rivals = ALL.map((who) => peer(row, run, who, far.includes(who), { settings: settings[PEERS[who]] }));
  return [soda(row, run, "on"), ...rivals];
}

const OWN = "posts in own transaction";
const trials = [
  ...SHAPES.flatMap(drains),
  ...contest("single posts", "sending.singly", ["pg-boss", "graphile-worker"]),
  soda(OWN, "sending.inOwnTransactions", "onBatch"),
  peer(OWN, "sending.inOwnTransactions", "pgmq", false, { settings: { ...DRAIN.pgmq.deep, notify: true } }),
  ...contest("bulk posts", "sending.inBulk", ["DBOS"]),
  ...contest("latency", "handling.latency", ["pg-boss", "DBOS"], LATENCY),
];

function report(rows, { cap }) {
  const line = (label, { Soda, ...rivals } = {}, bound, figure = "rate", test = "at least") => {
    if (!Soda && Object.values(rivals).every((rival) => !rival)) return [];
    const leads = Object.values(rivals).map((rival) =>
      figure === "rate" ? ratio(Soda, rival) : ratio(rival, Soda, figure),
    );
    const cells = [Soda, ...ALL.map((who) => rivals[who])].map((result) => cell(result, figure));
    return [[label, ...cells, ...verdict(Math.min(...leads), test, bound)]];
  };
  const targetOn = (shape, bound) => (shape === "zipf" ? undefined : bound);
  const againstGraphile = (shape) => ({
    Soda: rows[`on ${shape}`]?.Soda,
    "graphile-worker": rows[`onBatch ${shape}`]?.["graphile-worker"],
  });
  const lines = [
    ...SHAPES.flatMap((shape) => line(`\`onBatch\`, ${shape}`, rows[`onBatch ${shape}`], targetOn(shape, 2))),
    ...SHAPES.flatMap((shape) =>
      line(
        `\`on\`, ${shape}; peers at one message per transaction`,
        rows[`on ${shape}`],
        targetOn(shape, 10),
      ),
    ),
    ...SHAPES.flatMap((shape) =>
      line(
        `\`on\`, ${shape}; graphile-worker`,
        againstGraphile(shape),
        targetOn(shape, shape === "wide" ? 1 : 2),
      ),
    ),
    ...line("16 concurrent single posts", rows["single posts"], 4),
    ...line("Posts in the caller's transaction, readers busy", rows[OWN], 2),
    ...line("Bulk posting", rows["bulk posts"], 1),
    ...line("Idle send to handler start, p50 ms", rows.latency, 1.5, "p50"),
    ...line("Idle send to handler start, p99 ms", rows.latency, 1, "p99", "above"),
  ];
  return [
    table(["Messages a second", "Soda", ...ALL, "Lead over the best", "Target", "Met"], lines),
    `${CAPPED} It is ${cap} s, ${number(cap * DBOS_WIDE_CAP_SHARE)} s for DBOS on wide, and ${number(cap * ALONE_CAP_SHARE)} s at one message per transaction. A capped rate on ` +
      'hot or zipf flatters, because the easy keys go first. "once": a peer far from the best on a row runs ' +
      "only once. On zipf the peers use their settings for hot. In the caller's transaction, pgmq has NOTIFY " +
      "on, and both sides read in batches.",
    `pgmq 1.11.1, pg-boss ${VERSIONS["pg-boss"]}, graphile-worker ${VERSIONS["graphile-worker"]}, ` +
      `DBOS ${VERSIONS["@dbos-inc/dbos-sdk"]}.`,
  ];
}

export const peers = { name: "peers", node: installPeers, trials, report };
