import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { contract, messageType, service } from "../../dist/index.js";
import { range, Step, Steps, steps } from "../support/definitions.js";
import { eventually } from "../support/lab.js";
import { relayed } from "./support/relayed.js";
import { brief, caller, leavesNoRows, openSite, take, worker, workerNamed } from "./support/sites.js";

test("FWD-1: two parties that are never online together hold a conversation", async () => {
  const { near, relay, far } = await relayed();
  await near.postMany(
    worker,
    Step,
    steps(20_000, (n) => `k${n % 4}`),
  );
  await (await near.beginDialog(caller, worker, Steps)).send(Step, { n: -1 });
  await near.flush({ forwarded: true });
  await near.start();
  await eventually(near.reasons).toEqual(["with_forwarder"]);
  await expect(near.flush({ timeout: 50 })).rejects.toThrow('The forwarder keeps it until "far" collects it');
  await near.close();

  await far.start([worker]);
  await eventually(() => far.value("select count(*)::int from journal")).toBe(20_001);
  expect(await far.journal("k1")).toEqual(range(5000).map((n) => n * 4 + 1));
  await far.flush({ forwarded: true });
  await far.close();

  const back = await openSite(near.options);
  await back.start();
  expect(brief(await take(back, caller, 1))).toEqual([["Done", { n: -1 }]]);
  await back.flush();
  expect(await relay.count("message")).toBe(0);
});

test("SEC-2: a forwarder can neither read nor alter a body, and what it loses is sent again", async () => {
  const { near, relay, far } = await relayed();
  const leave = async (n: number) => {
    await near.post(worker, Step, { n }, { key: "confidential" });
    await near.flush({ forwarded: true });
  };
  for (const n of range(4)) await leave(n);
  const stored = await relay.rows(
    "select id, bytes from soda.forwarded_envelope where topic is null order by id",
  );
  expect(stored).toHaveLength(4);
  for (const { bytes } of stored)
    expect(bytes.toString("latin1")).not.toMatch(/confidential|worker|Step|"n"/);

  await relay.rows(
    "update soda.forwarded_envelope set bytes = set_byte(bytes, 100, get_byte(bytes, 100) # 1) where id = $1",
    stored[1].id,
  );
  await relay.rows("delete from soda.forwarded_envelope where id >= $1", stored[3].id);
  await Promise.all([near.start(), far.start([worker])]);
  await near.flush();
  await eventually(() => far.journal()).toEqual(range(4));
  expect(far.logged).toEqual([expect.stringMatching(/forwarded from "a" was dropped: .*altered/)]);

  await relay.rows(
    `
    insert into soda.forwarded_envelope (recipient, sender, bytes_before, bytes)
    select b.id, a.id, 0, $1 from soda.peer a, soda.peer b where a.name = 'a' and b.name = 'b'`,
    stored[0].bytes,
  );
  await leave(4);
  await leavesNoRows(near, far);
  expect(await far.journal()).toEqual(range(5));
});

test("an acknowledgement that the forwarder loses is asked for again, and then all goes quiet", async () => {
  const { near, relay, far, wires } = await relayed();
  await near.post(worker, Step, { n: 0 });
  await near.flush({ forwarded: true });
  await far.start([worker]);
  await eventually(() => far.journal()).toEqual([0]);
  await eventually(() => relay.count("forwarded_envelopes where to_peer = 'b'")).toBe(0);
  await relay.rows("delete from soda.forwarded_envelope");
  await near.start();
  await near.flush();

  await sleep(500);
  let requests = 0;
  for (const wire of Object.values(wires))
    wire.meddle = (request, pass) => pass(request).finally(() => requests++);
  await sleep(1500);
  expect(requests).toBeLessThan(3);
  expect(await relay.count("forwarded_envelope")).toBe(0);
});

test("through a forwarder, large bodies arrive, rejections come back, and a missing service is waited for", async () => {
  const Blob = messageType("Blob", "bytes");
  const blobs = service("blobs", { contracts: [contract("Blobs", { initiator: [Blob] })] });
  const { near, far } = await relayed([blobs]);
  await far.rows("select soda.alter_peer('near', allow => '{worker,blobs}')");
  await near.rows("select soda.create_route('any', null, 'forwarder:relay/b')");
  const bytes = randomBytes(5_000_000);
  await near.post(blobs, Blob, bytes);
  await near.post(workerNamed("private"), Step, { n: 0 });
  await near.postMany(worker, Step, steps(2));
  await near.flush({ forwarded: true });

  await far.start();
  expect((await take(far, blobs, 1))[0].body.equals(bytes)).toBe(true);
  await near.start();
  await eventually(near.reasons).toEqual(["unknown_service"]);
  expect(await near.kept()).toMatchObject([{ reason: "rejected", body: '{"n":0}' }]);
  await far.start([worker]);
  await eventually(() => far.journal()).toEqual([0, 1]);
  await leavesNoRows(near, far);
});

test("FWD-1: nothing is forwarded without leave, and the sender is told", async () => {
  const { near, relay, far } = await relayed();
  await relay.rows("select soda.alter_peer('a', forward_to => '{}')");
  await near.start();
  await near.post(worker, Step, { n: 0 });
  await eventually(() => near.value("select transmission_status from soda.transmission_queue")).toMatch(
    /403.*may not have anything forwarded to "b"/,
  );
  expect(await relay.count("forwarded_envelope")).toBe(0);
  await expect(near.rows("select soda.drop_forwarder('relay')")).rejects.toMatchObject({ code: "in_use" });

  await far.start([worker]);
  await near.rows(
    "select soda.alter_route('far', address => $1), soda.drop_forwarder('relay')",
    await far.address(),
  );
  await eventually(() => far.journal()).toEqual([0]);
});

test("a credential is rotated while envelopes under the old one lie with the forwarder", async () => {
  const { near, far } = await relayed();
  await (await near.beginDialog(caller, worker, Steps)).send(Step, { n: 0 });
  await near.flush({ forwarded: true });
  const credential = await far.value("select soda.rotate_peer('near')");
  await far.start([worker]);
  await eventually(() => far.journal()).toEqual([0]);
  await far.flush({ forwarded: true });
  await near.rows("select soda.alter_route('far', credential => $1)", credential);
  await near.start();
  expect(brief(await take(near, caller, 1))).toEqual([["Done", { n: 0 }]]);
  expect(await far.value("select rotating from soda.peers")).toBe(false);
});
