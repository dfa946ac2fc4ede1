import { execFileSync } from "node:child_process";
import { availableParallelism } from "node:os";
import pg from "pg";

export async function describeMachine(node, url) {
  const client = new pg.Client(url);
  await client.connect();
  const { rows } = await client.query(`
    select split_part(current_setting('server_version'), ' ', 1) as version,
      string_agg(name || ' ' || current_setting(name), ', ') as settings
    from unnest('{fsync,synchronous_commit,shared_buffers,max_wal_size}'::text[]) name`);
  await client.end();
  const version = execFileSync(node, ["--version"], { encoding: "utf8" }).trim();
  return `${availableParallelism()} ${process.arch} cores, Node ${version}, PostgreSQL ${rows[0].version} (${rows[0].settings}).`;
}
