import { type Backend, QueryError } from "./backend.js";
import { FROM_CLIENT, message } from "./protocol.js";

// RESET SESSION AUTHORIZATION does nothing in PGlite, and RESET ALL leaves the role alone.
const RESET = "set session authorization postgres; reset role; reset all";

// In the order to restore them: the user and role last, since they may forbid setting the others.
const SETTINGS = `
  select name, setting from pg_catalog.pg_settings
  where source = 'session'
    and name not in ('transaction_isolation', 'transaction_read_only', 'transaction_deferrable');
  select 'session_authorization', session_user where session_user <> 'postgres';
  select 'role', role from pg_catalog.current_setting('role') role where role <> 'none'`;

const SETS_BY_NAME =
  /\bset\s+(?:session\s+)?"?(\w+\.[\w.]+)|\bset_config\s*\(\s*'([\w.]+)'\s*,(?![^(),]*,\s*true\b)/gi;

const literal = (text: string): string => `E'${text.replace(/['\\]/g, "$&$&")}'`;

function customSettings({ named }: Tenant): string {
  return `
    select name, setting from pg_catalog.unnest(${literal(`{${[...named].filter((name) => name.includes("."))}}`)}::text[]) name,
      pg_catalog.current_setting(name, true) setting
    where setting <> '';`;
}

/** A tenant's settings no longer apply, as when its role was dropped. */
export class StaleSettings extends Error {}

/** What one connection would have to itself on a server. */
export class Tenant {
  /** Set when its settings may differ from `settings`. Reading them back takes milliseconds. */
  settingsChanged = false;
  settings: [name: string, value: string][] = [];
  /** The settings that its statements name. The server lists no custom one, and reports no call of set_config. */
  readonly named = new Set<string>();

  noteStatement(text: string): void {
    for (const [, ofSet, ofCall] of text.matchAll(SETS_BY_NAME)) this.named.add((ofSet ?? ofCall) as string);
  }
}

/** Gives each tenant its own view of the one session. Costs nothing until the session changes hands. */
export class Session {
  readonly #backend: Backend;
  readonly #tenants = new Set<Tenant>();
  #statementOwners = new Map<string, Tenant>();
  #current: Tenant | undefined;

  constructor(backend: Backend) {
    this.#backend = backend;
  }

  enter(tenant: Tenant): void {
    if (tenant === this.#current) return;
    this.vacate();
    this.#tenants.add(tenant);
    if (tenant.settings.length > 0) this.#restore(tenant);
    this.#current = tenant;
  }

  /** Puts the current tenant's settings aside, leaving the superuser and the defaults. */
  vacate(): void {
    const tenant = this.#current;
    if (!tenant) return;
    this.#current = undefined;

    const names = this.#backend.query<[string]>("select name from pg_catalog.pg_prepared_statements");
    this.#statementOwners = new Map(names.map(([name]) => [name, this.#statementOwners.get(name) ?? tenant]));

    // A statement that was prepared long ago may have run again.
    tenant.settingsChanged ||= tenant.named.size > 0;
    if (tenant.settingsChanged) tenant.settings = this.#backend.query(customSettings(tenant) + SETTINGS);
    if (tenant.settingsChanged || tenant.settings.length > 0) this.#backend.query(RESET);
    tenant.settingsChanged = false;
  }

  /** Removes what a departed tenant left behind. */
  evict(tenant: Tenant): void {
    if (!this.#tenants.delete(tenant)) return;
    this.vacate();
    this.#backend.query(RESET);
    for (const [name, owner] of this.#statementOwners) {
      if (owner !== tenant) continue;
      this.#backend.execute(message(FROM_CLIENT.close, `S${name}`));
      this.#statementOwners.delete(name);
    }
    this.#backend.execute(message(FROM_CLIENT.sync));
    this.#backend.takeOutput();
    // Channels, temporary tables, cursors and advisory locks have no one owner: they go with the last tenant.
    if (this.#tenants.size === 0) this.#backend.query("discard all");
  }

  #restore(tenant: Tenant): void {
    const calls = tenant.settings.map(
      ([name, value]) => `select pg_catalog.set_config(${literal(name)}, ${literal(value)}, false)`,
    );
    try {
      this.#backend.query(calls.join(";"));
    } catch (error) {
      throw error instanceof QueryError ? new StaleSettings(error.message) : error;
    }
  }
}
