import { lstat, mkdir, readdir, readFile, stat, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { openEmbedded } from "../../dist/database/embedded/index.js";
import { claim } from "../../dist/database/embedded/lock.js";
import { column, connect, open, runChild, runNode, scratch, useTemplate } from "./support.js";

const copyTemplate = useTemplate();
const STARTED = "select pg_postmaster_start_time()::text";

test("of twenty claimants exactly one wins, also straight after the winner is killed", async () => {
  const directory = await scratch();
  let claimants = Array.from({ length: 20 }, () => runChild("claim", directory));
  for (let round = 1; round <= 12; round++) {
    await Promise.all(claimants.map((child) => child.printed(round)));
    for (const child of claimants) child.process.stdin?.write("go");
    await Promise.all(claimants.map((child) => child.printed(round + 1)));
    const winners = claimants.filter((child) => child.lines.at(-1) === "won");
    expect(winners).toHaveLength(1);
    await winners[0]?.kill();
    claimants = claimants.filter((child) => child !== winners[0]);
  }
});

test("processes that start together after a crash share one engine and lose no row", async () => {
  const dataDir = await copyTemplate();
  const previous = runChild("stay", dataDir);
  const racers = Array.from({ length: 6 }, (_, n) => runChild("race", dataDir, `racer${n}`));
  await Promise.all([previous, ...racers].map((child) => child.printed(1)));
  await previous.kill();
  for (const racer of racers) racer.process.stdin?.write("go");
  await Promise.all(racers.map((racer) => racer.printed(2)));
  expect(new Set(racers.map((racer) => racer.lines[1])).size).toBe(1);

  await Promise.all(racers.map((racer) => racer.kill()));
  expect(await column(await connect(await open(dataDir)), "select count(*)::int from item")).toEqual([120]);
});

test("a guest takes over from an owner that was killed, and hands over by closing", async () => {
  const dataDir = await copyTemplate();
  const owner = runChild("stay", dataDir);
  await owner.printed(1);
  const [first, second] = [await open(dataDir), await open(dataDir)];
  const guest = await connect(first);
  await guest.query("insert into item values ('as guest')");
  await owner.kill();
  await expect(guest.query("select")).rejects.toThrow();

  await (await connect(first)).query("insert into item values ('as owner')");
  const [, heir] = await Promise.all([first.close(), connect(second).catch(() => undefined)]);
  await heir?.end();
  expect(await column(await connect(second), "select id from item")).toEqual(["as guest", "as owner"]);
});

test("a suspended owner keeps the directory, even once its backlog is full", async () => {
  const dataDir = await copyTemplate();
  const owner = runChild("race", dataDir, "owner");
  owner.process.stdin?.write("go");
  await owner.printed(2);
  owner.process.kill("SIGSTOP");
  for (let n = 0; n < 600; n++) expect(await claim(dataDir, () => {})).toBeUndefined();
  const connecting = connect(await open(dataDir));
  owner.process.kill("SIGCONT");
  expect(await column(await connecting, STARTED)).toEqual([owner.lines[1]]);
});

test("a guest killed in a transaction is rolled back", async () => {
  const dataDir = await copyTemplate();
  const client = await connect(await open(dataDir));
  const guest = runChild("hold", dataDir);
  await guest.printed(1);
  const ids = column(client, "select id from item");
  await guest.kill();
  expect(await ids).toEqual([]);
});

test("a path too deep for a socket, and a symlink to it, lead to one engine", async () => {
  const dataDir = await copyTemplate(join("é".repeat(100), "x".repeat(200), "data"));
  const alias = join(await scratch(), "alias");
  await symlink(dataDir, alias);
  const [direct, aliased] = await Promise.all([open(dataDir).then(connect), open(alias).then(connect)]);
  const large = "x".repeat(2_000_000);
  await direct.query("create temp table note (body text)");
  await direct.query("insert into note values ($1)", [large]);
  expect(await column(aliased, "select body = $1 from note", [large])).toEqual([true]);
});

describe("the data directory", () => {
  test("is private and ignored by git, and so is its socket", async () => {
    const dataDir = await copyTemplate();
    await open(dataDir);
    expect((await stat(dataDir)).mode & 0o777).toBe(0o700);
    expect(await readFile(join(dataDir, ".gitignore"), "utf8")).toBe("*\n");
    const socket = await stat(join(dataDir, ".s.PGSQL.5432"));
    expect([socket.isSocket(), socket.mode & 0o777]).toEqual([true, 0o600]);
  });

  test.each([
    [".", "it holds files that are not Soda's"],
    ["notes.txt", "it is not a directory"],
    ["notes.txt/data", "not a directory"],
  ])("is refused at %s among someone else's files, which stay untouched", async (subpath, reason) => {
    const file = join(await scratch(), "theirs/notes.txt");
    await mkdir(dirname(file), { mode: 0o755 });
    await writeFile(file, "mine");
    const before = await lstat(dirname(file));
    await expect(openEmbedded(join(dirname(file), subpath))).rejects.toMatchObject({
      code: "data_directory",
      message: expect.stringContaining(reason),
    });
    expect(await lstat(dirname(file))).toMatchObject({ mode: before.mode, ctimeMs: before.ctimeMs });
    expect(await readdir(dirname(file))).toEqual(["notes.txt"]);
    expect(await readFile(file, "utf8")).toBe("mine");
  });
});

test.each([
  ["the engine is closed", "await engine.close()"],
  ["its connection has ended", "await client.end()"],
  ["its connection is unreferenced", "client.unref()"],
])("a process with unusual flags exits by itself once %s", async (_name, ending) => {
  const index = new URL("../../dist/database/embedded/index.js", import.meta.url);
  const script = `
    import pg from "pg";
    import { openEmbedded } from "${index}";
    const engine = await openEmbedded(process.env.DATA_DIR);
    const stream = await engine.connect();
    const client = new pg.Client({ stream: () => stream }).on("error", () => {});
    await client.connect();
    client.unref();
    client.ref();
    console.log((await client.query("select 'answered' as text")).rows[0].text);
    ${ending};`;
  const env = { DATA_DIR: await copyTemplate(), NODE_OPTIONS: "--input-type=module" };
  const child = runNode(["--import", "tsx", "--input-type=module", "-e", script], env);
  expect(await child.exitCode).toBe(0);
  expect(child.lines).toEqual(["answered"]);
});
