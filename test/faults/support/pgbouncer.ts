import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { execute, freePort, scratchDirectory, serverOwner } from "../../support/cluster.js";

export const HOW_TO_GET_PGBOUNCER = "Install PgBouncer (apt-get install pgbouncer, brew install pgbouncer).";

export function findPgBouncer(): string | undefined {
  return [...(process.env.PATH ?? "").split(delimiter), "/usr/sbin"]
    .map((directory) => join(directory, "pgbouncer"))
    .find((program) => existsSync(program));
}

/** A PgBouncer in transaction mode in front of `serverUrl`. It does not outlive this process. */
export async function startPgBouncer(serverUrl: string, poolSize: number) {
  const url = new URL(serverUrl);
  const owner = serverOwner();
  const home = await scratchDirectory(owner, ["sh", "-c", 'kill -QUIT "$(cat pid)"']);
  const port = await freePort();
  const configuration = [
    "[databases]",
    `* = host=${url.hostname} port=${url.port}`,
    "[pgbouncer]",
    "listen_addr = 127.0.0.1",
    `listen_port = ${port}`,
    "unix_socket_dir =",
    "auth_type = scram-sha-256",
    "auth_file = users",
    "pool_mode = transaction",
    `default_pool_size = ${poolSize}`,
    // Successive transactions then really do get different sessions.
    "server_round_robin = 1",
    "server_login_retry = 1",
    "pidfile = pid",
    "logfile = log",
  ];
  await writeFile(join(home.path, "pgbouncer.ini"), configuration.join("\n"));
  await writeFile(join(home.path, "users"), `"${url.username}" "${url.password}"\n`);
  await promisify(execFile)(findPgBouncer() as string, ["-d", "pgbouncer.ini"], { ...owner, cwd: home.path });

  url.port = String(port);
  for (let triesLeft = 100; ; triesLeft--) {
    try {
      await execute(url.href, "select");
      return { url: url.href, stop: home.remove };
    } catch (error) {
      if (triesLeft === 0) throw error;
      await sleep(50);
    }
  }
}
