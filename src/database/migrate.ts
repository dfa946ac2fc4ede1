import { SodaError } from "../errors.js";
import { type Kernel, readKernel } from "./kernel-files.js";
import { BEGIN, type Session } from "./session.js";
import { needingRight } from "./translate-error.js";

export interface Migration {
  readonly outcome: "installed" | "upgraded" | "unchanged";
  readonly version: string;
}

interface Installation {
  version: string;
  migrations: number;
  digest: string;
}

/**
 * Begins a transaction that holds soda.lock_key('catalog', 0), which does not exist before the first
 * install. A process that stalls in it must not hold up every other's start.
 */
export const BEGIN_CATALOG_CHANGE = `${BEGIN};
  set local idle_in_transaction_session_timeout = '30s';
  select pg_advisory_xact_lock(x'50DA000100000000'::bigint)`;

const AS_OWNER = 'Run "soda migrate" as the role that owns the schema.';

/** For sql/finish/revoke_defaults.sql. */
const NOTE_KNOWN_OBJECTS = `
  select set_config('soda.known_objects', array(
    select oid from pg_namespace where nspname = 'soda'
    union all select oid from pg_class where relnamespace = to_regnamespace('soda')
    union all select oid from pg_proc where pronamespace = to_regnamespace('soda'))::text, true)`;

/** What a superuser's upgrade added would otherwise be its own, and closed to the owner. */
const BECOME_OWNER = `
  select set_config('role', tableowner, true) from pg_tables
  where schemaname = 'soda' and tablename = 'broker' and tableowner <> current_user;`;

/** Installs or upgrades the `soda` schema in one transaction. An unchanged start runs no DDL. */
export async function migrate(session: Session, { checkOnly = false } = {}): Promise<Migration> {
  const kernel = readKernel();
  let found = await readInstallation(session);
  if (found && isCurrent(found, kernel)) return { outcome: "unchanged", version: found.version };
  if (checkOnly) {
    const state = found ? `from version ${found.version}` : "not installed";
    throw new SodaError("schema_mismatch", `the soda schema is ${state}`, { hint: AS_OWNER });
  }

  await session.script(BEGIN_CATALOG_CHANGE);
  found = await readInstallation(session);
  if (found && isCurrent(found, kernel)) return { outcome: "unchanged", version: found.version };
  await session.script(NOTE_KNOWN_OBJECTS);
  if (!found) await createSchema(session);
  const script = [
    BECOME_OWNER,
    // Views and inlined functions look their names up now, and must find nobody else's.
    "set local check_function_bodies = off; set local search_path = pg_catalog, pg_temp;",
    ...kernel.migrations.slice(found?.migrations),
    kernel.routines,
  ];
  await needingRight("upgrade the soda schema", AS_OWNER, () => session.script(script.join("\n")));
  await session.call(
    "update soda.broker set version = $1, migrations = $2, digest = $3",
    [[kernel.version, kernel.migrations.length, kernel.digest]],
    "unnamed",
  );
  await session.query("commit");
  return { outcome: found ? "upgraded" : "installed", version: kernel.version };
}

async function readInstallation(session: Session): Promise<Installation | undefined> {
  // A plain query, because a catalog cache could be older than the lock we have just waited for.
  const { rowCount } = await session.script(
    "select from pg_tables where schemaname = 'soda' and tablename = 'broker'",
  );
  if (rowCount === 0) return undefined;
  const hint = "As Soda's owner, run soda.grant_send or soda.grant_receive for it.";
  const read = () => session.script<Installation>("select version, migrations, digest from soda.broker");
  return (await needingRight("use Soda", hint, read)).rows[0];
}

/** In a rolling deploy an older process leaves a newer kernel alone, as long as the tables are the same. */
function isCurrent(found: Installation, kernel: Kernel): boolean {
  if (found.migrations > kernel.migrations.length) {
    throw new SodaError(
      "schema_mismatch",
      `the soda schema is from version ${found.version}, newer than ${kernel.version}`,
      {
        hint: "Upgrade the pg-soda package.",
      },
    );
  }
  // Only when it matters, since the first comparison loads a collation.
  const isNewer = () => found.version.localeCompare(kernel.version, "en", { numeric: true }) > 0;
  return found.migrations === kernel.migrations.length && (found.digest === kernel.digest || isNewer());
}

async function createSchema(session: Session): Promise<void> {
  const { rows } = await session.script(`
    select current_setting('server_version_num')::int >= 150000 as recent, current_setting('server_version') as version,
      current_setting('server_encoding') as encoding, exists (select from pg_namespace where nspname = 'soda') as present`);
  const { recent, version, encoding, present } = rows[0] ?? {};
  // SQL_ASCII converts nothing, so it too can hold any body.
  if (!recent || !["UTF8", "SQL_ASCII"].includes(encoding)) {
    throw new SodaError("database_unsupported", `this is PostgreSQL ${version} with encoding ${encoding}`, {
      hint: "Use PostgreSQL 15 or later, and a database with encoding UTF8.",
    });
  }
  if (present) return;
  const hint =
    'Grant it CREATE on the database, or have an administrator run "create schema soda authorization <role>".';
  await needingRight("create the soda schema", hint, () => session.script("create schema soda"));
}
