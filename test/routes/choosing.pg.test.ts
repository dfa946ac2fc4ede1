import { expect, test } from "vitest";
import { service } from "../../dist/index.js";
import { range, Step, Steps, steps } from "../support/definitions.js";
import { eventually, gate } from "../support/lab.js";
import {
  addPeer,
  caller,
  documented,
  newSite,
  openSite,
  record,
  route,
  take,
  worker,
  workerNamed,
} from "./support/sites.js";

async function sites(count: number) {
  const [near, ...far] = await Promise.all(range(count + 1).map(() => newSite()));
  await Promise.all([near.start([caller]), ...far.map((site) => site.start([worker]))]);
  return { near, far };
}

const total = async (far) => (await Promise.all(far.map((site) => site.journal()))).flat().length;

test("RTE-4: several routes share dialogs and unkeyed posts, and a dialog or a key stays with one", async () => {
  const { near, far } = await sites(2);
  for (const [i, site] of far.entries()) await route(near, site, { name: `far${i}` });
  for (const _ of range(40)) await (await near.beginDialog(caller, worker, Steps)).sendMany(Step, [{ n: 0 }]);
  await near.rows(
    `select soda.send(conversation_handle, 'Step', '{"n": 1}') from soda.conversation_endpoints`,
  );
  await take(near, caller, 80);
  for (const site of far) {
    const dialogs = await site.rows("select array_agg(n order by id) as seen from journal group by key");
    expect(dialogs.length).toBeGreaterThan(4);
    expect(dialogs).toEqual(dialogs.map(() => ({ seen: [0, 1] })));
  }

  await near.postMany(worker, Step, [...steps(40, () => undefined), ...steps(40)]);
  await eventually(() => total(far)).toBe(160);
  expect(await far[0].journal("k")).toEqual(range(40));
  expect(await far[1].value("select count(*)::int from journal where key is null")).toBeGreaterThan(4);
});

test("RTE-2: a dialog that names a broker instance goes only there", async () => {
  const { near, far } = await sites(2);
  await near.start([worker]);
  await route(near, far[0], { name: "first" });
  for (const [n, site] of [near, ...far].entries()) {
    const brokerInstance = await site.value("select broker_instance from soda.identity");
    await (await near.beginDialog(caller, worker, Steps, { brokerInstance })).send(Step, { n });
  }
  await eventually(near.reasons).toEqual(["no_route"]);
  await route(near, far[1], { name: "second" });
  await take(near, caller, 3);
  expect(await Promise.all([near, ...far].map((site) => site.journal()))).toEqual([[0], [1], [2]]);
});

test("RTE-1, RTE-2: a service's own route comes first, then the service here, then a route for any", async () => {
  const { near, far } = await sites(2);
  await near.rows(
    "select soda.create_route('any', null, $1, credential => $2)",
    await far[0].address(),
    await addPeer(far[0], "near"),
  );
  const goesTo = async (site, n: number) => {
    await near.post(worker, Step, { n });
    await eventually(() => site.journal()).toContain(n);
  };
  await goesTo(far[0], 0);
  await near.start([worker]);
  await goesTo(near, 1);
  await route(near, far[1], { more: "lifetime => '1 hour'" });
  await goesTo(far[1], 2);
  await near.rows("update soda.route set expires_at = now() where name = 'far'");
  await goesTo(near, 3);
  expect(await near.count("routes")).toBe(2);
});

test("a partition is added as docs/routes.md says, and no key is reordered", async () => {
  const [near, ...far] = await Promise.all(range(3).map(() => newSite()));
  // The old partitions are behind, so a key that moved at once would overtake itself.
  const catchUp = gate();
  const order = new Map<string, number[]>();
  const tracked = (isSlow: boolean) =>
    service("worker", {
      contracts: [Steps],
      async onBatch(messages, ctx) {
        if (isSlow) await catchUp.opened;
        for (const { key, body } of messages) order.set(key, [...(order.get(key) ?? []), body.n]);
        await Promise.all(messages.map((message) => record(message, ctx)));
      },
    });
  await Promise.all([
    near.start([tracked(true)]),
    far[0].start([tracked(true)]),
    far[1].start([tracked(false)]),
  ]);
  await near.rows("select soda.create_route('p0', 'worker', 'LOCAL', partition => 0)");
  await route(near, far[0], { name: "p1", more: "partition => 1" });
  const round = (n: number) =>
    near.postMany(
      worker,
      Step,
      range(90).map((key) => ({ key: `k${key}`, body: { n } })),
    );
  await round(0);

  await route(near, far[1], { name: "p2", more: "partition => 2" });
  expect(await near.rows("select name from soda.routes where paused")).toEqual([{ name: "p2" }]);
  await round(1);
  await eventually(() => near.value(documented("from soda.transmission_queue"))).toBe("0");
  const unhandled = documented("from soda.messages");
  expect(await near.value(unhandled)).not.toBe("0");
  expect(order.size).toBe(0);
  catchUp.open();
  for (const site of [near, far[0]]) await eventually(() => site.value(unhandled)).toBe("0");
  await near.rows("select soda.alter_route('p2', paused => false)");
  await round(2);

  await eventually(() => total([near, ...far])).toBe(270);
  expect([...order.values()]).toEqual(range(90).map(() => [0, 1, 2]));
  for (const [partition, site] of [near, ...far].entries()) {
    const sql = "select distinct soda.partition_of(key, '{0,1,2}') as partition from journal where n = 2";
    expect(await site.rows(sql)).toEqual([{ partition }]);
  }
});

test("a new partition takes an even share of keys, and moves none between the others", async () => {
  const site = await newSite();
  const moves = await site.rows(`
    select soda.partition_of(k::text, '{0,1,2}') as was, soda.partition_of(k::text, '{3,2,1,0}') as is, count(*)::int
    from generate_series(1, 12000) k group by 1, 2`);
  expect(moves).toHaveLength(6);
  for (const { was, is, count } of moves) {
    expect([was, 3]).toContain(is);
    expect(Math.abs(count - (is === 3 ? 1000 : 3000))).toBeLessThan(200);
  }
  // Stored data depends on it: the highest SHA-256 of "0:a", "1:a" and "2:a", and so on.
  expect(
    await site.value(
      "select array(select soda.partition_of(k, '{0,1,2}') from unnest('{a,b,c,é}'::text[]) k)",
    ),
  ).toEqual([2, 2, 0, 0]);
});

test("a dialog begun for a key goes to that key's partition", async () => {
  const { near, far } = await sites(2);
  for (const [i, site] of far.entries())
    await route(near, site, { name: `p${i}`, more: `partition => ${i}` });
  for (const n of range(12))
    await (await near.beginDialog(caller, worker, Steps, { key: `${n}` })).send(Step, { n });
  await take(near, caller, 12);
  for (const [partition, site] of far.entries())
    expect(
      await site.rows("select distinct soda.partition_of(n::text, '{0,1}') as partition from journal"),
    ).toEqual([{ partition }]);
});

test("a change of route waits for senders, and fails one whose snapshot is older", async () => {
  const { near, far } = await sites(1);
  await near.deploy([workerNamed("worker")]);
  const other = await openSite(near.options);
  const [posted, commit, routed] = [gate(), gate(), gate()];
  const early = other.transaction(async (tx) => {
    await tx.post(worker, Step, { n: 0 }, { key: "k" });
    posted.open();
    await commit.opened;
  });
  const stale = other.transaction(async (tx) => {
    await tx.query("set transaction isolation level repeatable read; select 1");
    await routed.opened;
    await tx.post(worker, Step, { n: 1 }, { key: "k" });
  });
  await posted.opened;
  const routing = route(near, far[0]);
  await eventually(() =>
    near.value(
      "select count(*)::int from pg_locks l join pg_database d on d.oid = l.database where not granted and datname = current_database()",
    ),
  ).toBe(1);
  commit.open();
  await Promise.all([early, routing]);
  routed.open();
  await expect(stale).rejects.toMatchObject({ code: "40001" });
  await eventually(() => far[0].journal()).toEqual([0]);
});

test("RTE-6: a route that cannot work is refused with the cause, and no error quotes a secret", async () => {
  const site = await newSite();
  const credential = await addPeer(site, "self");
  await site.rows("select soda.create_route('p', 'split', 'LOCAL', partition => 0)");
  const altered = credential.slice(0, 60) + (credential[60] === "A" ? "B" : "A") + credential.slice(61);
  for (const [args, message] of [
    ["'s', 'http://far.example:80'", /only on loopback/],
    ["'s', 'http://127.0.0.1.example'", /only on loopback/],
    ["'s', 'http://localhost@far.example'", /not valid/],
    ["'s', 'https://user:secret@far.example'", /not valid/],
    ["'s', 'https://far.example:70000'", /not valid/],
    ["'s', 'TCP://far.example:4022'", /not valid/],
    ["'s', null", /not valid/],
    [`'s', '${credential}'`, /not valid/],
    ["'s', 'https://far.example', mirror_address => 'http://other.example'", /only on loopback/],
    ["'s', 'LOCAL', mirror_address => 'https://far.example'", /only a URL/],
    [`'s', 'https://far.example', '${credential.slice(0, -1)}'`, /incomplete or altered/],
    [`'s', 'https://far.example', '${altered}'`, /incomplete or altered/],
    [
      `'s', 'https://far.example', '${credential}', broker_instance => gen_random_uuid()`,
      /leads to broker instance/,
    ],
    ["null, 'https://far.example', broker_instance => gen_random_uuid()", /needs a service/],
    ["'s', 'https://far.example', lifetime => '0'", /above zero/],
    ["'s', 'peer:Self'", /peer "Self" does not exist/],
    ["'s', 'forwarder:relay/far'", /forwarder "relay" does not exist/],
    ["'split', 'LOCAL'", /needs one too/],
    ["'split', 'LOCAL', partition => 0", /has that partition/],
    ["'soda/requests', 'LOCAL'", /built.in/],
  ] as const) {
    const failure = await site.rows(`select soda.create_route('r', ${args})`).catch((error) => error);
    expect(failure.message, args).toMatch(message);
    expect(failure.message + failure.hint).not.toMatch(/secret|soda1_\w/);
  }
  await site.rows(
    "select soda.create_route('r', 's', 'HTTP://LOCALHOST:1/', $1)",
    `\uFEFF ${credential}\r\n`,
  );
  expect(await site.count("routes")).toBe(2);
});
