import { hash, randomBytes } from "node:crypto";
import type { IncomingMessage } from "node:http";
import type { Queryable } from "../../definitions/query.js";
import { type Access, unauthenticated } from "../../net/access.js";
import type { Authenticator } from "../../net/authenticator.js";
import { SharedRun } from "../../runtime/shared-run.js";
import { forbidden } from "../refusals.js";

const LINK = "link_";
const SESSION = "session_";
export const LINK_MINUTES = 10;
const SESSION_MS = 12 * 3_600_000;

const INSERT = `
  with expired as (delete from soda.console_session where expires_at < now())
  insert into soda.console_session (hash, key_id, key_hash, expires_at)
  values ($1, $2, $3, now() + $4 * interval '1 millisecond')`;

const DELETE_KEYLESS = "delete from soda.console_session where key_id is null";

const DELETE = "delete from soda.console_session where hash = $1 returning true";

// A session is only as good as its key, so revoking or rotating the key ends it.
const FIND = `
  select encode(s.hash, 'hex') as digest, k.name from soda.console_session s left join soda.web_key k on k.id = s.key_id
  where s.hash = any($1) and s.expires_at > now() and (
    s.key_id is null or k.admin and k.hash = s.key_hash and coalesce(k.expires_at > now(), true))`;

/** An address that signs one browser in. The secret is in the fragment, which no browser sends or proxy logs. */
export async function oneTimeLink(database: Queryable, address: string): Promise<string> {
  return `${address}/console/#${await store(database, LINK, null, LINK_MINUTES * 60_000)}`;
}

/** Ends every link, and each session that one opened. No key can be revoked to do so. */
export async function endLinks(database: Queryable): Promise<void> {
  await database.query(DELETE_KEYLESS, []);
}

/** Who may use the console. A browser trades its key for a session, and so keeps no key. Every host knows each session. */
export class Sessions {
  readonly #wanted: Buffer[] = [];
  /** As with keys, a flood of wrong secrets costs one query at a time. */
  readonly #known = new SharedRun(async () => {
    const { rows } = await this.pool.query(FIND, [this.#wanted.splice(0)]);
    return new Map<string, { name: string | null }>(rows.map((row) => [row.digest, row]));
  });

  constructor(
    private readonly pool: Queryable,
    private readonly authenticator: Authenticator,
  ) {}

  async open(request: IncomingMessage): Promise<{ token: string }> {
    const secret = bearerOf(request);
    if (secret.startsWith(LINK)) {
      if (!((await this.#find(secret)) && (await this.#delete(secret))))
        throw unauthenticated("That link has been used, or has expired.");
      return { token: await store(this.pool, SESSION, null, SESSION_MS) };
    }
    const { id } = await this.#operator(request);
    // It rests on the secret that was shown. A rotated one, in its grace or in the cache, must not borrow its successor's life.
    const token = await store(this.pool, SESSION, { id, hash: digestOf(secret) }, SESSION_MS);
    if (await this.#find(token)) return { token };
    await this.#delete(token);
    throw unauthenticated("That key has been rotated or revoked. Sign in with its new secret.");
  }

  /** The name of the operator's key, or null after a link. A program may send the key itself. */
  async admit(request: IncomingMessage): Promise<string | null> {
    const secret = bearerOf(request);
    if (!secret.startsWith(SESSION)) return (await this.#operator(request)).caller.name;
    const session = await this.#find(secret);
    if (!session) throw unauthenticated("The session has ended, or its key was revoked.");
    return session.name;
  }

  async close(request: IncomingMessage): Promise<void> {
    await this.#delete(bearerOf(request));
  }

  async #find(secret: string): Promise<{ name: string | null } | undefined> {
    const digest = digestOf(secret);
    this.#wanted.push(digest);
    return (await this.#known.next()).get(digest.toString("hex"));
  }

  /** True for only one of those who try at once. */
  async #delete(secret: string): Promise<boolean> {
    return (await this.pool.query(DELETE, [digestOf(secret)])).rows.length > 0;
  }

  async #operator(request: IncomingMessage): Promise<Access> {
    const access = await this.authenticator.authenticate(request);
    // The console reads as the host's role, which would undo a key's own.
    if (access.admin && access.caller.role === undefined) return access;
    throw forbidden("The console needs an operator's key with no role: soda key create NAME --admin");
  }
}

async function store(
  database: Queryable,
  prefix: string,
  key: { id: string; hash: Buffer } | null,
  lifetimeMs: number,
): Promise<string> {
  const secret = prefix + randomBytes(24).toString("base64url");
  await database.query(INSERT, [digestOf(secret), key?.id, key?.hash, lifetimeMs]);
  return secret;
}

function digestOf(secret: string): Buffer {
  return hash("sha256", secret, "buffer");
}

/** Never a Basic password or a certificate, which a browser would send by itself. */
function bearerOf({ headers }: IncomingMessage): string {
  const secret = /^bearer +(\S+)$/i.exec(headers.authorization ?? "")?.[1];
  if (!secret) throw unauthenticated("Send an operator's key as a Bearer token.");
  return secret;
}
