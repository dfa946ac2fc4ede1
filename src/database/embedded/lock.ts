// The owner of a data directory is whoever listens on the socket in its `owner/` folder. The kernel ends
// the listening when the process dies and not before, so nothing is guessed from pids or clocks.
//
// A claimant listens first, in a folder of its own, then renames that folder to `owner`. The rename is
// atomic and fails unless `owner` is missing or empty, so one claimant wins. A socket's name is never used
// twice and a closed socket never reopens, so removing one that refused a connection cannot unseat
// a live owner, however late the removal comes.

import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { closeSync, constants, openSync } from "node:fs";
import { chmod, mkdir, mkdtemp, readdir, rename, rm, symlink } from "node:fs/promises";
import { createConnection, createServer, type Socket } from "node:net";
import { join } from "node:path";

const OWNER = "owner";
/** Where `psql -h <directory>` looks. */
const PSQL_SOCKET = ".s.PGSQL.5432";
/** macOS allows the least: 104 bytes with the terminator. */
const MAX_SOCKET_PATH_BYTES = 103;
/** From macOS's fcntl.h. Node passes it on but has no name for it. */
const O_EXLOCK = 0x20;

export interface Ownership {
  release(): Promise<void>;
}

const codeOf = (error: unknown): string => (error as NodeJS.ErrnoException).code ?? "";

/** A connection to the directory's owner, or nothing if none accepts. */
export async function dialOwner(directory: string): Promise<Socket | undefined> {
  const [name] = await ownerSockets(directory);
  const outcome = name === undefined ? undefined : await dial(directory, name);
  return outcome === "refused" ? undefined : outcome;
}

/** Takes the directory for this thread, or returns nothing if another has it. */
export async function claim(
  directory: string,
  onGuest: (socket: Socket) => void,
): Promise<Ownership | undefined> {
  const unlock = process.platform === "darwin" ? lockFile(join(directory, "lock")) : () => {};
  if (!unlock) return undefined;

  const id = randomBytes(8).toString("hex");
  const folder = `claim-${id}`;
  const server = createServer(onGuest);
  try {
    await mkdir(join(directory, folder), { mode: 0o700 });
    await withSocketPath(directory, join(folder, id), (path) => once(server.listen(path), "listening"));
    await chmod(join(directory, folder, id), 0o600);
    await removeDeadOwner(directory);
    await rename(join(directory, folder), join(directory, OWNER));
  } catch (error) {
    server.close();
    unlock();
    await rm(join(directory, folder), { recursive: true, force: true });
    if (["ENOTEMPTY", "EEXIST"].includes(codeOf(error))) return undefined;
    throw error;
  }

  await rm(join(directory, PSQL_SOCKET), { force: true });
  await symlink(join(OWNER, id), join(directory, PSQL_SOCKET));
  return {
    async release() {
      await rm(join(directory, PSQL_SOCKET), { force: true });
      await rm(join(directory, OWNER, id), { force: true });
      server.close();
      unlock();
    },
  };
}

/** On macOS a stopped owner with a full backlog refuses as a dead one does, so a file lock decides first. */
function lockFile(path: string): (() => void) | undefined {
  try {
    const fd = openSync(path, constants.O_RDWR | constants.O_CREAT | constants.O_NONBLOCK | O_EXLOCK, 0o600);
    return () => closeSync(fd);
  } catch (error) {
    if (codeOf(error) === "EAGAIN") return undefined;
    throw error;
  }
}

async function removeDeadOwner(directory: string): Promise<void> {
  for (const name of await ownerSockets(directory)) {
    const outcome = await dial(directory, name);
    if (outcome === "refused") await rm(join(directory, OWNER, name), { force: true });
    else outcome?.destroy();
  }
}

async function ownerSockets(directory: string): Promise<string[]> {
  try {
    return await readdir(join(directory, OWNER));
  } catch (error) {
    if (codeOf(error) === "ENOENT") return [];
    throw error;
  }
}

/** Only "refused" proves that the listener has gone. */
async function dial(directory: string, name: string): Promise<Socket | "refused" | undefined> {
  return withSocketPath(directory, join(OWNER, name), async (path) => {
    // The listener stays, because the owner may die before the caller adds its own.
    const socket = createConnection(path).on("error", () => {});
    try {
      await once(socket, "connect");
      return socket;
    } catch (error) {
      if (codeOf(error) === "ECONNREFUSED") return "refused";
      // Released meanwhile, closing, or alive with a full backlog.
      if (["ENOENT", "ECONNRESET", "EAGAIN"].includes(codeOf(error))) return undefined;
      throw error;
    }
  });
}

/** A socket too deep to name is reached through a short symlink, needed only while `use` runs. */
async function withSocketPath<T>(
  directory: string,
  socket: string,
  use: (path: string) => Promise<T>,
): Promise<T> {
  const path = join(directory, socket);
  if (Buffer.byteLength(path) <= MAX_SOCKET_PATH_BYTES) return use(path);
  // Not TMPDIR, which may itself be too deep.
  const shortcut = await mkdtemp("/tmp/soda-");
  try {
    await symlink(directory, join(shortcut, "d"));
    return await use(join(shortcut, "d", socket));
  } finally {
    await rm(shortcut, { recursive: true });
  }
}
