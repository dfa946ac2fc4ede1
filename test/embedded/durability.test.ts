import fs from "node:fs";
import { readdir, rm, stat, truncate } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { Backend } from "../../dist/database/embedded/backend.js";
import { startCluster } from "../../dist/database/embedded/cluster.js";
import { openEmbedded } from "../../dist/database/embedded/index.js";
import { column, connect, open, runChild, scratch, useTemplate } from "./support.js";

const copyTemplate = useTemplate();

test("no acknowledged insert is lost over repeated kill -9", async () => {
  const dataDir = await copyTemplate();
  const acknowledged: string[] = [];
  for (let round = 1; round <= 5; round++) {
    const writer = runChild("write", dataDir, `round${round}`);
    await writer.printed(round * 70);
    await writer.kill();
    acknowledged.push(...writer.lines);
  }
  const stored = new Set(await column(await connect(await open(dataDir)), "select id from item"));
  expect(acknowledged.filter((id) => !stored.has(id))).toEqual([]);
});

test("kill -9 during the first start leaves a directory that opens", async () => {
  const dataDir = join(await scratch(), "data");
  const creator = runChild("stay", dataDir);
  await vi.waitFor(() => stat(join(dataDir, "pgdata.new/base/1")), { timeout: 50_000, interval: 2 });
  await creator.kill();
  expect(await column(await connect(await open(dataDir)), "select 1")).toEqual([1]);
  expect(await readdir(dataDir)).not.toContain("pgdata.new");
});

// The backend runs in the test's own thread here, where its calls to the file system can be watched.
test("a commit is acknowledged only after its log is written and synced", async () => {
  const dataDir = await copyTemplate();
  const backend = new Backend(await startCluster(dataDir));
  const [segment] = backend.query<[string]>("select pg_walfile_name(pg_current_wal_insert_lsn())");
  const log = await stat(join(dataDir, "pgdata/pg_wal", segment?.[0] ?? ""));
  const onLog = (fd: number) => fs.fstatSync(fd).ino === log.ino;
  const write = vi.spyOn(fs, "writeSync");
  const fsync = vi.spyOn(fs, "fsyncSync");
  onTestFinished(() => void vi.restoreAllMocks());

  backend.query("insert into item values ('durable')");
  const lastOnLog = ({ mock }: typeof write | typeof fsync) =>
    mock.invocationCallOrder[mock.calls.findLastIndex(([fd]) => onLog(fd))] ?? Number.NaN;
  expect(lastOnLog(fsync)).toBeGreaterThan(lastOnLog(write));

  fsync.mockImplementation(() => {
    throw Object.assign(new Error("EIO: i/o error, fsync"), { code: "EIO" });
  });
  expect(() => backend.query("insert into item values ('doubtful')")).toThrow("EIO");
});

test("FATAL drops every connection, and the next one finds the committed rows", async () => {
  const engine = await open(await copyTemplate());
  const [culprit, bystander] = [await connect(engine), await connect(engine)];
  await culprit.query("insert into item values ('committed')");
  await culprit.query("begin; insert into item values ('uncommitted'); set exit_on_error = on");
  const waiting = bystander.query("insert into item values ('waiting')").catch((error) => error);
  await expect(culprit.query("select 1/0")).rejects.toMatchObject({
    code: "57P02",
    message: "the embedded engine crashed: division by zero",
  });
  expect(await waiting).toMatchObject({ code: "57P02" });
  expect(await column(await connect(engine), "select id from item")).toEqual(["committed"]);
});

test("a stack overflow that PGlite would swallow is a crash, not a success", async () => {
  const engine = await open(await copyTemplate());
  const client = await connect(engine);
  // The JSON parser's frames are invisible to PostgreSQL's depth check in WebAssembly.
  await expect(client.query("select repeat('[', 5000000)::jsonb")).rejects.toMatchObject({ code: "57P02" });
  expect(await column(await connect(engine), "insert into item values ('next') returning id")).toEqual([
    "next",
  ]);
});

test("close() rolls back, checkpoints and releases the directory", async () => {
  const dataDir = await copyTemplate();
  const engine = await open(dataDir);
  const client = await connect(engine);
  const [written] = await column(
    client,
    "insert into item values ('a') returning pg_current_wal_insert_lsn()",
  );
  await client.query("begin; insert into item values ('b')");
  await engine.close();
  await expect(engine.connect()).rejects.toMatchObject({ code: "database_unreachable" });
  expect(await readdir(join(dataDir, "owner"))).toEqual([]);

  const next = await connect(await open(dataDir));
  expect(await column(next, "select id from item")).toEqual(["a"]);
  expect(await column(next, "select redo_lsn > $1 from pg_control_checkpoint()", [written])).toEqual([true]);
  // Crash recovery would have erased this count.
  expect(await column(next, "select pg_stat_get_tuples_inserted('item'::regclass)::int")).toEqual([2]);
});

test.each([
  ["PG_VERSION", (path: string) => rm(path), "PG_VERSION"],
  ["global/pg_control", (path: string) => truncate(path, 10), "pg_control"],
])("a database with a damaged %s is reported, not recreated", async (file, damage, reason) => {
  const dataDir = await copyTemplate();
  await damage(join(dataDir, "pgdata", file));
  await expect(openEmbedded(dataDir)).rejects.toMatchObject({
    code: "data_directory",
    message: expect.stringContaining(reason),
  });
  expect(await readdir(join(dataDir, "owner"))).toEqual([]);
});
