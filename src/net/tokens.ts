import { createPublicKey } from "node:crypto";
import {
  createRemoteJWKSet,
  decodeJwt,
  errors,
  type JWTPayload,
  type JWTVerifyGetKey,
  jwtVerify,
} from "jose";
import type { Pool } from "../database/pool.js";
import { type Access, unauthenticated } from "./access.js";
import { Lookups } from "./lookups.js";

const CLOCK_TOLERANCE_S = 5;
const WITH_SECRET = ["HS256", "HS384", "HS512"];
const WITH_PUBLIC_KEY = [
  ..."RS PS ES".split(" ").flatMap((kind) => [256, 384, 512].map((bits) => kind + bits)),
  "EdDSA",
  "Ed25519",
];

interface Row {
  name: string;
  audience: string;
  jwks_url: string | null;
  public_key: string | null;
  secret: string | null;
  allow: string[];
  role: string | null;
  role_claim: string | null;
  roles: string[];
  rate: number | null;
}

interface Issuer extends Row {
  readonly source: string;
  readonly key: JWTVerifyGetKey;
}

/** Checks JSON Web Tokens against the issuers in the database. */
export class Tokens {
  /** All at once, so that a token from an unknown issuer costs no query. */
  readonly #issuers: Lookups<Map<unknown, Issuer>>;

  constructor(pool: Pool) {
    this.#issuers = new Lookups(async (_, last) => {
      const { rows } = await pool.query<Row>("select * from soda.web_issuer");
      return new Map(rows.map((row) => [row.name, issuerOf(row, last?.get(row.name))]));
    });
  }

  outdate(): void {
    this.#issuers.outdate();
  }

  async verify(token: string): Promise<Access> {
    try {
      const { iss } = decodeJwt(token);
      const issuer = (await this.#issuers.get(""))?.get(iss);
      if (!issuer)
        throw unauthenticated(
          'The token is refused: its "iss" claim is not exactly the name of a known issuer.',
        );
      const { payload } = await jwtVerify(token, issuer.key, {
        audience: issuer.audience,
        algorithms: issuer.secret === null ? WITH_PUBLIC_KEY : WITH_SECRET,
        requiredClaims: ["exp", "sub"],
        clockTolerance: CLOCK_TOLERANCE_S,
      });
      return accessOf(issuer, payload);
    } catch (error) {
      if (!isTokensFault(error)) throw error;
      throw unauthenticated(`The token is refused: ${error.message}.`);
    }
  }
}

/** A key set keeps what it has fetched. A broken key fails only its own issuer's tokens. */
function issuerOf(row: Row, last: Issuer | undefined): Issuer {
  const source = JSON.stringify(row);
  let key: JWTVerifyGetKey | undefined;
  const find: JWTVerifyGetKey = (...token) => {
    key ??= keyOf(row);
    return key(...token);
  };
  return last?.source === source ? last : { ...row, source, key: find };
}

/** The others say that the issuer's keys could not be fetched. */
function isTokensFault(error: unknown): error is Error {
  return error instanceof errors.JOSEError && !/^ERR_(JOSE_GENERIC|JWKS_(TIMEOUT|INVALID))$/.test(error.code);
}

function keyOf({ jwks_url: url, public_key: pem, secret }: Row): JWTVerifyGetKey {
  if (url !== null) return createRemoteJWKSet(new URL(url));
  if (pem === null) return () => Buffer.from(secret ?? "");
  const key = createPublicKey(pem);
  const prefix = { rsa: /^[RP]S/, ec: /^ES/, ed25519: /^Ed/ }[key.asymmetricKeyType as string];
  return ({ alg }) => {
    if (prefix?.test(alg)) return key;
    throw new errors.JOSEAlgNotAllowed("its algorithm does not fit the issuer's key");
  };
}

function accessOf({ name: issuer, allow, rate, ...rules }: Issuer, claims: JWTPayload): Access {
  const name = String(claims.sub);
  return {
    id: JSON.stringify([issuer, name]),
    caller: { name, issuer, claims, role: roleOf(rules, claims) },
    allow,
    admin: false,
    rate,
    expiresAt: ((claims.exp ?? 0) + CLOCK_TOLERANCE_S) * 1000,
  };
}

/** A token that names no permitted role must not fall through to the host's own. */
function roleOf(
  { role, role_claim: claim, roles }: Pick<Row, "role" | "role_claim" | "roles">,
  claims: JWTPayload,
) {
  if (claim === null) return role ?? undefined;
  const named = [claims[claim]].flat();
  const chosen = roles.find((candidate) => named.includes(candidate)) ?? role;
  if (chosen === null) throw unauthenticated(`The token's "${claim}" claim names no role that is allowed.`);
  return chosen;
}
