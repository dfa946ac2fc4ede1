import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { eventually } from "../support/lab.js";
import { ECHOES, echoOf, SAMPLES, TYPES } from "./samples.js";
import { problem, useSite } from "./support.js";

const site = useSite(({ admin }) =>
  admin.query(`${TYPES}; ${ECHOES} create table entry (id int primary key, note varchar(5))`),
);
const { lab, call, post, expose } = site;

/** The server writes an instant in its own zone. */
const inUtc = (value: unknown) =>
  JSON.parse(JSON.stringify(value), (_, text) => {
    const [, local, fraction = "", offset] = /^([\d-]+T[\d:]+)(\.\d+)?([+-]\d\d:\d\d)$/.exec(text) ?? [];
    return local ? `${new Date(local + offset).toISOString().slice(0, 19)}${fraction}+00:00` : text;
  });

describe("values", () => {
  test.each(Object.entries(SAMPLES))("%s comes back as it went, and so does null", async (type, values) => {
    for (const value of [...values, null]) expect(inUtc(await call(echoOf(type), { value }))).toEqual(value);
  });

  test("any text survives inside arrays inside rows", async () => {
    const text = fc.option(fc.string({ unit: fc.constantFrom(..."\"\\(){},; \n'NUL😀") }));
    const lines = fc.array(fc.record({ sku: text, tags: fc.option(fc.array(text)) }));
    const property = fc.asyncProperty(lines, async (lines) => {
      expect((await call("echo_basket", { value: { lines } })).lines).toMatchObject(lines);
    });
    await fc.assert(property, { seed: 7, numRuns: 40 });
  });

  test("a long number keeps every digit, even when it is not sent as a string", async () => {
    expect(await call("echo_bigint", '{"value": 9007199254740993}')).toBe("9007199254740993");
    expect(await call("echo_numerics", '{"value": [0.12345678901234567890123, 1e3]}')).toEqual([
      "0.12345678901234567890123",
      "1000",
    ]);
    expect(
      (await post("/api/echo_jsonb", '{"value": {"n": 12345678901234567890.5, "s": "1e999"}}')).text,
    ).toBe('{"n": 12345678901234567890.5, "s": "1e999"}');
  });

  test("a number keeps its scale, and 5.0 is whole", async () => {
    expect(await call("echo_numeric", '{"value": 1.50}')).toBe("1.50");
    expect((await post("/api/echo_jsonb", '{"value": [1.50, "\\"2.0"]}')).text).toBe('[1.50, "\\"2.0"]');
    expect([
      await call("echo_integer", '{"value": 5.0}'),
      await call("echo_bigint", '{"value": 5.0}'),
    ]).toEqual([5, "5"]);
    expect(await call("echo_date", { value: "2030-01-01+01:00" })).toBe("2030-01-01");
  });

  test("an array may have more dimensions, and a time any offset", async () => {
    expect(
      await call("echo_integers", {
        value: [
          [1, 2],
          [3, null],
        ],
      }),
    ).toEqual([
      [1, 2],
      [3, null],
    ]);
    expect(inUtc(await call("echo_timestamptz", { value: "2030-06-01T12:00:00+05:30" }))).toBe(
      "2030-06-01T06:30:00+00:00",
    );
    await expose(`function long_ago() returns timestamptz language sql as $$
      select set_config('timezone', 'Asia/Kolkata', true); select '1850-01-01 00:00:00.5Z'::timestamptz $$`);
    expect(await call("long_ago")).toBe("1850-01-01T00:00:00.5+00:00");
  });

  test.each([
    ["integer", "5", "body.value must be a whole number"],
    ["integer", 1.5, "body.value must be a whole number"],
    ["integer", 2 ** 31, "out of range"],
    ["bigint", "1.5", "must be a whole number"],
    ["text", 5, "must be a string"],
    ["text", "a\0b", "zero byte"],
    ["boolean", "yes", "true or false"],
    ["date", "01/02/03", "such as 2030-01-31"],
    ["date", "2030-02-30", "body.value: date/time field value out of range"],
    ["timestamptz", "2030-01-31T09:30:00", "with an offset"],
    ["timestamp", "2030-01-31T09:30:00+02:00", "with no offset"],
    ["uuid", "nope", "body.value: invalid input syntax for type uuid"],
    ["bytea", "not base64!", "base64"],
    ["bytea", "QUJDR", "base64"],
    ["mood", "cross", '["glad","so so"]'],
    ["price", "-1", "body.value is not a value that its type allows"],
    ["basket", { lines: [{ quantity: "two" }] }, "body.value.lines[0].quantity must be"],
    ["item", { skew: "a" }, 'unknown field "skew"'],
  ])("%s refuses %j", async (type, value, detail) => {
    expect(await post(`/api/${echoOf(type)}`, { value })).toMatchObject(
      problem(400, detail, "invalid_input"),
    );
  });
});

describe("routines", () => {
  test("arguments go by name, and those with defaults may be left out", async () => {
    await expose(`function greet(who text, greeting text default 'hello', variadic marks text[] default '{.}')
      returns text language sql return greeting || ' ' || who || array_to_string(marks, '')`);
    expect(await call("greet", { who: "you" })).toBe("hello you.");
    expect(await call("greet", { marks: ["?", "!"], who: "you" })).toBe("hello you?!");
    expect(await call("greet", { who: "you", greeting: null })).toBe(null);
    expect(await post("/api/greet", {})).toMatchObject(problem(400, "body.who is required"));
    expect(await post("/api/greet", { who: "you", greting: "hi" })).toMatchObject(
      problem(400, "who, greeting, marks"),
    );
    await expose("function plus(int, int) returns int language sql return $1 + $2");
    expect(await call("plus", { arg1: 1, arg2: 2 })).toBe(3);
  });

  test("WS-5: a result is a value, output parameters, a result set, cursors or nothing", async () => {
    await expose(
      "function divide(a int, b int, out whole int, out rest int) language sql as 'select a / b, a % b'",
    );
    await expose(
      "function upto(n int) returns table (i int, square bigint) language sql as 'select i, i * i from generate_series(1, n) i'",
    );
    await expose("function evens(n int) returns setof int language sql as 'select generate_series(0, n, 2)'");
    await expose("function nothing() returns void language sql as ''");
    await expose(`procedure report(n int, inout total int, out first refcursor, inout second refcursor default null) language plpgsql as $$
      begin
        total := total + n;
        open first for select i, i::numeric / 2 > 0 as i, 'glad'::mood from generate_series(1, n) i;
        open second for select 1 where false;
      end $$`);
    expect(await call("divide", { a: 7, b: 2 })).toEqual({ whole: 3, rest: 1 });
    expect(await call("upto", { n: 2 })).toEqual([
      { i: 1, square: "1" },
      { i: 2, square: "4" },
    ]);
    expect(await call("upto", { n: 0 })).toEqual([]);
    expect(await call("evens", { n: 4 })).toEqual([0, 2, 4]);
    expect(await call("nothing")).toBe(null);
    expect(await call("report", { n: 1, total: 5 })).toEqual({
      total: 6,
      first: [{ i: 1, i_2: true, mood: "glad" }],
      second: [],
    });
  });

  test("a method follows DDL, even in the middle of its second", async () => {
    await lab.admin.query("create table stock (sku text); insert into stock values ('a')");
    await expose("function all_stock() returns setof stock language sql as 'select * from stock'");
    expect(await call("all_stock")).toEqual([{ sku: "a" }]);
    await lab.admin.query("alter table stock add amount int default 3");
    expect(await call("all_stock")).toEqual([{ sku: "a", amount: 3 }]);
    await lab.admin.query(
      "drop function all_stock; create function all_stock(n int) returns int language sql return n",
    );
    await eventually(async () => (await post("/api/all_stock", { n: 4 })).body).toBe(4);
  });

  test("dropping a routine does not publish its overload", async () => {
    await lab.admin.query(`
      create function cost(id int) returns int language sql return 1;
      create function cost(id int, own boolean) returns int language sql return 2;
      select soda.expose('api', 'cost(int)'); drop function cost(int)`);
    expect(await post("/api/cost", { id: 1, own: true })).toMatchObject(problem(503, "out of order"));
    await lab.rows("select soda.expose('api', 'cost')");
    await eventually(async () => (await post("/api/cost", { id: 1, own: true })).body).toBe(2);
    await expect(lab.rows("select soda.expose('api', 'cost', 'costResponse')")).rejects.toThrow(
      "share a name",
    );
  });

  test("a temporary table goes with its call", async () => {
    await expose(`function scratch() returns bigint language plpgsql as $$ begin
      create temp table if not exists work (n int); insert into work values (1); return count(*) from work; end $$`);
    const headers = [{}, {}, { "idempotency-key": "scratch" }, {}];
    for (const header of headers) expect(await call("scratch", {}, header)).toBe("1");
  });

  test("what cannot be a method is refused when it is exposed", async () => {
    await lab.admin.query(`
      create function vague(anyelement) returns int language sql as 'select 1';
      create function shapeless() returns record language sql as 'select 1, 2';
      create function twin(a int) returns text language sql return 'int';
      create function twin(a text) returns text language sql return 'text'`);
    const exposing = (...values: string[]) =>
      lab.rows("select soda.expose($1, $2, $3)", "api", values[0], values[1]);
    await expect(exposing("vague")).rejects.toThrow("a parameter of type anyelement");
    await expect(exposing("shapeless")).rejects.toThrow("it returns record");
    await expect(exposing("twin")).rejects.toThrow("or there are several");
    await expect(exposing("no such(")).rejects.toMatchObject({ code: "unknown_object" });
    await expect(exposing("twin(int)", "a/b")).rejects.toThrow("cannot be the name of a method");
    await exposing("twin(text)");
    await exposing("twin(text)");
    await expect(exposing("twin(int)")).rejects.toMatchObject({ code: "already_exists" });
    expect(await call("twin", { a: "1" })).toBe("text");
  });
});

describe("failures", () => {
  test("a caller gets what a routine raises, and nothing of any other error", async () => {
    await expose(`function fail(how text) returns void language plpgsql as $$ begin
      insert into entry values (1);
      case how
        when 'raise' then raise 'no funds';
        when 'status' then raise 'no such order' using errcode = 'PT404';
        when 'twice' then insert into entry values (1);
        when 'long' then insert into entry values (2, 'secret note');
        else perform from secret_table;
      end case; end $$`);
    const fail = (how: string) => post("/api/fail", { how });
    expect(await fail("raise")).toMatchObject(problem(422, /^no funds$/, "P0001"));
    expect(await fail("status")).toMatchObject(problem(404, /^no such order$/));
    for (const [how, status] of Object.entries({ twice: 409, long: 422, missing: 500 })) {
      const answer = await fail(how);
      expect(answer.status).toBe(status);
      expect(answer.headers.get("content-type")).toBe("application/problem+json");
      expect(answer.text).not.toMatch(/entry|secret|varying|fail\(|\.js/);
    }
    expect(await lab.rows("select from entry")).toEqual([]);
  });

  test("a procedure cannot commit half of a call", async () => {
    await expose(
      "procedure halves() language plpgsql as $$ begin insert into entry values (1); commit; end $$",
    );
    expect((await post("/api/halves")).status).toBe(500);
    expect(await lab.rows("select from entry")).toEqual([]);
  });

  test("bodies as people save them are read, and others are refused with the cause", async () => {
    const json = '\uFEFF{"value":\r\n"Grüße"}';
    expect(await call("echo_text", json)).toBe("Grüße");
    expect(await call("echo_text", Buffer.from(json, "utf16le"))).toBe("Grüße");
    expect(await call("echo_text", Buffer.from(json, "utf16le").swap16())).toBe("Grüße");
    const latin = Buffer.from(json.slice(1), "latin1");
    expect(await call("echo_text", latin, { "content-type": 'Application/JSON; Charset="ISO-8859-1"' })).toBe(
      "Grüße",
    );
    expect(await post("/api/echo_text", latin)).toMatchObject(problem(400, "not text in utf-8"));
    expect(await post("/api/echo_text", '{"value":')).toMatchObject(problem(400, "not JSON"));
    expect(await post("/api/echo_text", "[]")).toMatchObject(problem(400, "named arguments"));
    expect(
      await post("/api/echo_json", `{"value":${"[".repeat(100_000)}${"]".repeat(100_000)}}`),
    ).toMatchObject(problem(400, "deeper than 256"));
    expect(await site.fetch("/api/echo_text")).toMatchObject(problem(405, "Use POST", "wrong_method"));
    for (const method of ["GET", "POST"])
      expect(await site.fetch("/api/echotext", { method })).toMatchObject(problem(404, 'mean "echo_text"?'));
    expect(await post("/apj/echo_text")).toMatchObject(problem(403, "It allows: api"));
    expect(await post("/api", { value: "a" })).toMatchObject(problem(400, "Send JSON to /api/METHOD"));
    expect(await post("/api/echo_text?value=b", { value: "a" })).toMatchObject(
      problem(400, "go in the body"),
    );
    expect((await post("/api/echo_text?api-version=2", { value: "a" })).body).toBe("a");
    expect(await post("/api/pg_sleep")).toMatchObject(problem(404, "pg_sleep"));
    expect(await post("/api/constructor")).toMatchObject(problem(404, "constructor"));
    expect(await post("/api/a%00b")).toMatchObject(problem(404, "none named"));
    expect(await post("/api/%zz")).toMatchObject(problem(400, "escape"));
  });
});

test("an Idempotency-Key makes a call take effect once, for its own caller", async () => {
  await lab.admin.query("create table tally (n int); insert into tally values (0)");
  await expose(`function bump(step int) returns int language plpgsql as $$ begin
    update tally set n = n + step returning n into step;
    if step > 100 then raise 'too much'; end if;
    return step; end $$`);
  const once = (key: string, step: number, headers = {}) =>
    post("/api/bump", { step }, { "idempotency-key": key, ...headers });
  const answers = await Promise.all([1, 2, 3, 4, 5].map(() => once("a", 1)));
  expect(answers.map(({ body }) => body)).toEqual([1, 1, 1, 1, 1]);
  expect(answers.filter(({ headers }) => headers.has("idempotent-replayed"))).toHaveLength(4);
  expect(await once("a", 2)).toMatchObject(problem(422, "different request", "idempotency_key_reused"));
  expect((await once("a", 1, await site.bearer())).body).toBe(2);
  // A failure has no effect, so it does not use up the key.
  expect((await once("b", 500)).status).toBe(422);
  expect((await once("b", 1)).body).toBe(3);
  expect(await once("k".repeat(256), 1)).toMatchObject(problem(400, "255"));

  await lab.admin.query(
    "update soda.web_call set expires_at = now() - interval '1 s'; select soda.expire(null)",
  );
  expect(await lab.rows("select from soda.web_call")).toEqual([]);
});

test("WS-2: an endpoint is stopped, disabled, limited and started with no restart", async () => {
  const status = async (value = "") => (await post("/api/echo_text", { value })).status;
  const alter = (settings: string) => lab.rows(`select soda.alter_web_endpoint('api', ${settings})`);
  for (const [state, expected] of Object.entries({ stopped: 404, disabled: 503, started: 200 })) {
    await alter(`state => '${state}'`);
    await eventually(status).toBe(expected);
  }
  await alter("max_body_bytes => 100");
  await eventually(() => status("x".repeat(100))).toBe(413);
  const chunked = { method: "POST", body: new Blob(["x".repeat(101)]).stream(), duplex: "half" };
  expect((await site.fetch("/api/echo_text", chunked)).status).toBe(413);
  await lab.rows("select soda.unexpose('api', 'echo_text')");
  await eventually(status).toBe(404);
  await expect(lab.rows("select soda.create_web_endpoint('health')")).rejects.toThrow("Soda's own");
  await expect(alter("state => 'paused'")).rejects.toThrow("started, stopped or disabled");
});
