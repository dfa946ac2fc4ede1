import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { emptyDirectory, project } from "../cli/soda.js";
import { Step } from "../support/definitions.js";
import { freshDatabase } from "../support/engine.js";
import { eventually } from "../support/lab.js";
import { json, piped, run, serve } from "./support/operator.js";
import { addPeer, newSite, openSite, worker } from "./support/sites.js";

const module = (definition: string) => `import { contract, messageType, service } from "pg-soda";
const [Ask, Answer] = [messageType("Ask", "json"), messageType("Answer", "json")];
const Asking = contract("Asking", { initiator: [Ask], target: [Answer] });
export default ${definition};`;

const MODULES = {
  "office.mjs": module(
    `service("ledger", { contracts: [Asking], on: { Ask: ({ body }, ctx) => ctx.reply(Answer, body * 2) } })`,
  ),
  "store.mjs": module(`service("till", { uses: [Asking], on: {
    Answer: ({ body }, ctx) => ctx.query("insert into journal (n) values ($1)", [body]) } })`),
};

test("two hosts talk after one peer add and one route add, and go on through a revocation", async () => {
  const [office, store, cwd] = await Promise.all([freshDatabase(), newSite(), project(MODULES)]);
  onTestFinished(office.drop);
  const added = await json(office, "peer", "add", "store", "--allow", "ledger");
  expect(added).toEqual({ credential: expect.stringMatching(/^soda1_/) });
  const hosts = await Promise.all([
    serve(office, ["office.mjs", "--port", "0"], cwd),
    serve(store, ["store.mjs"], cwd),
  ]);
  expect(hosts.map(({ url }) => url)).toEqual([expect.stringMatching(/^http:\/\/127\.0\.0\.1:\d+$/), ""]);
  const route = ["office", "--service", "ledger", "--address", hosts[0].url, "--credential-file", "-"];
  await piped(store, JSON.stringify(added), "route", "add", ...route);

  const ask = (n: number) =>
    store.rows("select soda.send(soda.begin_dialog('till', 'ledger', 'Asking'), 'Ask', $1::jsonb)", n);
  await ask(1);
  await eventually(() => store.journal()).toEqual([2]);

  await json(office, "peer", "revoke", "store");
  await ask(2);
  await eventually(store.reasons).toEqual(["credential_refused"]);
  const status = await run(store, "status");
  expect(status.stdout).toMatch(/^1 +office +route +http:\S+ .* credential_refused$/m);
  expect(status.stdout).toContain("soda route alter office --credential-file");

  const rotated = await run(office, "peer", "rotate", "store");
  expect(rotated.stdout).toMatch(/^soda1_\S+\n$/);
  await piped(store, rotated.stdout, "route", "alter", "office", "--credential-file", "-");
  await eventually(() => store.journal()).toEqual([2, 4]);

  for (const { child } of hosts) child.kill("SIGTERM");
  for (const { finished } of hosts) {
    expect(await finished).toMatchObject({ code: 0, stderr: expect.not.stringContaining("soda1_") });
  }
});

test("an embedded database is routed and flushed while another process holds it", async () => {
  const laptop = { options: { dataDir: await emptyDirectory() } };
  const [office, holder] = await Promise.all([newSite(), openSite(laptop.options)]);
  await office.start([worker]);
  const credential = await addPeer(office, "laptop");
  await json(
    laptop,
    "route",
    "add",
    "office",
    "--any-service",
    "--address",
    await office.address(),
    "--credential",
    credential,
  );
  await holder.post(worker, Step, { n: 1 });
  await holder.rows("select soda.post('payroll', 'k', 'DEFAULT', 'raise'::text)");

  expect(await run(laptop, "flush")).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/Rejected.* 1 message/),
  });
  await eventually(() => office.journal()).toEqual([1]);

  await office.close();
  await holder.post(worker, Step, { n: 2 });
  const late = await run(laptop, "flush", "--timeout", "300ms", "--json");
  expect(late.code).toBe(1);
  expect(JSON.parse(late.stdout).error.code).toBe("flush_timeout");
  expect((await holder.status()).waiting).toMatchObject([
    { reason: "no_host", service: "worker", summary: expect.stringContaining("ECONNREFUSED") },
    { reason: "discarded", service: "payroll" },
  ]);
});

test("a peer's lists take repeats or several values, wherever the name stands", async () => {
  const site = await newSite();
  await Promise.all([
    json(site, "peer", "add", "a", "--allow", "//x/a,b", "y", "--allow", "z", "--forward-to", "b"),
    json(site, "peer", "add", "--allow", "y", "b", "--certificate", "b.example"),
  ]);
  expect(await json(site, "peer", "list")).toMatchObject([
    { name: "a", allow: ["//x/a,b", "y", "z"], forwardTo: ["b"], certificate: null, revoked: false },
    { name: "b", allow: ["y"], forwardTo: [], certificate: "b.example" },
  ]);
  expect(
    await Promise.all([
      json(site, "peer", "alter", "a", "--allow", "w"),
      json(site, "peer", "alter", "b", "--no-allow", "--no-certificate"),
    ]),
  ).toMatchObject([
    { allow: ["w"], forwardTo: ["b"] },
    { allow: [], certificate: null },
  ]);
  await json(site, "peer", "remove", "a");
  expect((await run(site, "peer", "list")).stdout).toMatch(/^PEER .*\nb +active .* never\n$/);
});

test("a partition that would reorder says why it began paused", async () => {
  const site = await newSite();
  await addPeer(site, "one");
  await addPeer(site, "two");
  await site.rows("select soda.create_route('one', 'worker', 'peer:one', partition => 0)");
  await site.post(worker, Step, { n: 1 }, { key: "k" });
  const added = await run(
    site,
    "route",
    "add",
    "two",
    "--service",
    "worker",
    "--address",
    "peer:two",
    "--partition",
    "1",
  );
  expect(added.stdout).toMatch(/began paused.*earlier posts.*soda route alter two --resume/s);
  expect(await json(site, "route", "alter", "two", "--resume")).toMatchObject({
    partition: 1,
    paused: false,
  });
});

test("a forwarder, a route through it and their links are added, changed and removed", async () => {
  const [site, far] = await Promise.all([newSite(), newSite()]);
  const [address, mirror] = [await far.address(), await far.listen({ port: 0 })];
  await json(
    site,
    "forwarder",
    "add",
    "relay",
    "--address",
    address,
    "--credential",
    await addPeer(far, "a"),
  );
  const settings = [
    "--lifetime",
    "2h",
    "--allow",
    "prices",
    "--paused",
    "--credential",
    await addPeer(far, "b"),
  ];
  const [route] = await Promise.all([
    json(site, "route", "add", "far", "--service", "worker", "--address", "forwarder:relay/b", ...settings),
    json(site, "forwarder", "alter", "relay", "--mirror", mirror),
  ]);
  expect(route).toMatchObject({ allow: ["prices"], paused: true, pausedBecause: null, link: 2 });
  expect((Date.parse(route.expiresAt) - Date.now()) / 3_600_000).toBeCloseTo(2, 1);
  const [forwarders, routes, inUse] = await Promise.all([
    json(site, "forwarder", "list"),
    run(site, "route", "list"),
    run(site, "forwarder", "remove", "relay"),
  ]);
  expect(forwarders).toEqual([{ name: "relay", address, mirror, link: 1 }]);
  expect(routes.stdout).toMatch(/^far +worker +forwarder:relay\/b +- +paused /m);
  expect(inUse).toMatchObject({ code: 1, stderr: expect.stringContaining("in_use") });

  await json(site, "route", "remove", "far");
  expect(await json(site, "link", "list")).toMatchObject([
    { id: 1, kind: "forwarder", reason: "no_host", silentMs: null },
    { id: 2, kind: "route", reason: "no_route" },
  ]);
  await json(site, "link", "remove", "2");
  await json(site, "forwarder", "remove", "relay");
  expect(await site.count("links")).toBe(0);
});

test("a copy says so, until it is kept or made new", async () => {
  const site = await newSite();
  await addPeer(site, "a");
  const brokerInstance = await site.value("select broker_instance from soda.identity");
  await site.rows("update soda.broker set fingerprint = 'elsewhere'");
  expect((await run(site, "identity")).stdout).toMatch(
    /restored or cloned copy.*identity keep.*identity new/s,
  );
  expect(await json(site, "identity", "keep", "--end-dialogs")).toEqual({
    brokerInstance,
    isCopy: false,
    enabled: true,
  });
  expect((await json(site, "identity", "new", "--force")).brokerInstance).not.toBe(brokerInstance);
  expect(await site.count("peers")).toBe(0);
});

test("a credential file is read as Windows saves it, or the error names the cause", async () => {
  const [site, directory] = await Promise.all([newSite(), emptyDirectory()]);
  const credential = await addPeer(site, "self");
  const text = `\ufeff{\r\n  "credential": "${credential}"\r\n}\r\n`;
  const add = async (name: string, content: string | Buffer) => {
    await writeFile(join(directory, name), content);
    return run(
      site,
      "route",
      "add",
      name,
      "--service",
      name,
      "--address",
      "https://far.invalid",
      "--credential-file",
      join(directory, name),
    );
  };
  const results = await Promise.all([
    add("bom", text),
    add("wide", Buffer.from(text, "utf16le")),
    add("cut", text.slice(0, -6)),
  ]);
  expect(results).toMatchObject([
    { code: 0 },
    { code: 1, stderr: expect.stringMatching(/wide" is not UTF-8.*UTF-16/s) },
    { code: 1, stderr: expect.stringContaining("not valid JSON") },
  ]);
  expect(JSON.stringify(results)).not.toContain(credential.slice(6, 16));
});

test("a misplaced credential is neither stored nor echoed", async () => {
  const site = await newSite();
  const credential = await addPeer(site, "self");
  const results = await Promise.all(
    [
      ["route", "add", credential, "--any-service", "--address", "LOCAL"],
      ["route", "alter", "r", "--credential-file", credential],
      ["route", "alter", "r", `--credentail=${credential}`],
      ["link", "remove", credential.slice("soda1_".length)],
    ].map((args) => run(site, ...args, "--json")),
  );
  expect(results.map(({ code }) => code)).toEqual([2, 2, 2, 2]);
  expect(JSON.stringify(results)).not.toContain(credential.slice(-40));
  expect(await site.count("routes")).toBe(0);
});
