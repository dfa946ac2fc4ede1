import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { service } from "../../dist/index.js";
import { range, Step, Steps, steps } from "../support/definitions.js";
import { eventually, gate } from "../support/lab.js";
import {
  addPeer,
  documented,
  leavesNoRows,
  manual,
  newSite,
  openSite,
  pair,
  record,
  route,
  worker,
  workerNamed,
} from "./support/sites.js";
import { wiredPair, wireTo } from "./support/wired.js";

test("TXQ-1: a lost answer, a repeated request and a late one each store a post once", async () => {
  const { near, far, wire } = await wiredPair();
  const late: (() => Promise<unknown>)[] = [];
  let turn = 0;
  wire.meddle = async (request, pass) => {
    if (request.path.includes("budget")) return pass(request);
    late.push(() => pass(request));
    const [answer] = await Promise.all([pass(request), pass(request)]);
    if (turn++ % 2 === 1) throw new Error("lost");
    return answer;
  };
  for (const n of range(6)) {
    await near.post(worker, Step, { n }, { key: "k" });
    await near.flush();
  }
  for (const repeat of late.reverse()) expect(await repeat()).toMatchObject({ status: 200 });
  await leavesNoRows(near, far);
  expect(await far.journal()).toEqual(range(6));
  expect(await far.value("select is_copy from soda.identity")).toBe(false);
});

test("a post that commits late is not passed over, and one that rolls back is never sent", async () => {
  const { near, far } = await pair();
  const [posted, commit] = [gate(), gate()];
  const slow = near.transaction(async (tx) => {
    await tx.post(worker, Step, { n: 1 }, { key: "slow" });
    posted.open();
    await commit.opened;
  });
  await posted.opened;
  const undone = near.transaction((tx) =>
    tx.post(worker, Step, { n: 9 }).then(() => Promise.reject(new Error("no"))),
  );
  await expect(undone).rejects.toThrow("no");
  await near.post(worker, Step, { n: 0 }, { key: "quick" });
  await eventually(() => far.journal()).toEqual([0]);
  commit.open();
  await slow;
  await near.post(worker, Step, { n: 2 }, { key: "slow" });
  await eventually(() => far.journal()).toEqual([0, 1, 2]);
});

test("TXQ-2, TXQ-3: posts wait for an unreachable peer with that reason, and retries slow down", async () => {
  const { near, far, wire } = await wiredPair();
  const tries: number[] = [];
  wire.cut();
  wire.meddle = () => Promise.reject(tries.push(performance.now()));
  await near.postMany(worker, Step, steps(3));
  await eventually(() => tries.length).toBeGreaterThan(11);
  expect(tries[11] - tries[10]).toBeGreaterThan(100);
  await eventually(() =>
    near.rows("select message_key, link_name, wait_reason, transmission_status from soda.transmission_queue"),
  ).toEqual(
    range(3).map(() => ({
      message_key: "k",
      link_name: "far",
      wait_reason: "peer_unreachable",
      transmission_status: expect.stringContaining(`Cannot reach "far" at ${wire.url}`),
    })),
  );
  await expect(near.flush({ timeout: 50 })).rejects.toMatchObject({
    code: "flush_timeout",
    message: expect.stringMatching(/Cannot reach "far"/),
  });
  expect(near.logged).toHaveLength(1);

  wire.mend();
  await near.flush();
  await eventually(() => far.journal()).toEqual([0, 1, 2]);
  await eventually(() => near.value("select wait_reason from soda.links")).toBe(null);
});

test("what the far side rejects is kept at the sender, and its neighbours go on", async () => {
  const { near, far, wire } = await wiredPair();
  // The answer that first tells of the rejections is lost.
  let lost = false;
  wire.meddle = async (request, pass) => {
    const answer = await pass(request);
    if (lost || request.body.length < 600) return answer;
    lost = true;
    throw new Error("lost");
  };
  await near.query(`
    select soda.drop_route('far'), soda.drop_service('caller'), soda.drop_contract('Steps'), soda.drop_message_type('Step')`);
  await near.rows(
    "select soda.create_route('far', null, $1, credential => $2)",
    wire.url,
    await far.value("select soda.rotate_peer('near')"),
  );
  await far.deploy([workerNamed("private")]);
  await near.query(`
    select soda.post_many('worker', '{k,k,k,k,k}', 'Step', array['{"n": 0}', '{"n": "x"}', '{"n": 1}', '{', '{"n": 2}']);
    select soda.post('worker', 'k', 'Step', '\\xff00'::bytea), soda.post('worker', 'k', 'Done', '{"n": 3}');
    select soda.post('private', 'k', 'Step', '{"n": 4}'), soda.post('nowhere', 'k', 'Step', '{"n": 5}')`);
  expect(await near.flush()).toEqual({ rejected: 6 });
  await eventually(() => far.journal()).toEqual([0, 1, 2]);
  const errors = await near.rows(
    "select error from soda.discarded_messages where reason = 'rejected' order by queuing_order",
  );
  expect(errors.map(({ error }) => error)).toEqual(
    [
      /"far" rejected it.*body\.n must be number/,
      /failed validation/,
      /failed validation/,
      /No contract.*"Done"/,
      /may not send to service "private"/,
      /may not send to service "nowhere"/,
    ].map((text) => expect.stringMatching(text)),
  );
  expect(lost).toBe(true);
  expect(await far.count("discarded_message")).toBe(0);
  await eventually(() => far.rows("select distinct rejected from soda.inbound_lane")).toEqual([
    { rejected: [] },
  ]);
});

test("rejected posts are sent again, in order, as docs/routes.md says", async () => {
  const { near, far } = await pair();
  await far.rows("select soda.alter_peer('near', allow => '{}')");
  await near.postMany(worker, Step, steps(3));
  expect(await near.flush()).toEqual({ rejected: 3 });
  await far.rows("select soda.alter_peer('near', allow => '{worker}')");
  const resend = () => near.value(documented("soda.resend"));
  for (const call of ["resend('worker', 'rejcted')", "purge_discarded(reason => 'rejcted')"])
    await expect(near.value(`select soda.${call}`)).rejects.toThrow("is kept as 'rejcted'");
  expect([await resend(), await resend()]).toEqual(["3", "0"]);
  expect(await near.flush()).toEqual({ rejected: 0 });
  await eventually(() => far.journal()).toEqual([0, 1, 2]);
});

test("a flood of rejections is reported in full", async () => {
  const { near, far } = await pair();
  await near.query(
    `select soda.post_many('worker', null, 'Step', array(select '{"n": "x"}' from generate_series(1, 12000)))`,
  );
  await near.post(worker, Step, { n: 7 });
  expect(await near.flush({ timeout: "50s" })).toEqual({ rejected: 12_000 });
  await eventually(() => far.journal()).toEqual([7]);
});

test("SND-5: posts wait for a service that the far side has yet to deploy, and hold up no other", async () => {
  const { near, far } = await pair();
  const later = workerNamed("later");
  await far.rows("select soda.alter_peer('near', allow => '{worker,later}')");
  await near.rows("select soda.create_route('later', 'later', $1)", await far.address());
  await near.postMany(
    later,
    Step,
    steps(2, () => "later"),
  );
  await eventually(() => near.value("select transmission_status from soda.transmission_queue")).toBe(
    'Service "later" does not exist at "far".',
  );
  await near.post(worker, Step, { n: 5 });
  await eventually(() => far.journal()).toEqual([5]);
  await far.start([later]);
  await eventually(() => far.journal()).toEqual([5, 0, 1]);
});

test("a service moves with its backlog, its delayed posts and its idempotency keys", async () => {
  const [near, far] = await Promise.all([newSite(), newSite()]);
  const failing = service("worker", {
    contracts: [Steps],
    retry: { attempts: 1 },
    on: { Step: () => Promise.reject(new Error("no")) },
  });
  const old = await openSite(near.options);
  await old.start([failing]);
  await near.postMany(worker, Step, steps(2));
  await eventually(() => near.count("held_groups where reason = 'parked'")).toBe(1);
  await old.close();
  await near.post(worker, Step, { n: 2 }, { key: "k", idempotencyKey: "once" });
  await near.postLater(worker, Step, { n: 4 }, { key: "k", delay: "1h" });

  await far.start([worker]);
  await route(near, far);
  await near.rows("select soda.drop_service('worker')");
  expect(await near.post(worker, Step, { n: 2 }, { key: "k", idempotencyKey: "once" })).toBe(false);
  await near.post(worker, Step, { n: 3 }, { key: "k" });
  await near.rows("update soda.delayed_post set due_at = now()");
  await near.start();
  await eventually(() => far.journal()).toEqual([0, 1, 2, 3, 4]);
  await leavesNoRows(near, far);
});

test("posts that have not left follow a corrected route, or come home, in order", async () => {
  const [near, wrong, far] = await Promise.all([newSite(), newSite(), newSite()]);
  await Promise.all([near.start(), far.start([worker])]);
  const wire = await wireTo(wrong);
  wire.cut();
  await route(near, wrong, { address: wire.url });
  await near.postMany(worker, Step, steps(2));
  await eventually(near.reasons).toEqual(["peer_unreachable"]);
  await near.rows("select soda.drop_route('far')");
  expect(await near.reasons()).toEqual(["unknown_service"]);
  await expect(near.post(worker, Step, { n: 9 })).rejects.toMatchObject({ code: "unknown_service" });
  await near.rows("select soda.create_route('far', 'worker', $1)", await far.address());
  await near.post(worker, Step, { n: 2 }, { key: "k" });
  expect(await near.reasons()).toEqual(["no_credential"]);
  await near.rows("select soda.alter_route('far', credential => $1)", await addPeer(far, "near"));
  await eventually(() => far.journal()).toEqual([0, 1, 2]);

  await near.rows("select soda.alter_route('far', paused => true)");
  await near.postMany(worker, Step, steps(2));
  expect(await near.reasons()).toEqual(["route_paused"]);
  await near.rows("select soda.drop_route('far')");
  await near.start([worker]);
  await eventually(() => near.journal()).toEqual([0, 1]);
});

test("a database that gave a credential can send to its holder, once that allows it", async () => {
  const { near, far } = await pair();
  const prices = workerNamed("prices");
  await near.start([prices]);
  await far.rows("select soda.create_route('prices', 'prices', 'peer:near')");
  await far.post(prices, Step, { n: 0 });
  expect(await far.flush()).toEqual({ rejected: 1 });
  await near.rows("select soda.alter_route('far', allow => '{prices}')");
  await far.post(prices, Step, { n: 1 });
  await eventually(() => near.rows("select n, peer from journal")).toEqual([{ n: 1, peer: "far" }]);

  await near.close();
  await far.post(prices, Step, { n: 2 });
  await far.rows("update soda.link_status set contacted_at = now() - interval '1 hour'");
  expect(await far.reasons()).toEqual(["peer_absent"]);
});

test("a process that is no host dials while it flushes, and then hangs up", async () => {
  const [near, far] = await Promise.all([newSite(), newSite()]);
  await far.start([worker]);
  await route(near, far);
  void near.post(worker, Step, { n: 0 });
  await near.flush();
  expect(await near.count("transmission_queue")).toBe(0);
  await near.post(worker, Step, { n: 1 });
  await sleep(300);
  expect(await near.reasons()).toEqual(["no_host"]);
  expect(await far.journal()).toEqual([0]);
  await expect(near.transaction(() => near.flush())).rejects.toMatchObject({ code: "inside_transaction" });
});

test("RTE-3: with several hosts on each side, another dials when one stops, and the mirror answers", async () => {
  const [near, far] = await Promise.all([newSite(), newSite()]);
  const [second, mirror] = await Promise.all([openSite(near.options), openSite(far.options)]);
  await mirror.start([worker]);
  await route(near, far, { more: `mirror_address => '${await mirror.address()}'` });
  await near.start();
  await near.post(worker, Step, { n: 0 }, { key: "k" });
  await eventually(() => mirror.journal()).toEqual([0]);
  await second.start();
  await Promise.all([near.close(), far.close()]);
  await second.post(worker, Step, { n: 1 }, { key: "k" });
  await eventually(() => mirror.journal()).toEqual([0, 1]);
});

test("message.peer survives a retry, the archive and a replay, and a manual receive has it", async () => {
  let failed = false;
  const flaky = service("worker", {
    contracts: [Steps],
    archive: "1h",
    retry: { delay: 1 },
    on: {
      Step(message, ctx) {
        if (failed) return record(message, ctx);
        failed = true;
        throw new Error("once");
      },
    },
  });
  const { near, far } = await pair([flaky]);
  await near.post(worker, Step, { n: 0 });
  await eventually(() => far.journal()).toEqual([0]);
  await far.replay(flaky);
  await eventually(() => far.rows("select peer from journal")).toEqual([{ peer: "near" }, { peer: "near" }]);
  await far.close();
  const idle = await openSite(far.options);
  await idle.replay(flaky);
  expect((await idle.receive(manual, { timeout: "20s" }))[0].peer).toBe("near");
});

test("BRK-1: a disabled broker holds both directions until it is enabled", async () => {
  const { near, far } = await pair();
  for (const [n, site, reason] of [
    [0, near, "broker_disabled"],
    [1, far, "peer_refused"],
  ] as const) {
    await site.rows("select soda.alter_broker(enabled => false)");
    await near.post(worker, Step, { n }, { key: "k" });
    await eventually(near.reasons).toEqual([reason]);
    expect(await far.journal()).toEqual(range(n));
    await site.rows("select soda.alter_broker(enabled => true)");
    await eventually(() => far.journal()).toEqual(range(n + 1));
  }
});

test("a link that is gone for good is dropped, and what it carried is kept", async () => {
  const { near, far, wire } = await wiredPair();
  await near.post(worker, Step, { n: 0 });
  await near.flush();
  wire.meddle = (request, pass) =>
    request.body.length > 450 && !request.path.includes("budget") ? Promise.reject() : pass(request);
  await near.post(worker, Step, { n: 1 });
  await eventually(() => near.count("parcel")).toBe(1);
  const link = await near.value("select link_id from soda.links");
  await expect(near.rows("select soda.drop_link($1)", link)).rejects.toMatchObject({ code: "in_use" });
  await near.rows("select soda.drop_route('far'), soda.drop_link($1)", link);
  expect(await near.kept()).toMatchObject([
    { reason: "undeliverable", body: '{"n":1}', error: expect.stringMatching(/may have arrived/) },
  ]);
  await leavesNoRows(near, far);
});
