// A contestant's server, in a process of its own. Each has ten connections, and calls the same functions.
import { once } from "node:events";
import http from "node:http";
import { createPool } from "./tools.mjs";

const CALLS = {
  balance: ["select balance($1) as result", ({ account }) => [account], (rows) => rows[0].result],
  deposit: [
    "select deposit($1, $2) as result",
    ({ account, amount }) => [account, amount],
    (rows) => rows[0].result,
  ],
  statement: ["select * from statement($1, $2)", ({ account, size }) => [account, size], (rows) => rows],
};

function callers(url, { prepared, resets } = {}) {
  const pool = resets ? resetting(createPool(url, 10)) : createPool(url, 10);
  return Object.entries(CALLS).map(([name, [text, values, result]]) => [
    name,
    async (input) =>
      result((await pool.query({ name: prepared ? name : undefined, text, values: values(input) })).rows),
  ]);
}

/** Soda's guarantee, by the usual means. The caller does not wait for it. */
function resetting(pool) {
  return {
    async query(query) {
      const client = await pool.connect();
      const result = await client.query(query);
      void client.query("discard all").then(() => client.release());
      return result;
    },
  };
}

const SERVERS = {
  async soda({ location }) {
    const { connect } = await import("pg-soda");
    return (await connect(location)).listen({ port: 0 });
  },
  async fastify({ location, ...options }) {
    const app = (await import("fastify")).default();
    for (const [name, call] of callers(location.url, options))
      app.post(`/bank/${name}`, ({ body }) => call(body));
    return app.listen({ port: 0, host: "127.0.0.1" });
  },
  async soap({ location, wsdl, ...options }) {
    const methods = callers(location.url, options).map(([name, call]) => [
      name,
      async (input) => ({
        [`${name}Result`]: await call(input).then((result) =>
          Array.isArray(result) ? { item: result } : result,
        ),
      }),
    ]);
    const server = http.createServer().listen(0, "127.0.0.1");
    await once(server, "listening");
    const { listen } = await import("soap");
    await new Promise((ready) =>
      listen(server, "/bank", { bank: { bankSoap: Object.fromEntries(methods) } }, wsdl, ready),
    );
    return `http://127.0.0.1:${server.address().port}`;
  },
};

process.once("disconnect", () => process.exit());
process.once("message", async (args) => process.send(await SERVERS[args.server](args)));
