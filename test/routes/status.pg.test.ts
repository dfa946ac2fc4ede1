import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { Step } from "../support/definitions.js";
import { eventually } from "../support/lab.js";
import { run } from "./support/operator.js";
import { relayed } from "./support/relayed.js";
import { addPeer, manual, newSite, openSite, pair, route, type Site, worker } from "./support/sites.js";
import { wiredPair } from "./support/wired.js";

const waits = async (site: Site) => (await site.status()).waiting;
const post = (site: Site, service = "worker") =>
  site.rows("select soda.post($1, 'k', 'DEFAULT', 'hello'::text)", service);

/** Waits until this is the only thing that status reports. */
const reports = (site: Site, reason: string, fix: string, more = {}) =>
  eventually(() => waits(site), 10_000).toMatchObject([
    { reason, fix: expect.stringContaining(fix), ...more },
  ]);

const runSqlOf = (site: Site, { fix }: { fix: string }) => site.value(fix.slice(fix.lastIndexOf("select ")));

test("a route that has no credential, is paused, has expired or is gone", async () => {
  const site = await newSite();
  await site.rows("select soda.create_route('my route', 'worker', 'https://far.invalid')");
  await post(site);
  await reports(site, "no_credential", "soda route alter 'my route' --credential-file", {
    service: "worker",
    count: 1,
  });
  await site.rows("select soda.alter_route('my route', paused => true)");
  await reports(site, "route_paused", "soda route alter 'my route' --resume");
  await site.rows("select soda.alter_route('my route', lifetime => '1 ms')");
  await reports(site, "no_route", "soda route alter 'my route' --lifetime");
  await site.rows("select soda.drop_route('my route')");
  await reports(site, "unknown_service", "soda route add <name> --service worker");
  await site.deploy([manual]);
  await reports(site, "no_route", "soda route add <name> --service worker");
});

test("a peer that is absent or revoked, and a database that is disabled or a copy", async () => {
  const site = await newSite();
  await addPeer(site, "store");
  await site.rows("select soda.create_route('any', null, 'peer:store')");
  expect(await site.status()).toMatchObject({
    links: [{ name: "store", reason: "peer_absent" }],
    waiting: [],
  });
  await site.rows("update soda.broker set fingerprint = 'elsewhere'");
  await reports(site, "restored_copy", "soda identity keep", { count: 0 });

  await post(site, "prices");
  await post(site, "stock");
  await reports(site, "restored_copy", "soda identity new", { count: 2 });
  await site.rows("select soda.keep_identity(), soda.alter_broker(enabled => false)");
  await reports(site, "broker_disabled", "soda.alter_broker", { count: 2 });
  await runSqlOf(site, (await waits(site))[0]);
  await reports(site, "peer_absent", "soda link remove 1", {
    link: 1,
    service: null,
    summary: expect.stringContaining("2 services"),
  });
  await site.rows("select soda.revoke_peer('store')");
  await reports(site, "peer_revoked", "soda peer rotate store");

  await site.rows("select soda.new_identity(force => true), soda.purge_discarded()");
  await post(site);
  await reports(
    site,
    "no_credential",
    "soda peer add store, then: soda route alter any --address peer:store",
  );
});

test("a failing link is reported with or without messages, also to a role with grants", async () => {
  const { near, far, wire } = await wiredPair();
  wire.cut();
  await reports(near, "peer_unreachable", "soda route alter far --address", { count: 0 });

  const role = `watcher_${randomBytes(4).toString("hex")}`;
  await near.rows(
    `create role ${role} login password 'secret'; select soda.grant_receive('caller', '${role}')`,
  );
  const url = Object.assign(new URL(near.options.url), { username: role, password: "secret" }).href;
  await near.rows(
    "select soda.send(soda.begin_dialog('caller', 'worker', 'Steps'), 'Step', '{\"n\": 1}'::jsonb)",
  );
  await reports(await openSite({ url }), "peer_unreachable", "--address", { count: 1, service: "worker" });
  expect(await run({ options: { url } }, "route", "remove", "far")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("owns the soda schema"),
  });

  await far.rows("select soda.alter_broker(enabled => false)");
  wire.mend();
  await reports(near, "peer_refused", "there: soda status", { summary: expect.stringContaining("disabled") });
  await far.rows("select soda.revoke_peer('near')");
  await reports(near, "credential_refused", "soda route alter far --credential-file");
  await near.close();
  await reports(await openSite(near.options), "no_host", "soda flush");
});

test("a service that the far side lacks", async () => {
  const { near } = await pair([]);
  await post(near);
  await reports(near, "unknown_service", "Create it there", { link: 1, service: "worker" });
});

test("messages on their way are no wait until they are old, or their link is full", async () => {
  const [near, far] = await Promise.all([newSite(), newSite()]);
  await route(near, far);
  await post(near);
  await near.rows("update soda.link_status set leased_until = now() + '1 hour'");
  expect(await near.status()).toMatchObject({ links: [{ reason: null }], waiting: [] });
  await near.rows("update soda.outgoing set enqueued_at = now() - interval '1 hour'");
  await reports(near, "backlog", "soda flush", { count: 1 });
  await near.rows(
    "insert into soda.outbound_lane (link_id, name) select 1, n::text from generate_series(1, 1000) n",
  );
  await reports(near, "too_many_services", "soda route add");
});

test("the sender and the forwarder both say what is kept for an absent peer", async () => {
  const { near, relay, wires } = await relayed();
  await near.start();
  await near.post(worker, Step, { n: 1 });
  await reports(near, "with_forwarder", "soda serve", { count: 1 });
  await reports(relay, "kept_for_peer", "soda peer remove b", {
    summary: expect.stringMatching(/from "a".*"b"/),
  });
  wires.near.cut();
  const fix = expect.stringContaining("soda forwarder alter relay --address");
  await eventually(() => waits(near)).toMatchObject([
    { reason: "peer_unreachable", count: 0, fix },
    { reason: "peer_unreachable", count: 1, fix },
  ]);
});

test("messages kept with no queue can be seen, and each purge removes only its own", async () => {
  const { near } = await pair();
  await post(near);
  await near.flush();
  await near.rows(`
    insert into soda.discarded_message (id, enqueued_at, queue_name, service_name, message_type_name, reason)
    values (-1, now(), null, 'worker', 'DEFAULT', 'duplicate'), (-2, now(), null, 'it''s', 'DEFAULT', 'undeliverable'),
      (-3, now(), 'q', 'it''s', 'DEFAULT', 'undeliverable'), (-4, now(), 'q', 'it''s', 'DEFAULT', 'invalid')`);
  const kept = await waits(near);
  expect(kept).toHaveLength(5);
  expect(kept.at(-1)).toMatchObject({
    summary: expect.stringContaining('1 rejected message kept for service "worker"'),
    fix: expect.stringContaining("soda peek worker --discarded"),
  });
  expect((await run(near, "peek", "worker", "--discarded")).stdout).toMatch(/for worker +rejected.*hello/s);

  for (const wait of kept.toReversed()) expect(Number(await runSqlOf(near, wait))).toBe(1);
  expect(await near.peek("worker", { discarded: true })).toEqual([]);
});
