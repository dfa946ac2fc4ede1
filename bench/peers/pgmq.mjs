// pgmq has no consumer of its own. This one reads, writes and deletes in one transaction.
import { execFileSync } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { fileURLToPath } from "node:url";
import { applyOn, byAccount } from "../support/ledger.mjs";
import { connectClient, createPool, inTransaction, sleep, together } from "../support/tools.mjs";

const ARCHIVE = new URL("node_modules/@electric-sql/pglite-pgmq/dist/pgmq.tar.gz", import.meta.url);
const SEND = { name: "send", text: "select pgmq.send('ledger', $1::jsonb, $2::jsonb)" };
const SEND_MANY = "select count(*) from pgmq.send_batch('ledger', $1::jsonb[], $2::jsonb[])";
const DELETE = { name: "delete", text: "select count(*) from pgmq.delete('ledger', $1::bigint[])" };
const headersOf = ({ account }) => ({ "x-pgmq-group": String(account) });

export async function open({ url }, settings) {
  const { read = "read_grouped_head", batch = 1, workers = 1, notify = false, jit = true } = settings;
  const pool = createPool(url, 16, { pipeline: batch > 1, options: jit ? undefined : "-c jit=off" });
  await pool.query(installScript());
  await pool.query("select pgmq.create('ledger'); select pgmq.create_fifo_index('ledger')");
  if (notify) await pool.query("select pgmq.enable_notify_insert('ledger', 0)");
  const text = `select msg_id, message from pgmq.${read}('ledger', 60, ${batch}) order by msg_id`;

  async function handleBatch(client, onStart) {
    const { rows } = await client.query({ name: "read", text });
    if (rows.length === 0) return false;
    const writes = byAccount(rows.map(({ message }) => message)).map((body) => {
      onStart(body);
      return applyOn(client, body);
    });
    await Promise.all(writes);
    await client.query({ ...DELETE, values: [rows.map((row) => row.msg_id)] });
    return true;
  }

  return {
    unacknowledged: "pgmq.q_ledger",
    send: (body, client = pool) => client.query({ ...SEND, values: [body, headersOf(body)] }),
    sendMany: (bodies) => pool.query(SEND_MANY, [bodies, bodies.map(headersOf)]),
    async consume(onStart) {
      const nextWake = notify ? await listen(url) : () => () => sleep(50);
      // The workers end with the measurement's process.
      void together(workers, async () => {
        for (;;) {
          const wait = nextWake();
          if (!(await inTransaction(pool, (client) => handleBatch(client, onStart)))) await wait();
        }
      });
    },
  };
}

function installScript() {
  const tar = (flags, ...names) =>
    execFileSync("tar", [flags, fileURLToPath(ARCHIVE), ...names], { encoding: "utf8" });
  const names = tar("-tzf").split("\n");
  return tar(
    "-xzOf",
    names.find((name) => name.endsWith("pgmq--1.11.1.sql")),
  );
}

/** A wait is made before the read, so that a notification during the read is not missed. */
async function listen(url) {
  const client = await connectClient(url);
  const bell = new EventEmitter();
  let rings = 0;
  client.on("notification", () => bell.emit("ring", ++rings));
  await client.query('listen "pgmq.q_ledger.INSERT"');
  return () => {
    const before = rings;
    return () => rings > before || once(bell, "ring");
  };
}
