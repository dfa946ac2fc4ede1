import { LINKS, type LinkStatus } from "../../broker/administration/links.js";
import { printable } from "../../log.js";
import type { ReportOptions } from "../database.js";
import { age, print, printJson, printOutcome, table } from "../output.js";
import { change, read } from "../owner.js";

export async function listLinks(options: ReportOptions): Promise<void> {
  const links = await read<LinkStatus>(options, LINKS);
  if (options.json) return printJson(links);
  if (links.length === 0) return print("No links.");
  const problems = links.flatMap(({ id, status }) => (status === null ? [] : printable(`${id}: ${status}`)));
  print(linkTable(links), ...(problems.length > 0 ? ["", ...problems] : []));
}

export async function removeLink(id: number, options: ReportOptions): Promise<void> {
  await change(options, (run) => run("select soda.drop_link($1)", id));
  printOutcome(
    options,
    { removed: id },
    `Removed link ${id}. "soda status" lists any messages kept as undeliverable.`,
  );
}

export function linkTable(links: LinkStatus[]): string {
  const rows = links.map(({ id, name, kind, address, silentMs, reason }) => [
    String(id),
    name,
    kind,
    address ?? "(calls here)",
    silentMs === null ? "never" : `${age(silentMs)} ago`,
    reason ?? "ok",
  ]);
  return table(["LINK", "NAME", "KIND", "ADDRESS", "LAST CONTACT", "STATE"], rows);
}
