import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { onTestFinished } from "vitest";
import { findPostgres, scratchDirectory } from "../../support/cluster.js";
import { freshDatabase } from "../../support/engine.js";
import { openSite } from "./sites.js";

/** Dumps a site now. The result restores that dump into a new database. */
export async function backUp(site) {
  const scratch = await scratchDirectory();
  onTestFinished(scratch.remove);
  const file = join(scratch.path, "dump");
  const run = (program: string, ...args: string[]) =>
    promisify(execFile)(join(findPostgres() ?? "", program), args);
  await run("pg_dump", "-Fc", "-f", file, site.options.url);
  return async ({ asDiskImage = false } = {}) => {
    const database = await freshDatabase();
    onTestFinished(() => database.drop());
    await run("pg_restore", "--exit-on-error", "-d", database.options.url, file);
    const copy = await openSite(database.options);
    // Nothing in a disk image says that it is a copy.
    if (asDiskImage)
      await copy.query(`
      update soda.broker set fingerprint = soda.fingerprint();
      update soda.outgoing set origin = soda.origin()`);
    return copy;
  };
}
