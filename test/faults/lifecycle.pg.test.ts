import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { execute, freePort } from "../support/cluster.js";
import { range } from "../support/definitions.js";
import { freshDatabase } from "../support/engine.js";
import { unique, useLab } from "../support/lab.js";
import { ownBroker, ownProcess, ownProxy } from "./support/rig.js";

const lab = useLab();

const DATABASE_STATES = {
  "is well": async () => {},
  async "refuses connections"(proxy) {
    proxy.targetPort = await freePort();
    for (const link of proxy.links) link.cut();
  },
  async "has gone silent"(proxy) {
    proxy.unreachable = true;
    for (const link of proxy.links) link.silence();
  },
};

test.each(Object.entries(DATABASE_STATES))(
  "close leaves nothing behind when the database %s",
  async (_, bringAbout) => {
    const proxy = await ownProxy(lab.database.options.url);
    const child = ownProcess("closing-worker", { url: proxy.url, name: unique("worker") });
    const exited = once(child, "exit");
    await once(child, "message");
    await bringAbout(proxy);
    child.send("close");
    expect((await once(child, "message"))[0]).toBe("closed");
    expect(await exited).toEqual([0, null]);
  },
);

async function startTogether(url: string, count: number): Promise<string[]> {
  const children = range(count).map(() => ownProcess("starting-worker", { url }));
  await Promise.all(children.map((child) => once(child, "message")));
  for (const child of children) child.send("start");
  const outcomes = children.map((child) => Promise.race([once(child, "message"), once(child, "close")]));
  return (await Promise.all(outcomes)).map(([outcome]) => outcome).sort();
}

test("twenty processes start at once on an empty database, and an unchanged start runs no DDL", async () => {
  const { options, superuserUrl, drop } = await freshDatabase();
  onTestFinished(drop);
  expect(await startTogether(options.url, 20)).toEqual(["installed", ...Array(19).fill("unchanged")]);

  await execute(
    superuserUrl,
    `create function refuse() returns event_trigger language plpgsql as $$ begin raise 'DDL: %', tg_tag; end $$;
     create event trigger no_ddl on ddl_command_start execute function refuse()`,
  );
  const broker = await ownBroker(options.url);
  await expect(broker.query("create table t ()")).rejects.toThrow("DDL: CREATE TABLE");
  const versions = "select (select xmin from soda.broker) a, array(select xmin::text from soda.service) b";
  const before = (await broker.query(versions)).rows;
  expect(await startTogether(options.url, 2)).toEqual(["unchanged", "unchanged"]);
  expect((await broker.query(versions)).rows).toEqual(before);
}, 120_000);
