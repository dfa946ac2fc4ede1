import { expect, onTestFinished, test, vi } from "vitest";
import { startProxy, viaPorts } from "../faults/support/proxy.js";
import { range, Step, Steps } from "../support/definitions.js";
import { eventually, gate } from "../support/lab.js";
import { relayed } from "./support/relayed.js";
import {
  caller,
  leavesNoRows,
  manual,
  newSite,
  openSite,
  pair,
  route,
  type Site,
  take,
  worker,
  workerNamed,
} from "./support/sites.js";

const waiting = (site: Site) =>
  site.value(
    "select count(*)::int from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'",
  );

/** `relayed`, with a service at the near side that the far side posts to. */
async function relayedBothWays() {
  const sites = await relayed();
  await sites.near.rows("select soda.alter_route('far', allow => '{back}')");
  await sites.far.rows("select soda.create_route('back', 'back', 'peer:near')");
  return { ...sites, back: workerNamed("back") };
}

test("a host that freezes while it stores an envelope does not keep the link from another", async () => {
  const [near, far] = await Promise.all([newSite(), newSite()]);
  const proxy = await startProxy(Number(new URL(far.options.url).port));
  const frozen = await openSite({ url: viaPorts(far.options.url, proxy.port) });
  onTestFinished(proxy.close);
  const froze = gate();
  proxy.onStatement = (sql, link) => {
    if (!sql.includes("soda.hear")) return;
    // Of the envelope's 500 kB, that is more than one parcel.
    for (const each of new Set([link, ...proxy.links])) each.silenceAfter(300_000);
    proxy.onStatement = undefined;
    froze.open();
  };
  await far.start([worker]);
  await route(near, far, { address: await frozen.address() });
  const padding = "x".repeat(10_000);
  await near.rows(
    "select soda.post('worker', 'k', 'Step', json_build_object('n', n, 'padding', $1::text)) from generate_series(0, 49) n",
    padding,
  );
  await near.start();
  await froze.opened;
  const stuck = `select count(*)::int from pg_stat_activity
    where datname = current_database() and state <> 'idle' and wait_event = 'ClientRead' and state_change < now() - interval '0.3 s'`;
  await eventually(() => far.value(stuck)).toBe(1);

  await near.rows("select soda.alter_route('far', address => $1)", await far.address());
  await near.flush({ timeout: "4s" });
  await eventually(() => far.journal()).toEqual(range(50));
});

test("GRP-2: ending a dialog that has expired holds up no arrival on its link", async () => {
  const { near, far } = await pair([manual]);
  const here = await near.beginDialog(caller, worker, Steps, { lifetime: "1h" });
  await here.send(Step, { n: 0 });
  const [{ dialog: there }] = await take(far, manual, 1);
  await far.rows("update soda.endpoint set expires_at = now() where link_id is null");
  await far.transaction(async (tx) => {
    await there.end({ tx });
    await here.send(Step, { n: 1 });
    await near.post(worker, Step, { n: 2 });
    await near.flush({ timeout: "4s" });
  });
  expect((await take(far, manual, 1))[0].body).toEqual({ n: 2 });
  expect((await take(near, caller, 1))[0].body.code).toBe(-8489);
  await here.end();
  await leavesNoRows(near, far);
});

test("a rejection and an arrival that both end a dialog do not deadlock", async () => {
  const [near, far] = await Promise.all([newSite(), newSite()]);
  await near.deploy([caller]);
  await route(near, far);
  await (await near.beginDialog(caller, worker, Steps)).send(Step, { n: 0 });
  const link = await near.value("select id from soda.link");
  await near.rows("select soda.pack($1, 1000)", link);
  const rejected = [{ parcel: 1, first: 0, last: 0, code: -8462, why: "no" }];
  const token = await near.value("select token from soda.parcel");
  const received = [{ lane: "worker", number: 1, token, rejected, missedRound: 0, waits: false }];
  // A parcel that never came makes soda.hear go on to the inbound side.
  const sent = [{ lane: "caller", acknowledged: 0, forwarded: 1, round: 1 }];

  const other = await openSite(near.options);
  const [locked, blocked] = [gate(), gate()];
  const arriving = other.transaction(async (tx) => {
    await tx.query("select soda.lock_link($1, 'inbound')", [link]);
    locked.open();
    await blocked.opened;
    await tx.query(
      "select soda.close_shadow(e, null, null) from soda.endpoint e where e.link_id is not null",
    );
  });
  await locked.opened;
  const hearing = near.rows("select soda.hear($1, $2)", link, JSON.stringify({ sent, received }));
  await eventually(() => waiting(near)).toBe(1);
  blocked.open();
  await Promise.all([arriving, hearing]);
  expect(await near.kept()).toHaveLength(1);
});

test("news of a loss at the forwarder is not undone by an envelope that was on its way", async () => {
  const { near, relay, far, wires } = await relayed();
  await near.post(worker, Step, { n: 0 }, { key: "k" });
  await near.flush({ forwarded: true });
  await relay.rows("delete from soda.forwarded_envelope");
  const round = () => near.value("select round from soda.outbound_lane");

  // As under load, when every answer meets the next envelope.
  const started = gate();
  let posted = 1;
  wires.near.meddle = async (request, pass) => {
    if (!request.path.includes("/leave") || request.path.includes("topic")) return pass(request);
    const before = await round();
    const answer = await pass(request);
    await started.opened;
    await eventually(async () => (await round()) > before || (await far.journal()).length > 0).toBe(true);
    if (posted < 5) await near.post(worker, Step, { n: posted++ }, { key: "k" });
    return answer;
  };
  await near.post(worker, Step, { n: posted++ }, { key: "k" });
  await Promise.all([near.start(), far.start([worker])]);
  started.open();
  await eventually(() => far.journal()).toEqual(range(5));
  expect(await round()).toBe(2);
});

test("a credential is rotated at a side that only receives through a forwarder", async () => {
  const { near, far, back } = await relayedBothWays();
  await Promise.all([near.start([back]), far.start()]);
  await far.post(back, Step, { n: 0 });
  await far.flush();
  const credential = await far.value("select soda.rotate_peer('near')");
  await near.rows("select soda.alter_route('far', credential => $1)", credential);
  await far.post(back, Step, { n: 1 });
  await far.flush({ timeout: "10s" });
  await eventually(() => near.journal()).toEqual([0, 1]);
});

test("a side that only receives makes itself known again, in case the forwarder lost its first word", async () => {
  const { near, relay, far, back } = await relayedBothWays();
  await near.start([back]);
  await eventually(() => relay.count("forwarded_envelope")).toBe(1);
  await relay.rows("delete from soda.forwarded_envelope");
  await far.start();
  await far.post(back, Step, { n: 0 });

  const now = performance.now.bind(performance);
  const clock = vi.spyOn(performance, "now").mockImplementation(() => now() + 61_000);
  onTestFinished(() => clock.mockRestore());
  await far.flush({ timeout: "10s" });
  await eventually(() => near.journal()).toEqual([0]);
});
