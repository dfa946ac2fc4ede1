import net from "node:net";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { z } from "zod";
import { endpoint, procedure } from "../../dist/index.js";
import { eventually, unique } from "../support/lab.js";
import { useSite } from "./support.js";

const site = useSite();
const { lab, expose } = site;

/** In one write, so that they arrive together. Returns the bodies of the answers. */
async function together(method: string, calls: [input: object, key?: string, headers?: string][]) {
  const requests = calls.map(([input, key = site.key, headers = ""], i) => {
    const body = JSON.stringify(input);
    const last = i === calls.length - 1 ? "connection: close\r\n" : "";
    return `POST /api/${method} HTTP/1.1\r\nhost: a\r\nauthorization: Bearer ${key}\r\n${headers}${last}content-length: ${body.length}\r\n\r\n${body}`;
  });
  const socket = net.connect(Number(new URL(site.url).port), "127.0.0.1");
  socket.write(requests.join(""));
  return (await text(socket))
    .split(/HTTP\/1\.1 .*?\r\n\r\n/s)
    .slice(1)
    .map((body) => JSON.parse(body));
}

const look = (
  volatility: string,
) => `function ${volatility}_look(n int) returns json language plpgsql ${volatility} as $$ begin
  if n < 0 then raise 'negative'; end if;
  if n = 0 then perform pg_advisory_xact_lock_shared(1); end if;
  return json_build_array(n, current_setting('soda.web_caller')::json ->> 'name', pg_backend_pid() || now()::text); end $$`;

test("calls of a stable function share a transaction only with their own caller's, and volatile ones never", async () => {
  for (const volatility of ["stable", "volatile"]) await expose(look(volatility));
  const other = await lab.value("select soda.create_key('other', '{api}')");
  const calls = [[{ n: 1 }], [{ n: 2 }, other], [{ n: 3 }], [{ n: 4 }, other]];
  const transactions = async (method: string) => {
    const answers = await together(method, calls);
    expect(answers.map(([n, caller]) => `${n} ${caller}`)).toEqual([
      "1 tester",
      "2 other",
      "3 tester",
      "4 other",
    ]);
    return answers.map(([, , transaction]) => answers.findIndex((answer) => answer[2] === transaction));
  };
  await eventually(() => transactions("stable_look")).toEqual([0, 1, 0, 1]);
  expect(await transactions("volatile_look")).toEqual([0, 1, 2, 3]);
});

test("a call that fails or waits does so alone", async () => {
  for (const name of ["failing", "waiting"])
    await lab.rows("select soda.expose('api', 'stable_look', $1)", name);
  expect(await together("failing", [[{ n: 1 }], [{ n: -1 }], [{ n: 3 }]])).toMatchObject([
    { 0: 1 },
    { detail: "negative" },
    { 0: 3 },
  ]);

  const holder = await lab.connect();
  const { waiting } = await holder.transaction(async (tx) => {
    await tx.query("select pg_advisory_xact_lock(1)");
    const [waiting, ...others] = [0, 1, 2].map((n) => site.call("waiting", { n }));
    expect(await Promise.all(others)).toMatchObject([{ 0: 1 }, { 0: 2 }]);
    return { waiting };
  });
  expect(await waiting).toMatchObject({ 0: 0 });
});

test("a caller's posts share a commit, but not a fault, a wait or another caller's role", async () => {
  const role = unique("stranger");
  await lab.admin.query(`
    create role ${role} role current_user;
    select soda.create_queue(name), soda.create_service(name, name, '{DEFAULT}'), soda.expose_service('api', name)
    from unnest('{open,stuck}'::text[]) name`);
  const stranger = await lab.value(`select soda.create_key('${role}', '{api}', '${role}')`);
  const path = "services/open/messages?type=DEFAULT";
  const bodies = () =>
    lab.value("select string_agg(convert_from(body, 'UTF8'), '' order by body) from soda.message");

  const answers = await together(path, [[[1]], [[2]], [[0], stranger], [[3]], [[4]]]);
  expect(answers.map(({ status }) => status)).toEqual([undefined, undefined, 403, undefined, undefined]);
  expect(await bodies()).toBe("[1][2][3][4]");
  expect(await lab.value("select count(distinct xmin::text)::int from soda.message")).toBeLessThan(4);

  const post = (service: string, n: number, more = "") =>
    site.post(`/api/services/${service}/messages?type=DEFAULT${more}`, [n]).then(({ status }) => status);
  const holder = await lab.connect();
  const { waiting } = await holder.transaction(async (tx) => {
    await tx.query("select pg_advisory_xact_lock(soda.service_lock('stuck', false))");
    const [waiting, ...others] = [
      post("stuck", 5),
      post("open", 6),
      post("open", 0, `&key=${"k".repeat(5000)}`),
      post("open", 7),
    ];
    expect(await Promise.all(others)).toEqual([202, 400, 202]);
    return { waiting };
  });
  expect(await waiting).toBe(202);
  expect(await bodies()).toBe("[1][2][3][4][5][6][7]");

  const keyed = (n: number, key: string) => [[n], site.key, `idempotency-key: ${key}\r\n`];
  await lab.rows("delete from soda.message");
  await together(path, [[[0]], keyed(1, "a"), keyed(2, "b"), keyed(1, "a"), [[3]], keyed(4, "c")]);
  expect(await bodies()).toBe("[0][1][2][3][4]");
  expect(await lab.value("select count(distinct xmin::text)::int from soda.message")).toBeLessThan(4);
  const again = await together(path, [[[5]], keyed(2, "b"), keyed(6, "d"), keyed(9, "c"), keyed(7, "e")]);
  expect(again.map(({ code, links }) => code ?? links.service)).toEqual([
    ...Array(3).fill("/api/services/open"),
    "idempotency_key_reused",
    "/api/services/open",
  ]);
  expect(await bodies()).toBe("[0][1][2][3][4][5][6][7]");
});

test("posts whose connection is lost at their commit are not sent again", async () => {
  await lab.admin.query(`
    select soda.create_queue('lost'), soda.create_service('lost', 'lost', '{DEFAULT}'), soda.expose_service('api', 'lost');
    create sequence commits;
    create function cut() returns trigger language plpgsql as $$
      begin perform pg_terminate_backend(pg_backend_pid()), pg_sleep(9) where nextval('commits') = 1; return null; end $$;
    create constraint trigger cut after insert on soda.message initially deferred for each row execute function cut()`);
  const answer = await site.post("/api/services/lost/messages?type=DEFAULT", [1]);
  await lab.rows("drop function cut cascade");
  expect(answer.body).toMatchObject({ status: 503, code: "outcome_unknown" });
  expect(await lab.admin.peek("lost")).toEqual([]);
});

test("a call or a post whose caller has gone before it had a connection is not made", async () => {
  await lab.admin.query(`
    create table made (n int);
    select soda.create_queue('late'), soda.create_service('late', 'late', '{DEFAULT}'), soda.expose_service('api', 'late')`);
  const messages = "services/late/messages?type=DEFAULT";
  await expose(
    "function make(n int) returns void language sql as 'select pg_advisory_xact_lock_shared(2); insert into made values (n)'",
  );
  const host = await lab.connect({ connections: 1 });
  const url = new URL(await host.listen({ port: 0 }));
  const request = (n: number, path: string) =>
    `POST /api/${path} HTTP/1.1\r\nhost: a\r\nauthorization: Bearer ${site.key}\r\ncontent-length: 7\r\n\r\n{"n":${n}}`;
  const make = (n: number, path = "make") =>
    fetch(`${url}api/${path}`, {
      method: "POST",
      headers: { authorization: `Bearer ${site.key}` },
      body: `{"n":${n}}`,
    });
  await make(0, messages);
  const { first } = await host.transaction(async (tx) => {
    await tx.query("select pg_advisory_xact_lock(2)");
    const first = make(1);
    await eventually(() => lab.rows("select from pg_locks where objid = 2 and not granted")).toHaveLength(1);
    for (const path of ["make", messages])
      await text(net.connect(Number(url.port), "127.0.0.1").end(request(2, path)));
    return { first };
  });
  await Promise.all([first, make(3), make(3, messages)]);
  const posted = "select string_agg(convert_from(message_body, 'UTF8'), '') from soda.peek('late', 9)";
  expect(await lab.value(posted)).toBe('{"n":0}{"n":3}');
  expect(await lab.value("select array_agg(n order by n) from made")).toEqual([1, 3]);
});

test("a long value is read whole, and a result past the limit says whether the call took effect", async () => {
  await lab.admin.query("create type quoted as (a text[]); create table effect ()");
  await expose(
    `function quotes() returns quoted language sql stable return row(array[repeat('"', 2000000)])::quoted`,
  );
  expect((await site.call("quotes")).a[0] === '"'.repeat(2_000_000)).toBe(true);
  const body =
    "language sql as $$ insert into effect default values; select repeat(repeat('x', 1024), 129 * 1024) $$";
  await expose(`function huge_set() returns setof text ${body}`);
  expect((await site.post("/api/huge_set")).body).toMatchObject({ status: 422, code: "result_too_large" });
  expect(await lab.rows("select from effect")).toEqual([]);
  await expose(`function huge() returns text ${body}`);
  expect((await site.post("/api/huge")).body).toMatchObject({
    code: "result_lost",
    detail: expect.stringContaining("took effect"),
  });
  expect(await lab.rows("select from effect")).toHaveLength(1);
});

test("a connection that keeps its caller never lends it to the next, even after a failure", async () => {
  const url = await (await lab.connect({ connections: 1 })).listen({ port: 0 });
  const second = await lab.value("select soda.create_key('second', '{api}')");
  const ask = async (key: string, n: number) => {
    const request = {
      method: "POST",
      headers: { authorization: `Bearer ${key}` },
      body: JSON.stringify({ n }),
    };
    return (await (await fetch(`${url}/api/volatile_look`, request)).json())[1];
  };
  const callers = [];
  for (const [key, n] of [
    [site.key, 1],
    [site.key, 1],
    [second, -1],
    [second, 1],
    [second, -1],
    [second, 1],
    [site.key, 1],
  ])
    callers.push(await ask(key, n));
  expect(callers).toEqual(["tester", "tester", undefined, "second", undefined, "second", "tester"]);
});

test("nothing that a call leaves on its session reaches the next, however it is made or ends", async () => {
  const role = unique("tenant");
  await lab.admin.query(`
    create role ${role} role current_user;
    create table audited (n int); grant all on audited to ${role};
    create function audit() returns trigger language plpgsql as $$ begin
      assert current_setting('app.tenant') = 'a' and current_user = '${role}'; return null; end $$;
    create constraint trigger audit after insert on audited initially deferred for each row execute function audit();
    create function litter(fails boolean) returns int language plpgsql as $$ begin
      set app.tenant = 'a'; set search_path = pg_temp, public; set statement_timeout = '1h'; set role ${role};
      listen gossip; perform pg_advisory_lock(77); execute 'prepare mine as select 1';
      execute 'declare held cursor with hold for select 1'; create temp table scratch ();
      insert into audited values (1);
      if fails then raise 'failed'; end if;
      return 1; end $$;
    create function litter_set(fails boolean) returns setof int language sql as 'select litter(fails)';
    create function litter_stable(fails boolean) returns text language plpgsql stable as $$ begin
      return set_config('app.tenant', 'a', false); end $$;
    create function leftovers() returns text[] language sql return array(
      select current_setting('app.tenant', true) where current_setting('app.tenant', true) <> ''
      union all select name from pg_settings where name = 'search_path' and source = 'session'
      union all select 'timeout' where current_setting('statement_timeout') <> '30s'
      union all select 'role' where current_user <> session_user
      union all select pg_listening_channels()
      union all select 'lock' from pg_locks where objid = 77 and pid = pg_backend_pid()
      union all select name from pg_prepared_statements where from_sql
      union all select name from pg_cursors where is_holdable
      union all select 'table' where to_regclass('scratch') is not null);
    select soda.expose('api', name) from unnest('{litter,litter_set,litter_stable,leftovers}'::text[]) name`);
  const host = await lab.connect({ connections: 1 });
  const run = async ({ fails }, ctx) => (await ctx.query("select litter($1)", [fails])).rowCount;
  const input = z.object({ fails: z.boolean() });
  await host.start([endpoint("api", { methods: { litter_code: procedure("litter_code", { input, run }) } })]);
  const url = await host.listen({ port: 0 });
  const post = (method: string, body: object, headers = {}) =>
    fetch(`${url}/api/${method}`, {
      method: "POST",
      headers: { authorization: `Bearer ${site.key}`, ...headers },
      body: JSON.stringify(body),
    });
  const asRole = await site.bearer(`'{api}', '${role}'`);
  for (const method of ["litter", "litter_set", "litter_stable", "litter_code"])
    for (const headers of [{}, asRole, { ...asRole, "idempotency-key": method }])
      for (const fails of [true, false]) {
        const { status } = await post(method, { fails }, headers);
        expect(status, method).toBe(fails && method !== "litter_stable" ? 422 : 200);
        expect(await (await post("leftovers", {})).json(), method).toEqual([]);
        if (method === "litter_stable") break;
      }
});
