import { styleText } from "node:util";
import type { Broker, Log } from "../../index.js";
import { logToStderr } from "../../log.js";
import { type ReportOptions, withBroker } from "../database.js";
import { type Check, checkBooks, dropBooks, openBooks } from "../demo/books.js";
import { credit } from "../demo/credit.js";
import { inventory } from "../demo/inventory.js";
import { type Line, narrator, tell } from "../demo/narrator.js";
import { orders } from "../demo/orders.js";
import { PrinterJam } from "../demo/outside.js";
import { play, SCENES } from "../demo/scenes.js";
import { CommandError } from "../failure.js";
import { note, print, printJson } from "../output.js";
import { stopSignal } from "../signals.js";
import { undeploy } from "../undeploy.js";

export async function demo(options: ReportOptions): Promise<void> {
  const { url, dataDir = url === undefined ? "memory://" : undefined, json } = options;
  const show = json ? note : print;
  const style: typeof styleText = json ? (_, text) => text : styleText;
  const services = [orders, inventory, credit, narrator((line) => show(spoken(line)))];
  const stop = stopSignal();
  let host: Broker | undefined;

  const log: Log = (entry) => {
    if (!host || !(entry.error instanceof PrinterJam)) return logToStderr(entry);
    // If this is lost, so is one line of the story.
    tell(host, "inventory", "", `throws "${entry.error.message}", and rolls back`).catch(() => {});
  };
  const cleanUp = async (broker: Broker) => {
    await undeploy(broker, services);
    await dropBooks(broker);
  };

  const outcomes: object[] = [];
  const checks = await withBroker({ url, dataDir, log }, async (broker) => {
    await refuseSecondDemo(broker);
    host = broker;
    // A run that was killed may have left its shop open.
    await cleanUp(broker);
    await openBooks(broker);
    await broker.start(services);
    show("Three services run a shop. Each receives, changes rows and replies in one transaction.");
    for (const [i, scene] of SCENES.entries()) {
      stop.throwIfAborted();
      show("", style("bold", `${i + 1}. ${scene.title}`));
      outcomes.push({ ...scene.order, outcome: await play(broker, scene) });
    }
    return checkBooks(broker, SCENES.length);
  }).finally(async () => {
    // On a new connection, because a host cannot give up a service that it has started.
    if (host && dataDir !== "memory://") await withBroker({ url, dataDir }, cleanUp);
  });

  const ok = checks.every((check) => check.ok);
  show("", style("bold", ok ? "The books balance" : "The books are wrong"), ...checks.map(checked));
  if (json) printJson({ ok, orders: outcomes, checks });
  if (!ok) process.exitCode = 1;
}

async function refuseSecondDemo(broker: Broker): Promise<void> {
  const rival = (await broker.status()).hosts.find(({ services }) => services.includes(orders.name));
  if (!rival) return;
  const hint = "Let it finish. If it was killed, try again in 15 seconds.";
  throw new CommandError("demo_running", `${rival.name} is already running the demo on this database`, hint);
}

function spoken({ from, to, text }: Line): string {
  return `   ${from.padEnd(9)} ${to ? "→" : " "} ${to.padEnd(9)}  ${text}`;
}

function checked({ name, ok, detail }: Check): string {
  return `   ${ok ? "✓" : "✗"} ${name.padEnd(24)} ${detail}`;
}
