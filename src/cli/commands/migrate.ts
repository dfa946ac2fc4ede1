import { type ReportOptions, withBroker } from "../database.js";
import { print, printJson } from "../output.js";

const SENTENCES = {
  installed: "Installed the soda schema, version",
  upgraded: "Upgraded the soda schema to version",
  unchanged: "The soda schema is up to date, at version",
};

export async function migrate(options: ReportOptions): Promise<void> {
  const migration = await withBroker(options, async (broker) => broker.migration);
  if (options.json) printJson(migration);
  else print(`${SENTENCES[migration.outcome]} ${migration.version}.`);
}
