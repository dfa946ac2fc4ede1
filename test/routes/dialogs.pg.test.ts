import { expect, test } from "vitest";
import { contract, service } from "../../dist/index.js";
import { Done, range, Step, Steps } from "../support/definitions.js";
import { eventually, gate } from "../support/lab.js";
import {
  addPeer,
  brief,
  caller,
  leavesNoRows,
  manual,
  newSite,
  openSite,
  pair,
  route,
  take,
  worker,
} from "./support/sites.js";
import { wiredPair } from "./support/wired.js";

const state = (site) => site.value("select state from soda.conversation_endpoints");
const error = (code: number) => ["error", { code, description: expect.any(String) }];

/** A dialog that both sides have a handle on. */
async function opened({ near, far }, options = {}) {
  const here = await near.beginDialog(caller, worker, Steps, options);
  await here.send(Step, { n: 0 });
  const [{ dialog: there }] = await take(far, manual, 1);
  return { here, there };
}

test("DLG-1, DLG-3, DLG-6, END-2: a dialog runs both ways in order, and passes through the same states", async () => {
  const { near, far } = await pair([manual]);
  const { here, there } = await opened({ near, far });
  await here.sendMany(
    Step,
    range(2000).map((n) => ({ n })),
  );
  await there.sendMany(Done, [{ n: 0 }, { n: 1 }]);
  expect((await take(far, manual, 2000)).map(({ body, sequence }) => [body.n, sequence])).toEqual(
    range(2000).map((n) => [n, n + 1]),
  );

  const sql =
    "select conversation_id, far_service, peer, far_broker_instance, send_sequence::int, receive_sequence::int from soda.conversation_endpoints";
  const [[mine], [theirs]] = await Promise.all([near.rows(sql), far.rows(sql)]);
  expect(theirs).toEqual({
    conversation_id: mine.conversation_id,
    far_service: "caller",
    peer: "near",
    far_broker_instance: await near.value("select broker_instance from soda.identity"),
    send_sequence: 2,
    receive_sequence: 2001,
  });

  await there.end();
  expect(brief(await take(near, caller, 3))).toEqual([
    ["Done", { n: 0 }],
    ["Done", { n: 1 }],
    ["end", undefined],
  ]);
  expect([await state(near), await state(far)]).toEqual(["DI", "DO"]);
  await expect(here.send(Step, { n: 0 })).rejects.toMatchObject({ code: "dialog_closed" });
  await here.end();
  await leavesNoRows(near, far);
  expect([await near.kept(), await far.kept()]).toEqual([[], []]);
});

test("END-3, SYS-4: an Error crosses with its text, and loses nothing that was sent before it", async () => {
  const { near, far } = await pair([manual]);
  const { here, there } = await opened({ near, far });
  const description = "<no> & 'never' 😀";
  await far.transaction(async (tx) => {
    await there.send(Done, { n: 1 }, { tx });
    await there.end({ error: { code: 7, description }, tx });
  });
  expect(brief(await take(near, caller, 2))).toEqual([
    ["error", { code: 7, description }],
    ["Done", { n: 1 }],
  ]);
  expect(await state(near)).toBe("ER");
  await here.end();
  await leavesNoRows(near, far);
});

test("END-1, END-4: ends and messages that cross in flight leave nothing behind", async () => {
  const { near, far, wire } = await wiredPair([manual]);
  const dialogs = [await opened({ near, far }), await opened({ near, far })];
  wire.cut();
  for (const [i, { here, there }] of dialogs.entries()) {
    await there.send(Done, { n: 1 });
    await there.end(i === 0 ? {} : { error: { code: 1, description: "too late" } });
    await here.end();
  }
  wire.mend();
  await leavesNoRows(near, far);
  expect([await near.kept(), await far.kept()]).toEqual([[], []]);
});

test("GRP-2: messages and an end arrive while the receiver holds the group", async () => {
  const { near, far } = await pair([manual]);
  const { here, there } = await opened({ near, far });
  const [held, release] = [gate(), gate()];
  const holding = far.transaction(async (tx) => {
    await there.end({ tx });
    held.open();
    await release.opened;
  });
  await held.opened;
  await here.send(Step, { n: 1 });
  await here.end();
  await near.flush();
  release.open();
  await holding;
  await leavesNoRows(near, far);
});

test("END-6: after a cleanup, the other side's next message fails its dialog and is kept", async () => {
  const { near, far } = await pair([manual]);
  const { here, there } = await opened({ near, far });
  await there.end({ cleanup: true });
  await here.send(Step, { n: 1 });
  expect(brief(await take(near, caller, 1))).toEqual([error(-8462)]);
  expect(await near.kept()).toMatchObject([{ reason: "rejected", body: '{"n":1}' }]);
  await here.end();
  await leavesNoRows(near, far);
});

test("TMR-1, TXQ-2: a lifetime ends both sides, and what had not left is kept", async () => {
  const { near, far, wire } = await wiredPair([manual]);
  const { here, there } = await opened({ near, far }, { lifetime: "1h" });
  const lifetime = (site) => site.value("select lifetime::text from soda.conversation_endpoints");
  expect(await lifetime(far)).toBe(await lifetime(near));
  wire.cut();
  await eventually(() => near.value("select wait_reason from soda.links")).toBe("peer_unreachable");
  await here.send(Step, { n: 1 });
  expect(await near.value("select soda.get_transmission_status($1)", here.handle)).toMatch(/Cannot reach/);
  for (const site of [near, far])
    await site.rows("update soda.endpoint set expires_at = now() where expires_at is not null");
  expect(brief([...(await take(near, caller, 1)), ...(await take(far, manual, 1))])).toEqual([
    error(-8489),
    error(-8489),
  ]);
  expect(await near.kept()).toMatchObject([{ reason: "undeliverable", body: '{"n":1}' }]);
  expect(await near.value("select soda.get_transmission_status($1)", here.handle)).toBe("");
  await Promise.all([here.end(), there.end()]);
  wire.mend();
  await leavesNoRows(near, far);
});

test("TMR-1: a first message that arrives after its lifetime opens nothing", async () => {
  const { near, far, wire } = await wiredPair([manual]);
  wire.meddle = (request, pass) => (request.body.length > 450 ? Promise.reject() : pass(request));
  const here = await near.beginDialog(caller, worker, Steps, { lifetime: "1s" });
  await here.send(Step, { n: 0 });
  expect(brief(await take(near, caller, 1))).toEqual([error(-8489)]);
  wire.mend();
  await here.end();
  await leavesNoRows(near, far);
  expect(await near.kept()).toMatchObject([{ body: '{"n":0}', error: expect.stringMatching(/lifetime/) }]);
});

test("SND-3, SND-4, SEC-4: a refused dialog gets the matching Error, and the target never sees it", async () => {
  const { near, far } = await pair([manual, service("private", { contracts: [Steps] })]);
  const Other = contract("Other", { initiator: [Step] });
  await near.deploy([service("caller", { uses: [Steps, Other] })]);
  await near.rows("select soda.create_route('private', 'private', $1)", await far.address());
  await near.rows("select soda.extend_contract('Steps', initiator => '{Done}')");
  for (const [code, to, on, type, body] of [
    [-8494, "private", "Steps", "Step", '{"n": 0}'],
    [-8408, "worker", "Other", "Step", '{"n": 0}'],
    [-8498, "worker", "Steps", "Done", '{"n": 0}'],
    [-9615, "worker", "Steps", "Step", '{"n": "x"}'],
  ] as const) {
    await near.rows(
      "select soda.send(soda.begin_dialog('caller', $1, $2), $3, $4::text)",
      to,
      on,
      type,
      body,
    );
    const [failure] = await take(near, caller, 1);
    expect(brief([failure])).toEqual([error(code)]);
    expect(await far.count("endpoint")).toBe(0);
    await failure.dialog.end();
  }
  expect(await near.kept()).toHaveLength(4);
  await leavesNoRows(near, far);
});

test("SND-3: a bad body in the middle of a dialog fails both sides, and nothing after it is delivered", async () => {
  const { near, far } = await pair([manual]);
  const { here, there } = await opened({ near, far });
  await near.rows(
    `select soda.send_many($1, 'Step', array['{"n": 1}', '{"n": "x"}', '{"n": 3}'])`,
    here.handle,
  );
  expect(brief(await take(near, caller, 1))).toEqual([error(-9615)]);
  expect(brief(await take(far, manual, 2))).toEqual([error(-9615), ["Step", { n: 1 }]]);
  expect((await near.kept()).map(({ body }) => body)).toEqual(['{"n": "x"}', '{"n": 3}']);
  await Promise.all([here.end(), there.end()]);
  await leavesNoRows(near, far);
});

test("OBJ-7: dropping a service errors its dialogs in other databases", async () => {
  const { near, far } = await pair([manual]);
  const { here } = await opened({ near, far });
  await far.rows("select soda.drop_service('worker')");
  expect(brief(await take(near, caller, 1))).toEqual([error(-8470)]);
  await here.end();
  await leavesNoRows(near, far);
});

test("SND-5: a dialog waits for its route, and outlives it", async () => {
  const [near, far] = await Promise.all([newSite(), newSite()]);
  await Promise.all([near.start([caller]), far.start([worker])]);
  const dialog = await near.beginDialog(caller, worker, Steps);
  await dialog.sendMany(Step, [{ n: 0 }, { n: 1 }]);
  expect(await near.reasons()).toEqual(["unknown_service"]);
  await route(near, far);
  expect(await take(near, caller, 2)).toHaveLength(2);
  await near.rows("select soda.drop_route('far')");
  await dialog.send(Step, { n: 2 });
  expect(brief(await take(near, caller, 1))).toEqual([["Done", { n: 2 }]]);
  await dialog.end();
  await leavesNoRows(near, far);
  expect(await far.journal()).toEqual([0, 1, 2]);
});

test("many requests at once each get their own answer, and their ends wait for company", async () => {
  const { near, far } = await pair();
  const answers = await Promise.all(range(300).map((n) => near.request(worker, Step, { n })));
  expect(answers).toEqual(range(300).map((n) => ({ n })));

  const root = await openSite({ url: near.superuserUrl });
  const rings = (sql: string) =>
    root.transaction(async (tx) => {
      const count =
        "select coalesce(pg_stat_get_xact_function_calls('soda.ring_doorbell'::regproc), 0)::int as n";
      await tx.query("set local track_functions = 'pl'");
      const before = (await tx.query(count)).rows[0].n;
      await tx.query(sql);
      return (await tx.query(count)).rows[0].n - before;
    });
  const name = crypto.randomUUID();
  const body = `array['{"n":1}'::bytea]`;
  expect(
    await rings(`select soda.begin_request('${name}', '1 min', 'worker', 'Steps', 'Step', ${body}, null)`),
  ).toBe(1);
  await eventually(() => near.count("messages where service_name = 'soda/requests'")).toBe(1);
  expect(await rings(`select soda.collect_replies('${name}')`)).toBe(0);
  await eventually(async () => [await near.count("endpoint"), await far.count("endpoint")]).toEqual([0, 0]);
  await leavesNoRows(near, far);

  // A program that closes at once still delivers its end.
  await near.request(worker, Step, { n: 0 });
  await near.close();
  await eventually(() => far.count("endpoint where not ended")).toBe(0);
});

test("a host that only listens hands over its last end as it closes", async () => {
  const [office, shop] = await Promise.all([newSite(), newSite()]);
  await Promise.all([office.start(), office.deploy([caller]), shop.start([worker])]);
  const credential = await addPeer(office, "shop", []);
  await office.rows("select soda.create_route('shop', 'worker', 'peer:shop')");
  const sql = "select soda.create_route('office', 'none', $1, $2, allow => '{worker}')";
  await shop.rows(sql, await office.address(), credential);
  await office.request(worker, Step, { n: 0 });
  await office.close();
  await eventually(() => shop.count("endpoint where not ended")).toBe(0);
});

test("a shadow is no handle, and shows in no view", async () => {
  const { near, far } = await pair([manual]);
  await opened({ near, far });
  const shadow = await near.value("select handle from soda.endpoint where link_id is not null");
  await expect(near.rows("select soda.end_conversation($1)", shadow)).rejects.toMatchObject({
    code: "unknown_dialog",
  });
  expect(await near.count("conversation_endpoints")).toBe(1);
});
