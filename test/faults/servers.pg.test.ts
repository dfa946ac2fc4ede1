import { inspect } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { connect } from "../../dist/index.js";
import { execute, freePort } from "../support/cluster.js";
import { eventually, useLab } from "../support/lab.js";
import { Count, counter } from "./support/counting.mjs";
import { viaPorts } from "./support/proxy.js";
import { ownBroker, ownCluster, ownProxy } from "./support/rig.js";

const lab = useLab();

async function portOf(broker): Promise<number> {
  return (await broker.query("select inet_server_port() as port")).rows[0].port;
}

test("a broker passes over dead and standby servers, refuses a lone standby, and follows a promotion", async () => {
  const primary = await ownCluster();
  const standby = await primary.startStandby();
  onTestFinished(() => standby.stop());
  const refusal = await connect({ url: standby.url }).catch((error) => error);
  expect(refusal).toMatchObject({
    code: "database_unreachable",
    message: expect.stringContaining("read-only standby"),
    hint: expect.stringContaining("primary"),
  });

  const broker = await ownBroker(viaPorts(primary.url, await freePort(), standby.port, primary.port));
  expect(await portOf(broker)).toBe(primary.port);
  const handled: number[] = [];
  const worker = counter("worker", ({ body }) => handled.push(body));
  await broker.start([worker]);
  await eventually(() => execute(standby.url, "select soda.find_service('worker')")).toBe(undefined);

  await primary.stop();
  await standby.promote();
  await eventually(() => portOf(broker)).toBe(standby.port);
  await broker.post(worker, Count, 7);
  await eventually(() => handled).toEqual([7]);
});

test("a server that has been made read-only is left, although its connections stay open", async () => {
  const [old, next] = await Promise.all([ownCluster(), ownCluster()]);
  const worker = counter("worker", () => {});
  await (await ownBroker(next.url)).deploy([worker]);
  await execute(next.superuserUrl, `alter role tester password '${new URL(old.url).password}'`);
  const broker = await ownBroker(viaPorts(old.url, old.port, next.port));
  await broker.deploy([worker]);

  await execute(old.superuserUrl, "alter system set default_transaction_read_only = on");
  await execute(old.superuserUrl, "select pg_reload_conf()");
  await eventually(() => broker.post(worker, Count, 0).then(() => portOf(broker))).toBe(next.port);
});

test("a server that never answers is given up at connect_timeout, and is not tried again", async () => {
  const { url } = lab.database.options;
  const silent = await ownProxy(url);
  silent.unreachable = true;
  const broker = await ownBroker(
    `${viaPorts(url, silent.port, Number(new URL(url).port))}?connect_timeout=3`,
  );
  await Promise.all([1, 2, 3].map(() => broker.query("select pg_sleep(0.1)")));
  expect(silent.links).toHaveLength(1);
});

test("servers may be listed as parameters too", async () => {
  const { port, username, password, pathname } = new URL(lab.database.options.url);
  const servers = `host=127.0.0.1,127.0.0.1&port=${await freePort()},${port}`;
  const broker = await ownBroker(`postgres://${username}:${password}@${pathname}?${servers}`);
  expect(await portOf(broker)).toBe(Number(port));
});

test("an error names each server with its reason, and never the password", async () => {
  const [dead, live] = [await freePort(), new URL(lab.database.options.url).port];
  const at = `127.0.0.1:${dead},127.0.0.1:${live}`;
  for (const [url, message] of [
    [
      `postgres://tester:hunter2@${at}/db`,
      `${dead}: .*ECONNREFUSED.*; .*${live}: password authentication failed`,
    ],
    [`postgres://tester:hunter2,x@${at}/db`, "password authentication failed"],
    [`postgres://${at}/db?user=tester&password=hunter2`, "password authentication failed"],
    [`postgres://tester:1,hunter2/x@${at}/db`, "percent-encoded"],
    [`postgres://tester:hunter2@${at}x/db`, "not valid"],
    [`postgres://tester:hunter2@/db?host=127.0.0.1&port=${dead},${live}`, "2 ports for 1 hosts"],
  ]) {
    const error = await connect({ url }).catch((thrown) => thrown);
    expect(error.message).toMatch(new RegExp(message));
    expect(inspect(error, { depth: 10 })).not.toContain("hunter2");
  }
});
