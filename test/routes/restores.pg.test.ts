import { expect, test } from "vitest";
import { Done, Step, Steps } from "../support/definitions.js";
import { eventually } from "../support/lab.js";
import { backUp } from "./support/back-up.js";
import { relayed } from "./support/relayed.js";
import {
  addPeer,
  brief,
  caller,
  leavesNoRows,
  manual,
  newSite,
  pair,
  take,
  worker,
} from "./support/sites.js";
import { wiredPair, wireTo } from "./support/wired.js";

const post = (site, n: number, key = "k") => site.post(worker, Step, { n }, { key });
const failed = [["error", { code: -8462, description: expect.any(String) }]];

test("what a copy has posted itself is never taken for the original's, whichever identity it gets", async () => {
  const { near, far, wire } = await wiredPair();
  wire.cut();
  await post(near, 0);
  const restore = await backUp(near);
  const [kept, parted] = [await restore(), await restore()];
  await Promise.all([post(kept, 1), post(parted, 2, "parted")]);
  wire.mend();
  await near.flush();
  await near.close();

  await kept.rows("select soda.keep_identity()");
  await parted.rows("select soda.new_identity()");
  await Promise.all([kept.flush(), parted.flush()]);
  await eventually(() => far.journal("k")).toEqual([0, 1]);
  await eventually(() => far.journal("parted")).toEqual([2]);
  for (const [copy, reason] of [
    [kept, "duplicate"],
    [parted, "undeliverable"],
  ] as const)
    expect(await copy.kept()).toMatchObject([{ reason, body: '{"n":0}' }]);
});

test("a kept copy finishes the upload that the original stopped in, and repeats nothing that passed it", async () => {
  const { near, far, wire } = await wiredPair();
  wire.cut();
  await near.rows("select soda.post('worker', 'big', 'Step', '{\"n\": 0' || repeat(' ', 12000000) || '}')");
  await post(near, 1, "big");
  await post(near, 2, "small");
  const restore = await backUp(near);
  let carried = 0;
  wire.meddle = (request, pass) => {
    carried += request.body.length;
    return carried > 6_000_000 ? Promise.reject() : pass(request);
  };
  await eventually(() => far.journal()).toEqual([2]);
  await near.close();

  wire.mend();
  const copy = await restore();
  await copy.rows("select soda.keep_identity()");
  await copy.flush();
  await eventually(() => far.journal()).toEqual([2, 0, 1]);
});

test("one keep is enough for a backup from before its peer's first call, whose lost dialog then fails", async () => {
  const [near, far] = await Promise.all([newSite(), newSite()]);
  await Promise.all([near.start([caller]), far.deploy([manual])]);
  const credential = await addPeer(far, "near");
  const restore = await backUp(far);
  const wire = await wireTo(far);
  await near.rows("select soda.create_route('far', 'worker', $1, $2)", wire.url, credential);
  await (await near.beginDialog(caller, worker, Steps)).send(Step, { n: 0 });
  await near.flush();
  await far.close();

  const copy = await restore();
  await copy.rows("select soda.keep_identity()");
  wire.target = await copy.address();
  await post(near, 1);
  expect(brief(await take(copy, manual, 1))).toEqual([["Step", { n: 1 }]]);
  expect(brief(await take(near, caller, 1))).toEqual(failed);
});

test("a dialog whose answer went to the original fails in the copy, and one with no gap goes on", async () => {
  const { near, far } = await pair([manual]);
  const open = async () => {
    const here = await near.beginDialog(caller, worker, Steps);
    await here.send(Step, { n: 0 });
    return { here, there: (await take(far, manual, 1))[0].dialog };
  };
  const [answered, quiet] = [await open(), await open()];
  await near.flush();
  const restore = await backUp(near);
  await answered.there.send(Done, { n: 0 });
  await take(near, caller, 1);
  await far.flush();
  await near.close();

  const copy = await restore();
  await copy.rows("select soda.keep_identity()");
  await copy.start();
  const [[mine], [theirs]] = [await take(copy, caller, 1), await take(far, manual, 1)];
  expect([brief([mine]), mine.dialog.handle, theirs.dialog.handle]).toEqual([
    failed,
    answered.here.handle,
    answered.there.handle,
  ]);
  await quiet.there.send(Done, { n: 1 });
  expect(brief(await take(copy, caller, 1))).toEqual([["Done", { n: 1 }]]);
  await Promise.all([
    mine.dialog.end(),
    theirs.dialog.end(),
    quiet.there.end(),
    copy.dialog(quiet.here.handle).end(),
  ]);
  await leavesNoRows(copy, far);
  expect([await copy.kept(), await far.kept()]).toEqual([[], []]);
});

test("a clone with a new identity leaves the original's envelopes with the forwarder", async () => {
  const { near, relay, far } = await relayed();
  await post(near, 0);
  await near.flush({ forwarded: true });
  const clone = await (await backUp(far))();
  await clone.rows("select soda.new_identity()");
  await clone.start([worker]);
  expect((await clone.status()).waiting).toMatchObject([
    { reason: "credential_refused", fix: expect.stringContaining("forwarder alter relay") },
  ]);
  expect(await clone.rows("select * from soda.lease_links(gen_random_uuid(), true)")).toEqual([]);
  expect(await relay.count("forwarded_envelopes where has_messages")).toBe(1);
  await far.start([worker]);
  await eventually(() => far.journal()).toEqual([0]);
});

test("a peer whose link was dropped starts afresh, and only a copy takes a new identity unforced", async () => {
  const { near, far } = await pair();
  await post(near, 0);
  await near.flush();
  await far.rows("select soda.drop_link(link_id) from soda.links");
  await post(near, 1);
  await eventually(() => far.journal()).toEqual([0, 1]);
  await expect(far.rows("select soda.new_identity()")).rejects.toThrow("not known to be a copy");
  await far.rows("select soda.new_identity(force => true)");
  expect(await far.count("peers")).toBe(0);
});
