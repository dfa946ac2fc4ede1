// The other process in the engine's tests: node child.mjs <role> <data directory> [name]
import { once } from "node:events";
import pg from "pg";
import { openEmbedded } from "../../dist/database/embedded/index.js";
import { claim } from "../../dist/database/embedded/lock.js";

const [role, dataDir, name] = process.argv.slice(2);
const told = () => once(process.stdin, "data");
const insert = (client, id) => client.query("insert into item values ($1)", [id]);

async function connect() {
  const engine = await openEmbedded(dataDir);
  const stream = await engine.connect();
  const client = new pg.Client({ stream: () => stream });
  client.on("error", () => {});
  await client.connect();
  return client;
}

const roles = {
  /** Prints the id of each acknowledged row, until killed. */
  async write() {
    const client = await connect();
    for (let n = 0; ; n++) {
      await insert(client, `${name}-${n}`);
      console.log(`${name}-${n}`);
    }
  },

  /** Opens when told, writes 20 rows, prints when its engine started, and stays. */
  async race() {
    console.log("waiting");
    await told();
    const client = await connect();
    for (let n = 0; n < 20; n++) await insert(client, `${name}-${n}`);
    const { rows } = await client.query("select pg_postmaster_start_time()::text as started");
    console.log(rows[0].started);
  },

  /** Tries for the lock alone, each time it is told. */
  claim() {
    process.stdin.on("data", async () => {
      console.log((await claim(dataDir, (socket) => socket.destroy())) ? "won" : "lost");
    });
    console.log("waiting");
  },

  /** Stays in the middle of a transaction. */
  async hold() {
    const client = await connect();
    await client.query("begin");
    await insert(client, "uncommitted");
    console.log("holding");
  },

  /** Stays connected and idle. */
  async stay() {
    await connect();
    console.log("connected");
  },
};

await roles[role]();
