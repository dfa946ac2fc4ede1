import { matchArguments } from "../arguments.js";
import { TsqlError, unsupported } from "../errors.js";
import { parseWith } from "../syntax/batches.js";
import { parameters } from "../syntax/routines.js";
import type { Of, Parameter } from "../syntax/statement-tree.js";
import { literal } from "../translate/sql.js";
import type { Frame } from "./frame.js";
import type { Machine } from "./machine.js";

const LOCK_POLL_MS = 10;

/** Exact where it can be, since applications name their own procedures sp_ too. */
const SYSTEM_NAME = new RegExp(
  `^(xp_.*|sp_(${[
    "OA(Create|Destroy|Method|[GS]etProperty|GetErrorInfo)|MSforeach(db|table)|trace_.*|xml_(prepare|remove)document",
    "(add|drop)(message|linkedserver|linkedsrvlogin|login|user|role|type|server)|(add|update|delete|start|stop)_job.*",
    "(add|attach)_schedule|add_alert|(attach|detach)_db|help(text|db|index|file)?|who2?|lock|rename(db)?|spaceused",
    "serveroption|dboption|settriggerorder|set_session_context|grantdbaccess|change_users_login|cdc_.*|updatestats",
    "delete_(database_)?backuphistory|purge_jobhistory|fulltext_database|db_vardecimal_storage_format|readerrorlog",
  ].join("|")}))$`,
  "i",
);

const OWNER = "@LockOwner varchar(32) = 'Transaction'";
const SIGNATURES: Record<string, string> = {
  sp_getapplock: `@Resource nvarchar(255), @LockMode varchar(32), ${OWNER}, @LockTimeout int = NULL, @DbPrincipal sysname = 'public'`,
  sp_releaseapplock: `@Resource nvarchar(255), ${OWNER}, @DbPrincipal sysname = 'public'`,
};

/** Undefined unless it is one of those that take and release application locks. */
export function lockParameters(name: string): Parameter[] | undefined {
  const key = name.toLowerCase();
  return Object.hasOwn(SIGNATURES, key) ? parseWith(SIGNATURES[key] as string, parameters) : undefined;
}

export function isSystemProcedure(name: string): boolean {
  return /^sp_executesql$/i.test(name) || Boolean(lockParameters(name) ?? systemProcedureRefusal(name));
}

/** For a name that looks like one of SQL Server's own procedures, and that the database does not have. */
export function systemProcedureRefusal(name: string): TsqlError | undefined {
  if (/^sp_send_dbmail$/i.test(name))
    return unsupported(
      name,
      "Send a message to a TypeScript service, whose external handler sends the mail.",
    );
  return SYSTEM_NAME.test(name)
    ? unsupported(`The system procedure ${name}`, "Do it in PostgreSQL's own SQL, or leave it out.")
    : undefined;
}

/** sp_getapplock and sp_releaseapplock, on advisory locks. Returns the status. */
export async function applicationLock(
  node: Of<"exec">,
  name: string,
  declared: Parameter[],
  machine: Machine,
  frame: Frame,
): Promise<number> {
  const { connection, unlocks } = machine;
  const wanted = matchArguments(name, declared, node.args).map(({ value, type }) => [value, type] as const);
  const values = await machine.evaluate(node.args, wanted, frame);
  const take = declared.length === 5;
  const [resource, mode, owner, timeout] = take ? values : [values[0], "exclusive", values[1]];
  const ofSession = owner?.toLowerCase() === "session";
  if (resource == null || (!ofSession && connection.depth === 0)) return -999;
  if (ofSession && connection.session.pooled)
    throw unsupported("A session's application lock through a pooler", "Use @LockOwner = 'Transaction'.");
  const key = `(soda.lock_key('application', hashtext(${literal(resource)})))`;
  const ask = async (call: string) =>
    (await connection.run([{ text: `select ${call}` }], !ofSession)).rows[0]?.[0];
  // All its connections share one session, so the lock would exclude none of them.
  if (ofSession && (await ask("current_setting('soda.single_session', true)")) === "on")
    throw unsupported(
      "A session's application lock on the embedded engine",
      "Use @LockOwner = 'Transaction'.",
    );

  if (!take) {
    // PostgreSQL keeps a transaction's lock until it ends.
    if (!ofSession) return 0;
    const place = unlocks.findLastIndex((call) => call.endsWith(key));
    if (place < 0)
      throw new TsqlError(
        1223,
        `Cannot release the application lock (Resource: '${resource}') because it is not currently held.`,
      );
    await ask(unlocks.splice(place, 1)[0] as string);
    return 0;
  }
  if (!/^(shared|exclusive|update)$/i.test(mode ?? ""))
    throw unsupported(`The lock mode ${mode}`, "Use Shared or Exclusive.");
  const suffix = `${mode?.toLowerCase() === "shared" ? "_shared" : ""}${key}`;
  const lock = `advisory_${ofSession ? "" : "xact_"}lock${suffix}`;
  const limit = Number(timeout ?? connection.lockTimeoutMs);
  let status = 0;
  for (const deadline = performance.now() + limit; (await ask(`pg_try_${lock}`)) !== "t"; ) {
    status = 1;
    if (limit < 0) {
      // Waiting in the server lets it find a deadlock.
      await ask(`pg_${lock}`);
      break;
    }
    if (performance.now() >= deadline) return -1;
    await machine.sleep(LOCK_POLL_MS);
  }
  if (ofSession) unlocks.push(`pg_advisory_unlock${suffix}`);
  return status;
}
