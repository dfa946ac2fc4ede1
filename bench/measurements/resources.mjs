import { connect, service } from "pg-soda";
import { audit, entry, openAccounts } from "../support/ledger.mjs";
import { feed, openRig, tablesMb } from "../support/rig.mjs";
import { Entries, open } from "../support/soda.mjs";
import { connectClient, count, MB, scaled, seconds, settle, sleep, until } from "../support/tools.mjs";

/** Account 0 is kept huge, while every 50 ms a new account gets one message. */
export async function fairness(args) {
  const { queue, db } = await openRig(args);
  const smallGroups = scaled(200, args.scale);
  const backlog = scaled(100_000, args.scale);
  await openAccounts(db, 0, smallGroups);
  const huge = { ledger: { issued: 0 }, handled: 0 };
  huge.fill = (length) => queue.sendMany(Array.from({ length }, () => entry(0, ++huge.ledger.issued)));
  while (huge.ledger.issued < backlog) await huge.fill(1000);
  await settle(db);

  const sentAt = new Map();
  const waits = [];
  await queue.consume(({ account }) => {
    if (account === 0) huge.handled++;
    else waits.push(performance.now() - sentAt.get(account));
  });
  const isOver = () => waits.length >= smallGroups;
  const feeding = feed(huge, () => huge.handled, isOver, backlog);
  for (let account = 1; account <= smallGroups; account++) {
    sentAt.set(account, performance.now());
    await queue.send(entry(account, 1));
    await sleep(50);
  }
  await until("the small groups", isOver);
  await feeding;
  await until("their commits", async () => (await count(db, "account where id > 0 and seq = 0")) === 0);
  await audit(db, smallGroups, smallGroups + huge.ledger.issued);
  return { value: Math.max(...waits) };
}

/** In a process of its own, so that the sender's memory is not taken for the host's. */
export async function leaveMillion(args) {
  const rig = await openRig({ ...args, shape: "cycling" });
  await rig.fill(scaled(1_000_000, args.scale));
  await settle(rig.db);
}

export async function memory({ location, settings, scale }) {
  const total = scaled(1_000_000, scale);
  const { broker, consume } = await open(location, settings);
  let started = 0;
  let peak = 0;
  await consume(() => started++);
  const isOver = async () => {
    peak = Math.max(peak, process.memoryUsage.rss());
    return started >= total && (await count(broker, "soda.messages")) === 0;
  };
  await until("the backlog", isOver, 800 * Math.max(scale, 1), 10);
  await audit(broker, total);
  return { value: peak / MB };
}

export async function idle({ location, scale }) {
  const broker = await connect(location);
  const definition = { contracts: [Entries], on: { Entry() {} } };
  await broker.start(Array.from({ length: 100 }, (_, n) => service(`idle${n}`, definition)));
  const observer = await connectClient(location.url);
  const others = `pg_stat_activity
    where datname = current_database() and backend_type = 'client backend' and pid <> pg_backend_pid()`;
  // Long enough for the connections of the start to be given back.
  await sleep(15_000);
  const connectionsBefore = await count(observer, others);
  const start = seconds();
  const usage = process.cpuUsage();
  await sleep(10_000 * scale);
  const { user, system } = process.cpuUsage(usage);
  const cpu = (100 * (user + system)) / 1e6 / (seconds() - start);
  return { cpu, connections: Math.max(connectionsBefore, await count(observer, others)) };
}

export async function soak(args) {
  const rig = await openRig({ ...args, shape: "cycling" });
  const duration = args.minutes * 60;
  const period = Math.min(30, duration / 6);
  let handled = 0;
  await rig.queue.consume(() => handled++);
  const samples = [];
  const start = seconds();
  for (let step = 1; step <= Math.round(duration / period); step++) {
    const before = { handled, at: seconds() };
    await feed(
      rig,
      () => handled,
      () => seconds() - start >= step * period,
    );
    const rate = (handled - before.handled) / (seconds() - before.at);
    const sample = {
      seconds: step * period,
      rate,
      tablesMb: await tablesMb(rig.db),
      rssMb: process.memoryUsage.rss() / MB,
    };
    samples.push(sample);
    const figures = Object.entries(sample).map(([name, value]) => `${name} ${Math.round(value)}`);
    console.error(`  ${figures.join(", ")}`);
  }
  await until("the last messages", async () => (await rig.waiting()) === 0, 60, 100);
  await audit(rig.db, rig.ledger.issued);
  return { samples };
}
