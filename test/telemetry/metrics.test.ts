import { expect, test } from "vitest";
import { contract, messageType, service } from "../../dist/index.js";
import { eventually } from "../support/lab.js";
import { useSite } from "../web/support.js";

const site = useSite();
const { lab } = site;
const Job = messageType("Job", "json");
const contracts = [contract("Jobs", { initiator: [Job] })];

async function scrape() {
  const { status, text } = await site.fetch("/metrics", { headers: await site.bearer("'{metrics}'") });
  expect(status).toBe(200);
  expect(text).not.toMatch(/_total gauge$/m);
  const lines = text.split("\n").filter((line) => line.startsWith("soda_"));
  return Object.fromEntries(
    lines.map((line) => [line.slice(0, line.lastIndexOf(" ")), Number(line.split(" ").at(-1))]),
  );
}

test("health needs no credential, and metrics one that allows them", async () => {
  for (const path of ["/health", "/health/ready", "/health/live"])
    expect((await fetch(site.url + path)).status).toBe(200);
  expect((await fetch(`${site.url}/health/liveness`)).status).toBe(404);
  expect((await fetch(`${site.url}/metrics`)).status).toBe(401);
  expect((await site.fetch("/metrics")).status).toBe(403);
  const found = await scrape();
  expect(found).toMatchObject({ soda_hosts: 0, soda_process_resident_memory_bytes: expect.any(Number) });
  // With no queue, link or wait, there is nothing to say of any.
  expect(Object.keys(found).filter((name) => !/^soda_(process|nodejs)_/.test(name))).toEqual(["soda_hosts"]);
});

test("at-most-once handlers are counted, and a count that cannot be true is not", async () => {
  const live = service("live", {
    contracts,
    delivery: "at-most-once",
    on: { Job: ({ body }) => body || Promise.reject(new Error("no")) },
  });
  const worker = await lab.connect();
  await worker.start([live]);
  await worker.postMany(live, Job, [{ body: 1 }, { body: 2 }, { body: 0 }]);
  await eventually(() => worker.logged.filter(({ level }) => level === "error")).toHaveLength(1);
  await worker.close();
  for (const wrong of [{ handled: -9 }, { ms: "Infinity" }, { ms: "NaN" }])
    await lab.rows(
      "select soda.report_counts($1)",
      JSON.stringify([{ queue: "live", handled: 1, failed: 0, ms: 0, ...wrong }]),
    );
  expect(await scrape()).toMatchObject({
    'soda_messages_handled_total{queue="live"}': 2,
    'soda_attempts_failed_total{queue="live"}': 1,
  });
});

test("any host gives the counts of all, by queue, and they outlive the host that made them", async () => {
  const fail = ({ body }) => {
    if (body === "bad") throw new Error("no");
  };
  const retry = { attempts: 2, delay: 1 };
  const services = [
    service('one "by"\none', { contracts, retry, on: { Job: fail } }),
    service("batch", { contracts, retry, onBatch: (messages) => messages.forEach(fail) }),
    service("loose", { contracts, retry, delivery: "at-least-once", on: { Job: fail } }),
  ];
  const worker = await lab.connect();
  await worker.start(services);
  const posts = [
    { body: 1 },
    { body: 2 },
    { body: 3, key: "k" },
    { body: "bad", key: "k" },
    { body: 4, key: "k" },
  ];
  for (const target of services) await worker.postMany(target, Job, posts);
  await eventually(() => worker.logged.filter(({ level }) => level === "error")).toHaveLength(3);
  await eventually(() => lab.value("select count(*)::int from soda.messages")).toBe(6);
  await worker.close();

  const found = await scrape();
  for (const queue of [String.raw`queue="one \"by\"\none"`, 'queue="batch"', 'queue="loose"']) {
    expect(found).toMatchObject({
      [`soda_messages_handled_total{${queue}}`]: 3,
      [`soda_attempts_failed_total{${queue}}`]: 2,
      [`soda_queue_depth{${queue}}`]: 2,
      [`soda_queue_held{${queue}}`]: 2,
      [`soda_waiting{${queue},reason="parked"}`]: 1,
    });
    expect(found[`soda_handling_seconds_total{${queue}}`]).toBeGreaterThan(0);
    expect(found[`soda_queue_oldest_age_seconds{${queue}}`]).toBeGreaterThan(0);
  }
  expect(worker.logged.map(({ fields }) => fields)).toContainEqual(
    expect.objectContaining({ queue: "batch", service: "batch", type: "Job", attempts: 2, hold: "parked" }),
  );
});

test("activated procedures are counted, in SQL and in T-SQL", async () => {
  const worker = await lab.connect();
  await worker.query(`
    select soda.create_queue(n), soda.create_service(n, n, '{DEFAULT}') from unnest('{plain,ported}'::text[]) n;
    select soda.post_many(n, '{a,a,b}', 'DEFAULT', array['1', '2', '3']) from unnest('{plain,ported}'::text[]) n;
    create procedure drain() language sql as $$ select soda.receive('plain') $$;
    select soda.alter_queue('plain', procedure => 'drain', max_readers => 1)`);
  const tsql = await worker.openTsql();
  await tsql.run(`
    CREATE PROCEDURE take AS BEGIN
      BEGIN TRAN; RECEIVE * FROM ported; ROLLBACK;
      BEGIN TRAN; RECEIVE * FROM ported; COMMIT;
    END
    GO
    ALTER QUEUE ported WITH POISON_MESSAGE_HANDLING (STATUS = OFF),
      ACTIVATION (STATUS = ON, PROCEDURE_NAME = take, MAX_QUEUE_READERS = 1, EXECUTE AS OWNER)`);
  await tsql.close();
  await worker.start();
  await eventually(() =>
    lab.rows(
      "select depth::int, handled::int from soda.queue_activity where queue_name in ('plain', 'ported')",
    ),
  ).toEqual(Array(2).fill({ depth: 0, handled: 3 }));
});
