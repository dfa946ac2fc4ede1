import { cp } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ownCluster } from "../faults/support/rig.js";
import { scratchDirectory } from "../support/cluster.js";
import { range, Step, Steps } from "../support/definitions.js";
import { eventually } from "../support/lab.js";
import { backUp } from "./support/back-up.js";
import { relayed } from "./support/relayed.js";
import { addPeer, brief, caller, manual, newSite, openSite, route, take, worker } from "./support/sites.js";
import { wiredPair, wireTo } from "./support/wired.js";

const post = (site, n: number) => site.post(worker, Step, { n }, { key: "k" });
const isCopy = (site) => site.value("select is_copy from soda.identity");

test.each([
  ["a restored dump", false],
  ["a disk image", true],
])(
  "BRK-1: %s sends nothing until it is kept, and then neither repeats nor loses a post",
  async (_, asDiskImage) => {
    const { near, far, wire } = await wiredPair();
    await post(near, 0);
    await near.flush();
    // In the backup, 1 has a number and 2 has none.
    wire.meddle = (request, pass) => pass(request).then(() => Promise.reject());
    await post(near, 1);
    await eventually(near.reasons).toEqual(["peer_unreachable"]);
    wire.cut();
    await post(near, 2);
    const restore = await backUp(near);
    wire.mend();
    await near.flush();
    await post(near, 3);
    await near.flush();
    await near.close();

    const copy = await restore({ asDiskImage });
    await post(copy, 4);
    await copy.start();
    await eventually(copy.reasons).toEqual(["restored_copy"]);
    expect(await isCopy(copy)).toBe(true);
    expect((await copy.status()).waiting.map(({ reason }) => reason)).toContain("restored_copy");
    await expect(copy.flush({ timeout: 300 })).rejects.toThrow("restored or cloned copy");
    await eventually(() => far.journal()).toEqual(range(4));

    await copy.rows("select soda.keep_identity()");
    await post(copy, 5);
    await copy.flush();
    await eventually(() => far.journal()).toEqual(range(6));
    expect((await copy.kept()).map(({ reason, body }) => [reason, body])).toContainEqual([
      "duplicate",
      '{"n":2}',
    ]);
    expect([await isCopy(copy), await isCopy(far)]).toEqual([false, false]);
  },
);

test.each([
  ["a restored dump", false],
  ["a disk image", true],
])(
  "BRK-1: %s accepts nothing until it is kept, says what it missed, and fails a dialog with a gap",
  async (_, asDiskImage) => {
    const { near, far, wire } = await wiredPair([manual]);
    const dialog = await near.beginDialog(caller, worker, Steps);
    await dialog.send(Step, { n: 0 });
    await take(far, manual, 1);
    const restore = await backUp(far);
    await dialog.send(Step, { n: 1 });
    await near.flush();
    await far.close();

    const copy = await restore({ asDiskImage });
    wire.target = await copy.address();
    await post(near, 7);
    await dialog.send(Step, { n: 2 });
    await eventually(() => near.value("select transmission_status from soda.transmission_queue")).toMatch(
      /503.*restored or cloned copy/,
    );
    expect([await isCopy(copy), await isCopy(near), await copy.count("messages")]).toEqual([true, false, 0]);

    await copy.rows("select soda.keep_identity()");
    expect(await near.flush()).toEqual({ rejected: 1 });
    const gap = ["error", { code: -8462, description: expect.stringContaining("restore") }];
    expect(brief(await take(copy, manual, 2))).toEqual([["Step", { n: 7 }], gap]);
    expect(brief(await take(near, caller, 1))).toEqual([gap]);
    expect(copy.logged).toEqual([expect.stringMatching(/lacks messages.*worker/)]);
  },
);

test("BRK-2: a clone with a new identity gives up the original's traffic, and both go on", async () => {
  const { near, far, wire } = await wiredPair();
  const dialog = await near.beginDialog(caller, worker, Steps);
  await dialog.send(Step, { n: 0 });
  await take(near, caller, 1);
  await addPeer(near, "someone");
  wire.cut();
  await post(near, 1);
  const clone = await (await backUp(near))();
  wire.mend();

  const id = await clone.value("select soda.new_identity()");
  expect(id).not.toBe(await near.value("select broker_instance from soda.identity"));
  expect(brief(await take(clone, caller, 1))).toEqual([
    ["error", { code: -9719, description: expect.any(String) }],
  ]);
  expect(await clone.kept()).toMatchObject([{ reason: "undeliverable", body: '{"n":1}' }]);
  expect(await clone.count("peers")).toBe(0);
  await near.flush();
  await post(clone, 2);
  await clone.flush();
  await dialog.send(Step, { n: 3 });
  expect(brief(await take(near, caller, 1))).toEqual([["Done", { n: 3 }]]);
  await eventually(async () => (await far.journal()).sort()).toEqual(range(4));

  // What is addressed to the peer still goes to the database that had it first.
  await far.rows("select soda.create_route('back', 'caller', 'peer:near')");
  expect(await far.value("select broker_instance from soda.routes")).not.toBe(id);
  await far.rows("select soda.alter_route('back', broker_instance => $1)", id);
  expect(await far.value("select broker_instance from soda.routes")).toBe(id);
});

test("BRK-2: a kept copy can end its dialogs on both sides", async () => {
  const { near, far } = await wiredPair([manual]);
  await (await near.beginDialog(caller, worker, Steps)).send(Step, { n: 0 });
  await take(far, manual, 1);
  await near.close();
  const copy = await (await backUp(near))();
  await copy.rows("select soda.keep_identity(end_dialogs => true)");
  await copy.flush();
  const ended = ["error", { code: -9719, description: expect.any(String) }];
  expect(brief([...(await take(copy, caller, 1)), ...(await take(far, manual, 1))])).toEqual([ended, ended]);
});

test("a disk image that numbers posts offline, behind a forwarder, loses none of them", async () => {
  const { near, relay, far } = await relayed();
  await far.start([worker]);
  const restore = await backUp(near);
  await post(near, 0);
  await near.flush();
  await near.close();

  const image = await restore({ asDiskImage: true });
  await far.rows("select soda.alter_broker(enabled => false)");
  await relay.rows("delete from soda.forwarded_envelope");
  for (const n of [1, 2]) {
    await post(image, n);
    await image.flush({ forwarded: true });
  }
  await far.rows("select soda.alter_broker(enabled => true)");
  await image.start();
  await eventually(image.reasons).toEqual(["restored_copy"]);
  await image.rows("select soda.keep_identity()");
  await image.flush();
  await eventually(() => far.journal()).toEqual([0, 1, 2]);
});

test("a promoted standby carries on in both directions", async () => {
  const primary = await ownCluster();
  const [near, far] = await Promise.all([openSite({ url: primary.url }), newSite()]);
  await Promise.all([near.start([caller]), far.start([worker])]);
  await route(near, far);
  const dialog = await near.beginDialog(caller, worker, Steps);
  await dialog.send(Step, { n: 0 });
  await take(near, caller, 1);
  await near.close();
  const standby = await primary.startStandby();
  onTestFinished(standby.stop);
  await primary.stop();
  await standby.promote();

  const promoted = await openSite({ url: standby.url });
  await promoted.start();
  await promoted.dialog(dialog.handle).send(Step, { n: 1 });
  expect(brief(await take(promoted, caller, 1))).toEqual([["Done", { n: 1 }]]);
  expect(await isCopy(promoted)).toBe(false);
});

test("a copied embedded directory is a copy, and the original is not", async () => {
  const scratch = await scratchDirectory();
  onTestFinished(scratch.remove);
  const [original, copied] = ["original", "copy"].map((name) => ({ dataDir: join(scratch.path, name) }));
  const [laptop, far] = await Promise.all([openSite(original), newSite()]);
  await far.start([worker]);
  await route(laptop, far, { address: (await wireTo(far)).url });
  await post(laptop, 0);
  await laptop.close();
  await cp(original.dataDir, copied.dataDir, { recursive: true });

  const [copy, again] = await Promise.all([openSite(copied), openSite(original)]);
  await expect(copy.flush({ timeout: 300 })).rejects.toThrow("restored or cloned copy");
  expect(await far.journal()).toEqual([]);
  await again.flush();
  await eventually(() => far.journal()).toEqual([0]);
});

test("a copy that had no links takes an identity of its own with the first", async () => {
  const original = await newSite();
  const copy = await (await backUp(original))();
  await addPeer(copy, "peer");
  const sql = "select * from soda.identity";
  expect((await copy.rows(sql))[0]).toMatchObject({ is_copy: false });
  expect(await copy.value(sql)).not.toBe(await original.value(sql));
});
