import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { request } from "node:http";
import { expect, test } from "vitest";
import { contract, messageType, service } from "../../dist/index.js";
import { range, Step, Steps } from "../support/definitions.js";
import { eventually } from "../support/lab.js";
import { addPeer, caller, manual, newSite, pair, take, worker } from "./support/sites.js";
import { STATE, speaker } from "./support/speaker.js";
import { send } from "./support/wire.js";

const END = "http://schemas.microsoft.com/SQL/ServiceBroker/EndDialog";
const ERROR = "http://schemas.microsoft.com/SQL/ServiceBroker/Error";

async function everything(site, kind = "r") {
  const names = await site.rows(
    "select relname from pg_class where relnamespace = 'soda'::regnamespace and relkind = $1 order by 1",
    kind,
  );
  return JSON.stringify(
    await Promise.all(
      names.map(({ relname }) => site.rows(`select t::text from soda.${relname} t order by 1`)),
    ),
  );
}

test("SEC-1: malformed, oversized and unauthenticated requests are refused, and change nothing", async () => {
  const site = await newSite();
  await site.deploy([manual]);
  const address = await site.address();
  const [peer, other] = [
    speaker(address, await addPeer(site, "peer")),
    speaker(address, await addPeer(site, "other")),
  ];
  expect(await peer.say("worker", "Step", '{"n":0}')).toBe(undefined);
  const body = Buffer.from('{"n":1}');
  const manifest = peer.parcel("worker", "Step", '{"n":1}');
  const [parcel] = manifest.parcels;
  const good = peer.seal(manifest, body);
  const changed = (change: object) => peer.seal({ state: STATE, parcels: [{ ...parcel, ...change }] }, body);
  const column = (change: object) => changed({ messages: { ...parcel.messages, ...change } });
  const flipped = (at: number) => Buffer.from(good.map((byte, i) => (i === at ? byte ^ 1 : byte)));
  await site.rows("update soda.link_status set contacted_at = now() + interval '1 hour'");
  const before = await everything(site);

  const as = (authorization: string) =>
    send(address, { path: "/soda/v1/exchange", authorization, body: good });
  const wrong = peer.authorization.replace(/.$/, (last) => (last === "0" ? "1" : "0"));
  for (const authorization of [
    "",
    "Bearer x",
    wrong,
    peer.authorization.replace(".1.", ".2."),
    peer.authorization.replace(/ [^.]+/, ` ${randomUUID()}`),
  ])
    expect((await as(authorization)).status, authorization).toBe(401);
  expect((await as(other.authorization)).status).toBe(400);
  expect((await peer.post(good, "/soda/v2/exchange")).status).toBe(404);
  expect((await peer.post(good, "/soda/v1/exchange?budget=-1")).status).toBe(400);
  expect((await peer.post(good, "/soda/v1/leave?to=other")).status).toBe(403);
  expect((await peer.post(good, "/soda/v1/collect")).status).toBe(400);
  expect((await fetch(`${address}/soda/v1/exchange`)).status).toBe(405);

  const malformed = [
    Buffer.alloc(0),
    good.subarray(0, -1),
    ...[0, 1, 20, 37, 50, 100, good.length - 1].map(flipped),
    peer.seal(manifest, body, 0),
    peer.seal("{"),
    peer.seal("null"),
    peer.seal({ parcels: [] }),
    peer.seal(
      `{"parcels":[],"state":${JSON.stringify(STATE).slice(0, -1)},"x":${"[".repeat(50_000)}${"]".repeat(50_000)}}}`,
    ),
    peer.seal(manifest),
    changed({ number: 1.5 }),
    changed({ lane: "x".repeat(129) }),
    changed({ lane: "zero\0" }),
    changed({ packedAt: "2027-13-45T00:00:00Z" }),
    changed({ messages: undefined }),
    column({ keys: [] }),
    column({ keys: ["zero\0"] }),
    column({ sizes: [6] }),
    column({ details: [{ dialog: { id: randomUUID(), initiator: true, sequence: 0 } }] }),
  ];
  for (const [i, envelope] of malformed.entries()) {
    const answer = await peer.post(envelope);
    expect([i, answer.status, answer.type]).toEqual([i, 400, "application/problem+json"]);
  }

  // Neither of these ever sends its body.
  for (const [authorization, length, status] of [
    ["", 1000, 401],
    [peer.authorization, 2 ** 30, 413],
  ] as const) {
    const open = request(`${address}/soda/v1/exchange`, {
      method: "POST",
      headers: { authorization, "content-length": length },
    });
    open.on("error", () => {}).flushHeaders();
    expect((await once(open, "response"))[0].statusCode).toBe(status);
    open.destroy();
  }
  expect(await everything(site)).toBe(before);
  expect(site.logged).toEqual([]);
  expect((await peer.post(good)).status).toBe(200);
  expect(await site.count("messages")).toBe(2);
});

test("SEC-4: a peer cannot speak on another's dialog, in its name, or to a service it was not allowed", async () => {
  const File = messageType("File", "stream");
  const files = service("files", { contracts: [contract("Files", { initiator: [File] })] });
  const { near, far } = await pair([manual, files, service("private", { contracts: [Steps] })]);
  const dialog = await near.beginDialog(caller, worker, Steps);
  await dialog.send(Step, { n: 0 });
  await take(far, manual, 1);
  const { id, holder } = (
    await far.rows(
      "select conversation_id as id, far_broker_instance as holder from soda.conversation_endpoints",
    )
  )[0];
  // It even claims to be the same database.
  const other = speaker(
    await far.address(),
    await addPeer(far, "other", ["worker", "files", "soda/requests"]),
    holder,
  );

  for (const initiator of [true, false]) {
    expect(await other.say("worker", "Step", '{"n":9}', { dialog: { id, initiator, sequence: 1 } })).toBe(
      -8462,
    );
    expect(await other.say("worker", END, "", { dialog: { id, initiator, sequence: 1 } })).toBe(-8462);
    expect(await other.say("worker", ERROR, "no", { dialog: { id, initiator, sequence: -1, code: 1 } })).toBe(
      -8462,
    );
  }
  const opening = { dialog: { id, initiator: true, sequence: 0, from: "caller", contract: "Steps" } };
  expect(await other.say("private", "Step", '{"n":9}')).toBe(-8494);
  expect(await other.say("private", "Step", '{"n":9}', opening)).toBe(-8494);
  expect(await other.say("soda/requests", "DEFAULT", "")).toBe(-8494);
  expect(await other.say("worker", END, "")).toBe(-8498);
  expect(await other.say("worker", "soda/GroupTimer", "deadline")).toBe(-8498);
  expect(
    await other.say("files", "File", String(await far.value("select soda.append_body(null, 'private')"))),
  ).toBe(-9615);
  expect(await far.count("messages")).toBe(0);

  // A dialog of its own may have the same id, and stays its own.
  expect(await other.say("worker", "Step", '{"n":7}', opening)).toBe(undefined);
  expect(
    await other.say("private", "Step", '{"n":9}', { dialog: { id, initiator: true, sequence: 1 } }),
  ).toBe(-8462);
  await dialog.send(Step, { n: 1 });
  const messages = (await take(far, manual, 3)).filter(({ type }) => type === "Step");
  expect(messages.map(({ peer, body }) => [peer, body.n]).sort()).toEqual([
    ["near", 1],
    ["other", 7],
  ]);
  expect(messages[0].dialog.handle).not.toBe(messages[1].dialog.handle);
});

test("a peer that claims to have seen more holds only its own link", async () => {
  const { near, far } = await pair();
  const other = speaker(await far.address(), await addPeer(far, "other"));
  const sent = [{ lane: "worker", acknowledged: 5, token: randomUUID(), forwarded: 5, round: 1 }];
  expect((await other.post(other.seal({ state: { ...STATE, sent }, parcels: [] }))).status).toBe(503);
  expect(await near.request(worker, Step, { n: 1 })).toEqual({ n: 1 });
});

test("a credential is rotated without a pause, revoked at once, and nothing is lost", async () => {
  const { near, far, credential } = await pair();
  const old = speaker(await far.address(), credential);
  const isValid = async () => (await old.post(Buffer.alloc(0))).status !== 401;
  const post = (n: number) => near.post(worker, Step, { n }, { key: "k" });
  await far.rows("select soda.rotate_peer('near')");
  const next = await far.value("select soda.rotate_peer('near')");
  await post(0);
  await near.flush();
  expect(await isValid()).toBe(true);
  await near.rows("select soda.alter_route('far', credential => $1)", next);
  await eventually(isValid).toBe(false);

  await far.rows("select soda.revoke_peer('near')");
  await post(1);
  await eventually(near.reasons).toEqual(["credential_refused"]);
  expect(await far.journal()).toEqual([0]);
  await near.rows(
    "select soda.alter_route('far', credential => $1)",
    await far.value("select soda.rotate_peer('near')"),
  );
  await eventually(() => far.journal()).toEqual(range(2));
});

test("a call that is already waiting gets nothing once its credential is revoked", async () => {
  const site = await newSite();
  const peer = speaker(await site.address(), await addPeer(site, "peer"));
  await site.rows("select soda.create_route('r', 'worker', 'peer:peer')");
  const waiting = peer.post(
    peer.seal({ state: STATE, parcels: [] }),
    "/soda/v1/exchange?budget=100000&wait=15000",
  );
  await eventually(() => site.value("select contacted_at from soda.peers")).not.toBe(null);
  await site.rows("select soda.revoke_peer('peer')");
  await site.post(worker, Step, { n: 0 });
  expect((await waiting).status).toBe(503);
  expect(await site.reasons()).toEqual(["peer_revoked"]);
});

test("no view, status or log shows a secret", async () => {
  const { near, far, credential } = await pair();
  await near.request(worker, Step, { n: 0 });
  await far.rows("select soda.rotate_peer('near')");
  await near.rows("select soda.alter_route('far', address => $1)", `${await far.address()}/wrong`);
  await eventually(() => near.value("select wait_reason from soda.links")).toBe("peer_refused");
  await near.post(worker, Step, { n: 1 });
  const secret = Buffer.from(credential.slice(6), "base64url").subarray(36, 68);
  const forms = [
    credential.slice(56, 90),
    secret.toString("hex"),
    speaker("", credential).authorization.slice(-64),
  ];
  for (const site of [near, far]) {
    expect(await everything(site)).toContain(secret.toString("hex"));
    const shown = (await everything(site, "v")) + JSON.stringify([await site.status(), site.logged]);
    for (const form of forms) expect(shown).not.toContain(form);
  }
});

test("SEC-1: plain HTTP is served only on loopback, and a busy port is named", async () => {
  const site = await newSite();
  await expect(site.listen({ port: 0, host: "0.0.0.0" })).rejects.toMatchObject({
    code: "cannot_listen",
    message: expect.stringMatching(/only for loopback/),
  });
  const { hostname, port } = new URL(await site.address());
  expect(hostname).toBe("127.0.0.1");
  await expect(site.listen({ port: Number(port) })).rejects.toMatchObject({
    code: "cannot_listen",
    message: expect.stringMatching(/EADDRINUSE/),
  });
});
