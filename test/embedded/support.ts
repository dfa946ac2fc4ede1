import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { cp, mkdtemp, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Duplex } from "node:stream";
import { fileURLToPath } from "node:url";
import pg from "pg";
import { afterAll, beforeAll, onTestFinished } from "vitest";
import { type EmbeddedEngine, openEmbedded } from "../../dist/database/embedded/index.js";
import { FROM_CLIENT, int32, message, PROTOCOL_3_0, packet } from "../../dist/database/embedded/protocol.js";

export async function scratch(): Promise<string> {
  const path = await realpath(await mkdtemp(join(tmpdir(), "soda-test-")));
  onTestFinished(() => rm(path, { recursive: true, force: true }));
  return path;
}

/** Creates one database, with a table `item (id)`, and returns a function that copies it. */
export function useTemplate(): (subpath?: string) => Promise<string> {
  let template: string;
  beforeAll(async () => {
    template = await mkdtemp(join(tmpdir(), "soda-template-"));
    const engine = await openEmbedded(template);
    const stream = await engine.connect();
    const client = new pg.Client({ stream: () => stream });
    await client.connect();
    await client.query("create table item (id text primary key)");
    await client.end();
    await engine.close();
  });
  afterAll(() => rm(template, { recursive: true, force: true }));
  return async (subpath = "data") => {
    const path = join(await scratch(), subpath);
    await cp(template, path, { recursive: true });
    return path;
  };
}

export async function open(dataDir: string): Promise<EmbeddedEngine> {
  const engine = await openEmbedded(dataDir);
  onTestFinished(() => engine.close());
  return engine;
}

export async function connect(engine: EmbeddedEngine): Promise<pg.Client> {
  const stream = await engine.connect();
  const client = new pg.Client({ stream: () => stream });
  // Tests drop connections on purpose, and see it in the queries that fail.
  client.on("error", () => {});
  await client.connect();
  onTestFinished(() => client.end());
  return client;
}

/** The first column of every row. */
export async function column(client: pg.Client, text: string, values: unknown[] = []): Promise<unknown[]> {
  const { rows } = await client.query({ text, values, rowMode: "array" });
  return rows.map((row) => row[0]);
}

/** Parse, Bind and Execute, with no Sync. */
export function statement(sql: string): Buffer {
  return Buffer.concat([
    message(FROM_CLIENT.parse, "", sql, Buffer.alloc(2)),
    message(FROM_CLIENT.bind, "", "", Buffer.alloc(6)),
    message(FROM_CLIENT.execute, "", int32(0)),
  ]);
}

export const STARTUP = packet(int32(PROTOCOL_3_0), "user", "postgres", "");
export const READY = "Z\0\0\0\x05I";

/** Writes `bytes`, and resolves with the reply once it includes `expected`. */
export function exchange(stream: Duplex, bytes: Buffer, expected: string): Promise<string> {
  return new Promise((resolve) => {
    let reply = "";
    stream.on("data", function collect(chunk: Buffer) {
      reply += chunk.toString("latin1");
      if (!reply.includes(expected)) return;
      stream.off("data", collect);
      resolve(reply);
    });
    stream.write(bytes);
  });
}

export async function connectRaw(engine: EmbeddedEngine): Promise<Duplex> {
  const stream = await engine.connect();
  onTestFinished(() => void stream.destroy());
  await exchange(stream, STARTUP, READY);
  return stream;
}

export interface Child {
  process: ChildProcess;
  /** What it has printed so far. */
  lines: string[];
  exitCode: Promise<number | null>;
  printed(count: number): Promise<void>;
  kill(): Promise<unknown>;
}

export function runNode(args: string[], env: NodeJS.ProcessEnv = {}): Child {
  const child = spawn(process.execPath, args, {
    stdio: ["pipe", "pipe", "inherit"],
    env: { ...process.env, ...env },
  });
  const lines: string[] = [];
  const output = createInterface(child.stdout).on("line", (line) => lines.push(line));
  const exitCode = once(child, "close").then(([code]) => code as number | null);
  const kill = () => {
    child.kill("SIGKILL");
    return exitCode;
  };
  onTestFinished(async () => void (await kill()));
  return {
    process: child,
    lines,
    exitCode,
    kill,
    async printed(count) {
      while (lines.length < count) await once(output, "line");
    },
  };
}

/** Runs one of the roles in child.mjs. */
export function runChild(role: string, ...args: string[]): Child {
  return runNode([fileURLToPath(new URL("child.mjs", import.meta.url)), role, ...args]);
}
