import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { connect } from "../../dist/index.js";
import { freshDatabase } from "../support/engine.js";

const run = promisify(execFile);
const PAGES = [
  "README.md",
  ...readdirSync("docs")
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];

function blocks(page: string, language: string): string[] {
  return [
    ...readFileSync(page, "utf8").matchAll(new RegExp(`^\`\`\`${language}\\n([\\s\\S]*?)^\`\`\``, "gm")),
  ].map(([, code]) => code);
}

const programs = PAGES.flatMap((page) =>
  blocks(page, "ts").map((code, i) => ({ name: `${page} ${i + 1}`, code })),
);

/** Inside the package, where `pg-soda` resolves to the build. */
async function scratch(files: Record<string, string>): Promise<string> {
  await mkdir("tmp", { recursive: true });
  const directory = await mkdtemp("tmp/docs-");
  onTestFinished(() => rm(directory, { recursive: true }));
  for (const [name, text] of Object.entries(files)) await writeFile(join(directory, name), text);
  return directory;
}

async function database() {
  const fresh = await freshDatabase({ mayBeInstalled: true });
  onTestFinished(() => fresh.drop());
  return fresh;
}

test.each(programs)("the program in $name runs", async ({ code }) => {
  const { env, options } = await database();
  const cwd = await scratch({ "example.ts": code });
  const { stdout, stderr } = await run(process.execPath, ["--import", "tsx", "example.ts"], {
    cwd,
    env: { ...env, DATABASE_URL: options.url },
  });
  expect(stderr).toBe("");
  // A comment after console.log shows what it prints.
  for (const [, shown] of code.matchAll(/^console\.log\(.*; \/\/ (.*)$/gm)) expect(stdout).toContain(shown);
});

test("the programs compile", async () => {
  const compilerOptions = {
    strict: true,
    noEmit: true,
    module: "nodenext",
    target: "es2023",
    skipLibCheck: true,
    types: ["node"],
  };
  const files = Object.fromEntries(programs.map(({ code }, i) => [`example${i}.ts`, code]));
  const directory = await scratch({ ...files, "tsconfig.json": JSON.stringify({ compilerOptions }) });
  expect((await run("npx", ["tsc", "-p", directory]).catch((failure) => failure)).stdout).toBe("");
});

test("the script in docs/roles.md makes the grants that it describes", async () => {
  const broker = await connect((await database()).options);
  onTestFinished(() => broker.close());
  await broker.query(blocks("docs/roles.md", "sql").join(""));
  expect((await broker.query("select verb, object, role from soda.permissions order by 1")).rows).toEqual([
    { verb: "receive", object: "ledger", role: "worker" },
    { verb: "send", object: "ledger", role: "web" },
  ]);
});

test("the scripts of the pages on web endpoints expose what they describe", async () => {
  const broker = await connect((await database()).options);
  onTestFinished(() => broker.close());
  await broker.query(`
    create table stock as select 'tea' as sku, 4 as amount, 7 as shelf; create table account (holder text);
    ${["web-services", "http-messaging", "access"].flatMap((page) => blocks(`docs/${page}.md`, "sql")).join("")}`);
  const [{ key }] = (await broker.query("select soda.create_key('tutor', '{maths, shop}') as key")).rows;
  const [url, headers] = [await broker.listen({ port: 0 }), { authorization: `Bearer ${key}` }];
  expect(
    await (await fetch(`${url}/maths/add`, { method: "POST", headers, body: '{"a": 2, "b": 3}' })).json(),
  ).toBe(5);
  expect(await (await fetch(`${url}/shop/queries/stock?shelf=7`, { headers })).text()).toBe(
    '[{"sku":"tea","amount":4}]',
  );
});

test("the statement for an outbox moves its rows in order, and does nothing the second time", async () => {
  const broker = await connect((await database()).options);
  onTestFinished(() => broker.close());
  await broker.query(`
    select soda.create_message_type('Charge', 'json'), soda.create_contract('Billing', '{Charge}'),
      soda.create_queue('billing'), soda.create_service('billing', 'billing', '{Billing}');
    create table outbox as select n as id, 7 as aggregate_id, to_json(n) as payload from unnest('{2,1}'::int[]) n;
    ${blocks("docs/from-pg-boss.md", "sql").join("").repeat(2)}`);
  expect((await broker.receive("billing")).map(({ key, body }) => `${key}: ${body}`)).toEqual([
    "7: 1",
    "7: 2",
  ]);
});

test("docs/errors.md lists every code, and every link between pages leads to a file", () => {
  const listed = [...readFileSync("docs/errors.md", "utf8").matchAll(/^\| `(\w+)` \| (SB\d+)? ?\|/gm)];
  const declared = [...readFileSync("src/errors.ts", "utf8").matchAll(/^ {2}(?:(SB\d+):|\|) "(\w+)"/gm)];
  expect(listed.map(([, code, state]) => `${code} ${state}`).sort()).toEqual(
    declared.map(([, state, code]) => `${code} ${state}`).sort(),
  );
  for (const page of PAGES) {
    for (const [, target] of readFileSync(page, "utf8").matchAll(/\]\(([^)#:]+)[#)]/g)) {
      expect(() => readFileSync(join(page, "..", target)), `${page} links to ${target}`).not.toThrow();
    }
  }
});
