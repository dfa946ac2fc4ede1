import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { cp, mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { inject } from "vitest";
import { execute } from "./cluster.js";

const backend = inject("backend");

/** The engine of the current project. Unit tests that ask for a database get the embedded one. */
export const engine: "postgres" | "embedded" = backend.engine;

export interface TestDatabase {
  /** For `connect`. */
  readonly options: { url: string } | { dataDir: string };
  /** The same, for the command line. */
  readonly args: string[];
  /** For child processes: without DATABASE_URL, so that no test reaches a real database. */
  readonly env: Record<string, string>;
  /** The same database as a superuser. PostgreSQL only. */
  readonly superuserUrl?: string;
  drop(): Promise<void>;
}

/** An empty database that no other test sees. */
export async function freshDatabase(): Promise<TestDatabase> {
  const { DATABASE_URL: _, ...env } = process.env as Record<string, string>;
  const database =
    backend.engine === "postgres" ? await createDatabase(backend) : await createDataDir(backend.directory);
  return { ...database, env };
}

async function createDatabase(cluster: { url: string; superuserUrl: string }) {
  const name = `test_${randomBytes(8).toString("hex")}`;
  await execute(cluster.url, `create database ${name}`);
  const url = new URL(name, cluster.url).href;
  return {
    options: { url },
    args: ["--url", url],
    superuserUrl: new URL(name, cluster.superuserUrl).href,
    // Only a superuser may end the sessions of other roles.
    drop: () => execute(cluster.superuserUrl, `drop database if exists ${name} with (force)`),
  };
}

async function createDataDir(parent: string) {
  const dataDir = await mkdtemp(join(parent, "data-"));
  await cp(await template(parent), dataDir, { recursive: true });
  return {
    options: { dataDir },
    args: ["--data-dir", dataDir],
    drop: () => rm(dataDir, { recursive: true, force: true }),
  };
}

/** A first start takes seconds, so one worker makes it and every test copies the result. */
async function template(parent: string): Promise<string> {
  const ready = join(parent, "template");
  const claim = join(parent, "claim");
  while (!existsSync(ready)) {
    // A recursive mkdir returns the path only to the caller that created it.
    if (await mkdir(claim, { recursive: true })) await initialise(claim, ready);
    else await sleep(50);
  }
  return ready;
}

async function initialise(claim: string, ready: string): Promise<void> {
  try {
    const { openEmbedded } = await import("../../dist/database/embedded/index.js");
    const draft = join(claim, "data");
    await (await openEmbedded(draft)).close();
    await rename(draft, ready);
  } catch (error) {
    // Let a waiting worker try, so that it reports the cause and not a timeout.
    await rm(claim, { recursive: true, force: true });
    throw error;
  }
}
