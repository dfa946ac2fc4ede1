import { execFile } from "node:child_process";
import { symlink } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { connect } from "../../dist/index.js";
import { freshDatabase } from "../support/engine.js";
import { eventually, useLab } from "../support/lab.js";
import { PREAMBLE, project, ROOT, soda, start } from "./soda.js";

const lab = useLab();

async function serve(args: string[], setting?: Parameters<typeof start>[1]) {
  const server = start(["serve", ...args], setting);
  await eventually(() => server.output).toMatchObject({ stdout: expect.stringContaining("soda ready") });
  return server;
}

const post = (service: string) => lab.rows("select soda.post($1, 'k', 'Note', '1'::jsonb)", service);

test("status, peek and retry work beside a server that opened the database first", async () => {
  const { args, options, drop } = await freshDatabase();
  onTestFinished(drop);
  const cwd = await project({
    "services.ts": `${PREAMBLE}interface Unused {}
      let calls: number = 0;
      export const fickle = service("fickle", { contracts, retry: { attempts: 1 }, on: { Note() {
        if (calls++ === 0) throw new Error("not yet");
      } } });
      setInterval(() => {}, 1000);`,
  });
  const server = await serve(["services.ts", ...args], { cwd });
  const client = await connect(options);
  await client.query("select soda.post('fickle', 'k', 'Note', '[42]'::jsonb)");
  await client.close();
  await eventually(() => server.output.stderr).toMatch(/is parked.*\n +at .*services\.ts:7:\d+\)\n$/);

  const status = async () => JSON.parse((await soda(["status", "--json", ...args])).stdout);
  expect(await status()).toMatchObject({
    hosts: [{ services: ["fickle"] }],
    waiting: [{ reason: "parked" }],
  });
  expect((await soda(["peek", "fickle", ...args])).stdout).toContain("[42]");
  expect(await soda(["retry", ...args])).toMatchObject({ code: 0 });
  await eventually(status).toMatchObject({ queues: [{ depth: 0 }], waiting: [] });

  server.child.kill("SIGTERM");
  expect(await server.finished).toMatchObject({ code: 0, stdout: expect.stringMatching(/^soda ready.*\n$/) });
  expect((await status()).hosts).toEqual([]);
});

test("a signal straight after the ready line is a clean exit", async () => {
  const cwd = await project({ "idle.mjs": `${PREAMBLE}export default idle("idle");` });
  const { child, finished } = start(["serve", "idle.mjs", "--readers", "2", ...lab.database.args], { cwd });
  child.stdout.once("data", () => child.kill("SIGINT"));
  expect(await finished).toMatchObject({ code: 0, stdout: expect.stringContaining("serving idle (") });
});

test("with no module it fires timers", async () => {
  await lab.rows("select soda.create_queue('alarm'), soda.create_service('alarm', 'alarm')");
  await lab.rows(
    "select soda.begin_conversation_timer(soda.begin_dialog('alarm', 'alarm', 'DEFAULT'), '1 ms')",
  );
  const server = await serve(lab.database.args);
  await eventually(() => lab.admin.peek("alarm")).toMatchObject([{ type: "dialogTimer" }]);
  server.child.kill("SIGTERM");
  await server.finished;
});

test("a signal lets a handler finish, and a second one does not", async () => {
  const cwd = await project({
    "slow.ts": `${PREAMBLE}export default service("slow", { contracts, on: { Note: external({ run: () => {
      console.log("began");
      return new Promise((resolve) => process.stdin.once("data", resolve));
    } }) } });`,
  });
  async function interrupted() {
    const server = await serve(["slow.ts", ...lab.database.args], { cwd });
    await post("slow");
    await eventually(() => server.output.stdout).toContain("began");
    server.child.kill("SIGTERM");
    await eventually(() => server.output.stderr).toContain("Stopping");
    return server;
  }

  const patient = await interrupted();
  patient.child.stdin.write("go on");
  expect((await patient.finished).code).toBe(0);
  expect(await lab.admin.peek("slow")).toEqual([]);

  const impatient = await interrupted();
  impatient.child.kill("SIGTERM");
  expect((await impatient.finished).code).toBe(143);
  expect(await lab.admin.peek("slow")).toHaveLength(1);
});

test("a CommonJS project's SodaError is the one that handlers catch", async () => {
  const cwd = await project({
    "catching.ts": `${PREAMBLE}export default service("catching", { contracts, on: { async Note(_, ctx) {
      await ctx.end().catch((error) => console.log("same class:", error instanceof SodaError));
    } } });`,
  });
  const server = await serve(["catching.ts", ...lab.database.args], { cwd });
  await post("catching");
  await eventually(() => server.output.stdout).toContain("same class: true");
});

test("the examples run as their comments say", async () => {
  const { options, env } = lab.database;
  const cwd = await project();
  if ("dataDir" in options) await symlink(options.dataDir, join(cwd, ".soda"));
  const setting = { cwd, env: "url" in options ? { ...env, DATABASE_URL: options.url } : env };
  await serve([join(ROOT, "examples/ledger.ts")], setting);
  const tsx = join(ROOT, "node_modules/.bin/tsx");
  const { stdout } = await promisify(execFile)(tsx, [join(ROOT, "examples/deposit.ts")], setting);
  expect(stdout).toBe("The current account holds 1250 cents.\n");
  await eventually(() => lab.value("select balance from account where name = 'savings'")).toBe(500);
});

test("--json-logs writes a failure as one line of JSON, with its fields and without a password", async () => {
  const cwd = await project({
    "services.mjs": `${PREAMBLE}export const loud = service("loud", { contracts, retry: { attempts: 1 }, on: { Note() {
      throw new Error("no\\nway to postgres://ann:hunter2@db/x");
    } } });`,
  });
  const server = await serve(["services.mjs", "--json-logs", ...lab.database.args], { cwd });
  await post("loud");
  await eventually(() => server.output.stderr).toMatch(/\n$/);
  expect(JSON.parse(server.output.stderr)).toMatchObject({
    time: expect.stringMatching(/^\d{4}-.*Z$/),
    level: "error",
    message: expect.stringContaining("no\nway to postgres://ann:***@db/x"),
    service: "loud",
    hold: "parked",
    stack: [expect.stringContaining("services.mjs")],
  });
  server.child.kill("SIGTERM");
  await eventually(() => JSON.parse(server.output.stderr.split("\n")[1])).toMatchObject({
    level: "info",
    message: expect.stringContaining("Stopping on SIGTERM"),
  });
});

test("--readers is refused where it would bound nothing", async () => {
  expect(await soda(["serve", "--no-modules", "--readers", "2", "--data-dir", "memory://"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--readers cannot be used with --no-modules"),
  });
});
