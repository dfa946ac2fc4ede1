import { execFile, spawn, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, readdirSync, realpathSync } from "node:fs";
import { appendFile, chown, mkdtemp, readFile, writeFile } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";

const OLDEST_VERSION = 15;

export const HOW_TO_GET_POSTGRES =
  `Install PostgreSQL ${OLDEST_VERSION} or later (apt-get install postgresql, brew install postgresql@17), ` +
  "or set SODA_TEST_PG_BIN to the directory that holds initdb.";

export interface Cluster {
  /** An ordinary role (LOGIN CREATEDB CREATEROLE), in a database that it owns. */
  readonly url: string;
  readonly superuserUrl: string;
  readonly port: number;
  readonly binDir: string;
  readonly dataDir: string;
  /** Comes back on the same port. "immediate" is a crash, followed by recovery. */
  restart(mode?: "fast" | "immediate"): Promise<void>;
  /** A copy on a port of its own, which follows this server. */
  startStandby(): Promise<Cluster>;
  promote(): Promise<void>;
  /** Stops the server as a crash would, and removes its files. */
  stop(): Promise<void>;
}

export interface ClusterOptions {
  /** Added to postgresql.conf. */
  readonly settings?: Record<string, string | number>;
}

/** The directory of the machine's PostgreSQL server binaries, if they are recent enough. */
export function findPostgres(): string | undefined {
  const chosen = process.env.SODA_TEST_PG_BIN;
  if (chosen) {
    if (hasServer(chosen)) return chosen;
    throw new Error(`SODA_TEST_PG_BIN=${chosen} holds no PostgreSQL ${OLDEST_VERSION} or later.`);
  }
  const found = [
    ...(process.env.PATH ?? "").split(delimiter),
    outputOf("pg_config", "--bindir"),
    ...binDirsUnder("/usr/lib/postgresql", /^\d+$/),
    ...binDirsUnder("/opt/homebrew/opt", /^postgresql/),
    ...binDirsUnder("/usr/local/opt", /^postgresql/),
  ].find(hasServer);
  // A directory of links may lack the other programs, such as pg_basebackup.
  return found && dirname(realpathSync(join(found, "initdb")));
}

/** Starts a throwaway cluster on a free loopback port. It does not outlive this process. */
export async function startCluster(options: ClusterOptions = {}): Promise<Cluster> {
  // With trust, every user of this machine would be a superuser, and so could run programs as us.
  const password = randomUUID();
  const cluster = await startServer(password, options, async (run, home) => {
    await writeFile(join(home, "password"), password);
    await run("initdb", ..."-U postgres -A scram-sha-256 --pwfile=password -E UTF8 --locale=C -N".split(" "));
  });
  await execute(cluster.superuserUrl, `create role tester login createdb createrole password '${password}'`);
  await execute(cluster.superuserUrl, "create database tester owner tester");
  return cluster;
}

type Run = (program: string, ...args: string[]) => Promise<unknown>;

/** `create` makes the data directory, which `run` passes to each program. */
async function startServer(
  password: string,
  options: ClusterOptions,
  create: (run: Run, home: string) => Promise<unknown>,
): Promise<Cluster> {
  const binDir = findPostgres();
  if (!binDir) throw new Error(`No PostgreSQL binaries were found. ${HOW_TO_GET_POSTGRES}`);

  const owner = serverOwner();
  const home = await scratchDirectory(owner, [
    join(binDir, "pg_ctl"),
    "stop",
    "-D",
    "data",
    "-m",
    "immediate",
  ]);
  const dataDir = join(home.path, "data");
  const log = join(home.path, "server.log");
  const run = (program: string, ...args: string[]) =>
    promisify(execFile)(join(binDir, program), ["-D", dataDir, ...args], { ...owner, cwd: home.path });

  try {
    await create(run, home.path);
    const port = await freePort();
    await configure(dataDir, { ...options.settings, port });
    await run("pg_ctl", "start", "-l", log);

    const urlOf = (role: string) => `postgres://${role}:${password}@127.0.0.1:${port}/${role}`;
    return {
      url: urlOf("tester"),
      superuserUrl: urlOf("postgres"),
      port,
      binDir,
      dataDir,
      async restart(mode = "fast") {
        await run("pg_ctl", "restart", "-m", mode, "-l", log);
      },
      startStandby: () =>
        startServer(password, options, (runThere) =>
          runThere(
            "pg_basebackup",
            "-d",
            urlOf("postgres"),
            "-R",
            "--checkpoint=fast",
            "--no-sync",
            "--no-manifest",
          ),
        ),
      async promote() {
        await run("pg_ctl", "promote");
      },
      stop: home.remove,
    };
  } catch (cause) {
    const logged = existsSync(log) ? await readFile(log, "utf8") : "";
    await home.remove();
    throw new Error(`The test cluster did not start.\n${logged}`, { cause });
  }
}

/** Runs one statement on a connection of its own. */
export async function execute(url: string, sql: string): Promise<void> {
  const client = new pg.Client(url);
  await client.connect();
  try {
    await client.query(sql);
  } finally {
    await client.end();
  }
}

interface Owner {
  uid: number;
  gid: number;
}

/** A temporary directory that goes when this process does, after `lastCommand` has run in it. */
export async function scratchDirectory(owner?: Owner, lastCommand = ["true"]) {
  const path = await mkdtemp(join(tmpdir(), "soda-"));
  if (owner) await chown(path, owner.uid, owner.gid);
  // The shell waits for its input to close. Unlike an exit hook, that also happens on Ctrl-C and kill -9.
  const janitor = spawn("sh", ["-c", 'read -r _; "$@"; rm -rf "$0"', path, ...lastCommand], {
    ...owner,
    cwd: path,
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  const finished = once(janitor, "exit");
  janitor.unref();
  return {
    path,
    async remove(): Promise<void> {
      janitor.ref();
      janitor.stdin.end();
      await finished;
    },
  };
}

async function configure(dataDir: string, overrides: Record<string, string | number>): Promise<void> {
  const settings = {
    listen_addresses: "127.0.0.1",
    unix_socket_directories: "",
    max_connections: 200,
    max_prepared_transactions: 10,
    ...overrides,
  };
  const lines = Object.entries(settings).map(([name, value]) => `${name} = '${value}'\n`);
  await appendFile(join(dataDir, "postgresql.conf"), lines.join(""));
}

/** PostgreSQL refuses to run as root. */
export function serverOwner(): Owner | undefined {
  if (process.getuid?.() !== 0) return undefined;
  const user = outputOf("id", "-u", "postgres") ? "postgres" : "nobody";
  return { uid: Number(outputOf("id", "-u", user)), gid: Number(outputOf("id", "-g", user)) };
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

function hasServer(dir: string): boolean {
  if (!["initdb", "pg_ctl", "postgres"].every((program) => existsSync(join(dir, program)))) return false;
  return Number(/\d+/.exec(outputOf(join(dir, "postgres"), "--version"))?.[0]) >= OLDEST_VERSION;
}

/** Newest first. */
function binDirsUnder(parent: string, pattern: RegExp): string[] {
  return (existsSync(parent) ? readdirSync(parent) : [])
    .filter((name) => pattern.test(name))
    .sort((a, b) => b.localeCompare(a, "en", { numeric: true }))
    .map((name) => join(parent, name, "bin"));
}

/** Empty when the program is missing or fails. */
function outputOf(program: string, ...args: string[]): string {
  const { status, stdout } = spawnSync(program, args, { encoding: "utf8" });
  return status === 0 ? stdout.trim() : "";
}
