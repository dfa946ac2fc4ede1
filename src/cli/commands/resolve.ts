import { counted } from "../../broker/administration/wording.js";
import { isUuid } from "../../definitions/uuid.js";
import type { GroupSelector, ResolvedGroup } from "../../index.js";
import { type ReportOptions, withExistingBroker } from "../database.js";
import { CommandError } from "../failure.js";
import { note, print, printJson, table } from "../output.js";
import { waitLines } from "./status.js";

interface Options extends ReportOptions {
  queue?: string;
  key?: string;
  all?: boolean;
}

const LISTED_GROUPS = 10;
const HOW_TO_SELECT = "Give one of: a group id, --queue Q, --queue Q --key K, or --all.";

export async function retry(target: string | undefined, options: Options): Promise<void> {
  const selector = selectorOf(target, options) ?? { all: true };
  const groups = await withExistingBroker(options, "retrying", (broker) => broker.retry(selector));
  if (options.json) printJson({ retried: groups.length, groups });
  else list(groups, `Retrying ${counted(groups.length, "group")}.`);
}

export async function discard(target: string | undefined, options: Options): Promise<void> {
  const selector = selectorOf(target, options) ?? (await askForSelector(options));
  const groups = await withExistingBroker(options, "discarding", (broker) => broker.discard(selector));
  if (options.json) printJson({ discarded: groups.length, groups });
  else
    list(groups, `Discarded ${counted(groups.length, "message")}, kept for: soda peek <queue> --discarded`);
}

function selectorOf(target: string | undefined, options: Options): GroupSelector | undefined {
  const { key, all } = options;
  if ([target, options.queue, all].filter((given) => given !== undefined).length > 1) {
    throw new CommandError("usage", "groups are selected in more than one way", HOW_TO_SELECT);
  }
  const group = target !== undefined && isUuid(target) ? target : undefined;
  const queue = group ? undefined : (target ?? options.queue);
  if (queue !== undefined) return key === undefined ? { queue } : { queue, key };
  if (key !== undefined) throw new CommandError("usage", "--key needs a queue", HOW_TO_SELECT);
  if (group) return { group };
  return all ? { all } : undefined;
}

async function askForSelector(options: Options): Promise<never> {
  const { waiting } = await withExistingBroker(options, "looking for parked groups", (broker) =>
    broker.status(),
  );
  const lines = waiting.filter(({ reason }) => reason === "parked").flatMap(waitLines);
  note(...(lines.length > 0 ? lines : ["No group is parked."]), "");
  throw new CommandError("usage", "say which groups to discard from", HOW_TO_SELECT);
}

function list(groups: ResolvedGroup[], heading: string): void {
  if (groups.length === 0) {
    print("No group is parked.");
    return;
  }
  const rows = groups
    .slice(0, LISTED_GROUPS)
    .map(({ group, queue, key, messageId, type }) => [group, queue, key ?? "-", messageId, type]);
  print(heading, "", table(["GROUP", "QUEUE", "KEY", "MESSAGE", "TYPE"], rows));
  if (groups.length > rows.length) print(`and ${counted(groups.length - rows.length, "more group")}`);
}
