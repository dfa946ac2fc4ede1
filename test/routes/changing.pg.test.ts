import { expect, test } from "vitest";
import { connect } from "../../dist/index.js";
import { Step, Steps } from "../support/definitions.js";
import { eventually, gate } from "../support/lab.js";
import {
  addPeer,
  brief,
  caller,
  manual,
  newSite,
  openSite,
  route,
  take,
  worker,
  workerNamed,
} from "./support/sites.js";
import { wiredPair } from "./support/wired.js";

const post = (site, n: number) => site.post(worker, Step, { n }, { key: "k" });

test("a flush goes on waiting for a post that is rerouted meanwhile", async () => {
  const { near, wire } = await wiredPair([worker], "paused => true");
  wire.cut();
  await post(near, 0);
  const flushed = near.flush().then(() => near.count("transmission_queue"));
  await near.rows("select pg_sleep(0.2), soda.alter_route('far', paused => false)");
  await eventually(near.reasons).toEqual(["peer_unreachable"]);
  await near.rows("select pg_sleep(0.2)");
  wire.mend();
  expect(await flushed).toBe(0);
});

test("dialogs follow when a wrong credential is corrected", async () => {
  const [near, far] = await Promise.all([newSite(), newSite()]);
  await Promise.all([near.start([caller]), far.start([worker])]);
  await near.rows(
    "select soda.create_route('far', 'worker', $1, $2)",
    await far.address(),
    await addPeer(near, "wrong"),
  );
  await (await near.beginDialog(caller, worker, Steps)).send(Step, { n: 0 });
  await eventually(near.reasons).toEqual(["credential_refused"]);
  await near.rows("select soda.alter_route('far', credential => $1)", await addPeer(far, "near"));
  expect(brief(await take(near, caller, 1))).toEqual([["Done", { n: 0 }]]);
});

test("a route that would overtake posts in doubt is paused, and a credential is not lent to another address", async () => {
  const { near, far, wire, credential } = await wiredPair();
  await expect(
    near.rows("select soda.create_route('other', 'other', 'https://far.example', $1)", credential),
  ).rejects.toThrow("another address");
  wire.meddle = (request, pass) => (request.body.length > 450 ? Promise.reject() : pass(request));
  await post(near, 0);
  await eventually(() => near.count("parcel")).toBe(1);
  await near.rows("select soda.alter_route('far', $1, $2)", await far.address(), await addPeer(far, "again"));
  await post(near, 1);
  expect(await near.reasons()).toContain("route_paused");
  wire.mend();
  await eventually(near.reasons).toEqual(["route_paused"]);
  await near.rows("select soda.alter_route('far', paused => false)");
  await eventually(() => far.journal()).toEqual([0, 1]);
});

test.each([
  ["moves from LOCAL", "'LOCAL'", "$1, $2"],
  ["is resumed as the only partition", "$1, $2, partition => 0, paused => true", "$1, $2, paused => false"],
  ["is renewed", "$1, $2, lifetime => '1 microsecond'", "$1, $2, lifetime => '1 hour'"],
])("the backlog here follows a route that %s", async (_, created, altered) => {
  const [near, far] = await Promise.all([newSite(), newSite()]);
  await Promise.all([near.start([manual]), far.start([worker])]);
  await post(near, 0);
  const values = [await far.address(), await addPeer(far, "near")];
  await near.rows(
    `select soda.create_route('far', 'worker', ${created})`,
    ...(created.includes("$") ? values : []),
  );
  await post(near, 1);
  await near.rows(`select soda.alter_route('far', ${altered})`, ...values);
  await post(near, 2);
  await eventually(() => far.journal()).toEqual([0, 1, 2]);
});

test("a partition begins paused once the local one has handled anything, and is dropped only when paused", async () => {
  const [near, far] = await Promise.all([newSite(), newSite()]);
  await near.start([worker]);
  await near.rows("select soda.create_route('here', 'worker', 'LOCAL', partition => 0)");
  await post(near, 0);
  await eventually(() => near.journal()).toEqual([0]);
  await route(near, far, { more: "partition => 1" });
  expect(await near.rows("select name from soda.routes where paused")).toEqual([{ name: "far" }]);
  await expect(near.rows("select soda.drop_route('here')")).rejects.toMatchObject({ code: "in_use" });
  await near.rows("select soda.drop_route('far'), soda.drop_route('here')");
});

test("an open transaction that has cleaned up a dialog holds up no other service", async () => {
  const other = workerNamed("other");
  const { near, far, wire } = await wiredPair([worker, other]);
  await far.rows("select soda.alter_peer('near', allow => '{worker,other}')");
  await near.rows("select soda.create_route('other', 'other', $1)", wire.url);
  wire.cut();
  await eventually(() => near.value("select wait_reason from soda.links")).toBe("peer_unreachable");
  const dialog = await near.beginDialog(caller, worker, Steps);
  await dialog.send(Step, { n: 0 });
  const [cleaned, commit] = [gate(), gate()];
  const open = (await openSite(near.options)).transaction(async (tx) => {
    await dialog.end({ cleanup: true, tx });
    cleaned.open();
    await commit.opened;
  });
  await cleaned.opened;
  wire.mend();
  await near.post(other, Step, { n: 1 });
  await eventually(() => far.journal()).toEqual([1]);
  commit.open();
  await open;
  await near.flush();
  expect(await far.count("endpoint")).toBe(0);
});

test("an empty certificate is refused, and never stands for plain HTTP", async () => {
  const { options } = await newSite();
  await expect(connect({ ...options, tls: { cert: "", key: "" } })).rejects.toMatchObject({
    code: "invalid_certificate",
  });
});
