import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import http from "node:http";
import https from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { exportJWK, SignJWT } from "jose";
import { expect, onTestFinished, test } from "vitest";
import { contract, endpoint, messageType, procedure, service } from "../../dist/index.js";
import { soda } from "../cli/soda.js";
import { certificates } from "../support/certificates.js";
import { execute } from "../support/cluster.js";
import { eventually } from "../support/lab.js";
import { problem, useSite } from "./support.js";

const [clerk, guest] = ["clerk", "Guest"].map((name) => `${name}_${process.pid}`);
const Note = messageType("Note", "json");
const notes = service("notes", { contracts: [contract("Noting", { initiator: [Note] })] });
const own = procedure("own", {
  run: async (_, ctx) => (await ctx.query("select balance, current_user as role from account")).rows,
});

const site = useSite(async ({ admin, database }) => {
  const owner = new URL(database.options.url).username;
  await execute(
    database.superuserUrl,
    `create role ${clerk}; create role "${guest}"; grant ${clerk}, "${guest}" to ${owner}`,
  );
  await admin.query(`
    create function whoami() returns text language sql stable
      return current_user || ' ' || (current_setting('soda.web_caller')::json ->> 'name');
    create function inlined() returns int language sql immutable return 1;
    revoke execute on function inlined from public;
    create function nap(seconds float) returns void language sql as 'select pg_sleep(seconds)';
    create table account (holder text, balance int);
    insert into account values ('ann', 1), ('bob', 2);
    alter table account enable row level security;
    create policy holders on account using (holder = current_setting('soda.web_caller')::json ->> 'name');
    grant select on account to ${clerk}`);
  const methods = {
    whoami: "whoami",
    inlined: "inlined",
    nap: "nap",
    own,
    Note: { service: notes, type: Note },
  };
  const queries = { balances: { sql: "select balance from account" } };
  await admin.start([
    notes,
    endpoint("api", {
      methods,
      sendTo: [notes],
      queries,
      timeout: "1s",
      origins: ["https://app.example.com"],
    }),
  ]);
});
const { lab, post, call } = site;
const cli = (...args: string[]) => soda([...args, ...lab.database.args], { env: lab.database.env });
const bearer = (token: string) => ({ authorization: `Bearer ${token}` });

async function scratch() {
  const directory = await mkdtemp(join(tmpdir(), "soda-"));
  onTestFinished(() => rm(directory, { recursive: true }));
  return directory;
}

test("without credentials only /health answers, and nothing says what exists", async () => {
  expect(await (await fetch(`${site.url}/health`)).json()).toEqual({ status: "ok" });
  for (const path of [
    "/",
    "/api",
    "/api?wsdl",
    "/api/openapi.json",
    "/api/whoami",
    "/other",
    "/api/queries/balances",
  ]) {
    const { status, headers } = await fetch(site.url + path);
    expect([status, headers.get("www-authenticate")]).toEqual([
      401,
      expect.stringMatching(/^Basic .*Bearer$/),
    ]);
  }
  for (const authorization of ["Bearer wrong", "Digest x", "Basic !", "Bearer a.b.c", ""])
    expect((await post("/api/whoami", {}, { authorization })).status).toBe(401);
  expect((await site.fetch("/other")).status).toBe(403);
  expect((await site.fetch("/other", { headers: await site.bearer("admin => true") })).status).toBe(404);
});

test("a key is made, used as a Bearer token or a Basic password, kept only as a hash, and revoked", async () => {
  const { key } = JSON.parse(
    (await cli("key", "create", "till", "--allow", "api", "--role", guest, "--json")).stdout,
  );
  expect(await call("whoami", {}, bearer(key))).toBe(`${guest} till`);
  expect(await call("whoami", {}, { authorization: `basic ${btoa(`anyone:${key}`)}` })).toBe(`${guest} till`);
  expect(await lab.value("select string_agg(k::text, '') from soda.web_key k")).not.toContain(key.slice(-20));
  expect((await cli("key", "list")).stdout).toMatch(new RegExp(`till +api +${guest}`));
  await cli("key", "revoke", "till");
  await eventually(async () => (await post("/api/whoami", {}, bearer(key))).status).toBe(401);
  expect(
    await post("/api/whoami", {}, await site.bearer("'{api}', expires_in => '1 microsecond'")),
  ).toMatchObject(problem(401, "expired"));
  await expect(site.bearer("role => 'pg_monitor'")).rejects.toThrow("may not become");
});

test("a rotated key is the same caller, and a new key of the same name is not", async () => {
  const create = () => lab.value("select soda.create_key('rotating', '{api}')");
  const ask = async (key: string) => {
    const { status, headers } = await post("/api/whoami", {}, { ...bearer(key), "idempotency-key": "k" });
    return [status, headers.has("idempotent-replayed")];
  };
  const first = await create();
  expect(await ask(first)).toEqual([200, false]);
  const second = (await cli("key", "rotate", "rotating")).stdout.trim();
  expect([await ask(first), await ask(second)]).toEqual([
    [200, true],
    [200, true],
  ]);
  await lab.rows("select soda.rotate_key('rotating', '0')");
  await eventually(async () => [await ask(first), await ask(second)]).toEqual([
    [401, false],
    [401, false],
  ]);
  await lab.rows("select soda.drop_key('rotating')");
  expect(await ask(await create())).toEqual([200, false]);
});

test("a role's grants and row security apply to every kind of call, and stay with no connection", async () => {
  const ann = bearer(await lab.value("select soda.create_key('ann', '{api}', $1)", clerk));
  for (let round = 0; round < 12; round++) {
    expect(await call("inlined")).toBe(1);
    expect((await post("/api/inlined", {}, ann)).status).toBe(403);
    expect(await call("own", {}, { ...ann, "idempotency-key": `${round}` })).toEqual([
      { balance: 1, role: clerk },
    ]);
    expect(await call("own")).toHaveLength(2);
  }
  expect((await site.fetch("/api/queries/balances", { headers: ann })).body).toEqual([{ balance: 1 }]);
  expect((await post("/api/Note", { body: 1 }, ann)).status).toBe(403);
  expect((await post("/api/services/notes/messages?type=Note", "1", ann)).status).toBe(403);
  await lab.rows("select soda.grant_send('notes', $1)", clerk);
  expect((await post("/api/services/notes/messages?type=Note", "1", ann)).status).toBe(202);
  expect(
    await lab.admin.transaction((tx) => tx.query(`set local role ${clerk}; select from soda.keys`)),
  ).toMatchObject({ rows: [] });
});

test("a token is accepted only from a known issuer, for us, in time, and with a permitted role", async () => {
  const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const pem = publicKey.export({ type: "spki", format: "pem" });
  const file = join(await scratch(), "issuer.pem");
  await writeFile(file, `\uFEFF${pem.replaceAll("\n", "\r\n")}`);
  const added = await cli(
    "issuer",
    "add",
    "urn:id",
    "--audience",
    "shop",
    "--allow",
    "api",
    "--public-key",
    file,
    "--role-claim",
    "groups",
    "--roles",
    clerk,
  );
  expect(added.stdout).toContain("Added");
  const sign = (claims = {}, alg = "ES256", key = privateKey) =>
    new SignJWT({
      iss: "urn:id",
      aud: "shop",
      sub: "bob",
      exp: Date.now() / 1000 + 60,
      groups: ["x", clerk],
      ...claims,
    })
      .setProtectedHeader({ alg })
      .sign(key);
  expect(await call("own", {}, bearer(await sign()))).toEqual([{ balance: 2, role: clerk }]);

  const unsigned = `${btoa('{"alg":"none"}').replaceAll("=", "")}.${(await sign()).split(".")[1]}.`;
  const stranger = generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey;
  const wrong = [
    { iss: "urn:other" },
    { aud: "other" },
    { exp: 1 },
    { exp: undefined },
    { sub: undefined },
    { groups: guest },
    { groups: undefined },
  ];
  for (const token of [
    ...wrong.map((claims) => sign(claims)),
    sign({}, "ES256", stranger),
    sign({}, "HS256", Buffer.from(pem)),
    unsigned,
  ])
    expect((await post("/api/whoami", {}, bearer(await token))).status).toBe(401);
  expect(await post("/api/whoami", {}, bearer(await sign({ iss: "urn:id/" })))).toMatchObject(
    problem(401, '"iss"'),
  );

  const keys = JSON.stringify({ keys: [await exportJWK(publicKey)] });
  const server = http.createServer((_, response) => response.end(keys)).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const create = "select soda.create_issuer($1, 'shop', '{api}', jwks_url => $2, secret => $3, role => $4)";
  await lab.rows(create, "urn:set", `http://127.0.0.1:${server.address().port}/keys`, null, guest);
  await lab.rows(create, "urn:secret", null, "s".repeat(32), guest);
  await eventually(
    async () =>
      (
        await post(
          "/api/whoami",
          {},
          bearer(await sign({ iss: "urn:secret" }, "HS256", Buffer.from("s".repeat(32)))),
        )
      ).status,
  ).toBe(200);
  expect(await call("whoami", {}, bearer(await sign({ iss: "urn:set" })))).toBe(`${guest} bob`);
  expect(
    await call("whoami", {}, bearer(await sign({ iss: "urn:secret" }, "HS256", Buffer.from("s".repeat(32))))),
  ).toBe(`${guest} bob`);
  await expect(lab.rows(create, "urn:weak", null, "short", null)).rejects.toThrow("32 bytes");
});

test("over TLS, a client certificate stands for a key", async () => {
  const { ca, server, client } = await certificates();
  const [host, till] = [server, client].map((pair) => ({ ca, ...pair }));
  const url = await (await lab.connect({ tls: host })).listen({ port: 0 });
  await lab.rows("select soda.create_key('by certificate', '{api}', $1, certificate => 'till')", clerk);
  const ask = async (tls: object) =>
    text(
      (
        await once(
          https
            .request(`${url}/api/whoami`, { method: "POST", agent: false, servername: "localhost", ...tls })
            .end(),
          "response",
        )
      )[0],
    );
  expect(JSON.parse(await ask(till))).toBe(`${clerk} by certificate`);
  expect(JSON.parse(await ask(host))).toMatchObject({ status: 401 });
  await expect(ask({ ca })).rejects.toThrow();
});

test("another site's page cannot use a browser's password, and a listed origin can call", async () => {
  const basic = { authorization: `Basic ${btoa(`:${site.key}`)}` };
  expect((await post("/api/whoami", {}, { ...basic, origin: "https://other.example.com" })).status).toBe(403);
  const origin = "https://app.example.com";
  expect(
    (await post("/api/whoami", {}, { ...basic, origin })).headers.get("access-control-allow-origin"),
  ).toBe(origin);
  const preflight = async (origin: string) =>
    (await fetch(`${site.url}/api/whoami`, { method: "OPTIONS", headers: { origin } })).status;
  expect([await preflight(origin), await preflight("https://other.example.com")]).toEqual([204, 401]);
});

test("calls are limited in time and in rate, and wrong credentials do not lock out right ones", async () => {
  expect(await post("/api/nap", { seconds: 30 })).toMatchObject(problem(504, "too long"));
  const slow = await site.bearer("'{api}', rate => 1");
  await eventually(async () => (await post("/api/whoami", {}, slow)).headers.get("retry-after")).toBe("1");
  const credentials = Array.from({ length: 60 }, (_, n) =>
    n % 20 === 0 ? site.bearer() : bearer(`guess${n}`),
  );
  const answers = await Promise.all(
    (await Promise.all(credentials)).map((headers) => post("/api/inlined", {}, headers)),
  );
  expect(answers.map(({ status }) => status)).toEqual(credentials.map((_, n) => (n % 20 === 0 ? 200 : 401)));
});

test("values are right whatever styles the database writes them in", async () => {
  const name = await lab.value("select current_database()");
  await lab.admin.query(`
    alter database ${name} set datestyle = 'German'; alter database ${name} set intervalstyle = 'sql_standard';
    alter database ${name} set bytea_output = 'escape'; alter database ${name} set extra_float_digits = 0;
    alter database ${name} set timezone = 'Asia/Kolkata'`);
  await site.expose(
    "function styled(inout a timestamptz, inout b interval, inout c bytea, inout d float8) language sql as 'select a, b, c, d'",
  );
  const url = await (await lab.connect()).listen({ port: 0 });
  const values = { a: "2030-01-02T05:30:00+05:30", b: "-P1DT2H", c: "AP8=", d: 0.1 + 0.2 };
  const response = await fetch(`${url}/api/styled`, {
    method: "POST",
    headers: bearer(site.key),
    body: JSON.stringify(values),
  });
  expect(await response.json()).toEqual(values);
});

test("soda endpoint lists, stops and removes", async () => {
  await cli("endpoint", "stop", "api");
  expect((await cli("endpoint", "list")).stdout).toMatch(/api +stopped +Note, inlined.* notes +balances/);
  await cli("endpoint", "remove", "api");
  expect(
    await lab.rows("select from soda.keys where 'api' = any(allow) union all select from soda.exposures"),
  ).toEqual([]);
});
