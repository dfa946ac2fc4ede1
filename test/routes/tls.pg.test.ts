import { X509Certificate } from "node:crypto";
import { EventEmitter } from "node:events";
import { readFile, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { connect } from "node:tls";
import { expect, test } from "vitest";
import { createAuthority, issue } from "../../dist/net/certificates.js";
import { logRefusals } from "../../dist/net/refused-callers.js";
import { emptyDirectory, soda } from "../cli/soda.js";
import { certificates } from "../support/certificates.js";
import { Step } from "../support/definitions.js";
import { eventually } from "../support/lab.js";
import { run, serve } from "./support/operator.js";
import { addPeer, newSite, openSite, route, worker } from "./support/sites.js";

async function workshop() {
  const cwd = await emptyDirectory();
  const path = (name: string) => join(cwd, name);
  return {
    cwd,
    path,
    text: (name: string) => readFile(path(name), "utf8"),
    certify: (...args: string[]) => soda(["certificate", ...args], { cwd }),
    flags: (name: string) => [
      "--cert",
      path(`${name}.crt`),
      "--key",
      path(`${name}.key`),
      "--ca",
      path("ca.crt"),
    ],
  };
}

test("certificates share one authority, keep their keys private, and are never overwritten", async () => {
  const { path, text, certify } = await workshop();
  expect(JSON.parse((await certify("a", "--json")).stdout)).toMatchObject({
    cert: "a.crt",
    newAuthority: true,
  });
  const first = await text("a.key");
  expect(
    await Promise.all([
      certify("--host", "b.example", "b", "--host", "::1", "--days", "2"),
      certify("a"),
      certify("../c"),
      certify("c", "--host", "https://c.example"),
    ]),
  ).toMatchObject([
    { code: 0 },
    { code: 1, stderr: expect.stringContaining("already exists") },
    { code: 2 },
    { code: 2 },
  ]);
  expect(await text("a.key")).toBe(first);

  const [ca, a, b] = await Promise.all(
    ["ca", "a", "b"].map(async (name) => new X509Certificate(await text(`${name}.crt`))),
  );
  expect([a.verify(ca.publicKey), b.verify(ca.publicKey)]).toEqual([true, true]);
  expect([a.subject, a.subjectAltName]).toEqual(["CN=a", "DNS:localhost, IP Address:127.0.0.1"]);
  expect([b.checkHost("b.example"), b.checkIP("::1"), b.checkHost("localhost")]).toEqual([
    "b.example",
    "::1",
    undefined,
  ]);
  expect((Date.parse(b.validTo) - Date.now()) / 86_400_000).toBeCloseTo(2, 1);
  for (const key of ["ca.key", "a.key"]) expect((await stat(path(key))).mode & 0o777).toBe(0o600);

  await rm(path("ca.key"));
  expect(await certify("d")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('cannot read "ca.key"'),
  });
});

test("serve and flush speak mutual TLS from files, also as Windows saves them", async () => {
  const [{ path, text, certify, flags }, near, far] = await Promise.all([workshop(), newSite(), newSite()]);
  await soda(["certificate", "far", "--dir", path(".")]);
  await Promise.all([certify("near"), far.start([worker])]);
  for (const name of ["ca.crt", "near.crt", "near.key"])
    await writeFile(path(name), `\ufeff${(await text(name)).replaceAll("\n", "\r\n")}`);
  await writeFile(path("wide.crt"), `\ufeff${await text("ca.crt")}`, "utf16le");
  const { url } = await serve(far, ["--port", "0", ...flags("far")]);
  expect(url).toMatch(/^https:/);
  await route(near, far, { address: url });

  await near.post(worker, Step, { n: 1 });
  expect(
    await Promise.all([
      run(near, "flush", ...flags("near")),
      run(near, "flush", "--ca", path("wide.crt")),
      run(near, "flush", "--cert", path("near.crt"), "--key", path("far.key")),
      run(near, "serve", "--port", new URL(url).port, ...flags("near")),
    ]),
  ).toMatchObject([
    { code: 0 },
    { code: 1, stderr: expect.stringContaining('wide.crt" is not UTF-8') },
    { code: 1, stderr: expect.stringContaining('far.key" is not the key of') },
    { code: 1, stdout: "", stderr: expect.stringContaining("cannot_listen") },
  ]);
  await eventually(() => far.journal()).toEqual([1]);

  await serve(near, flags("near"));
  await near.post(worker, Step, { n: 2 });
  await eventually(() => far.journal()).toEqual([1, 2]);
});

test("a listener logs why it refused a certificate, but not without end", async () => {
  const [{ ca, server }, stranger] = await Promise.all([certificates(), certificates()]);
  const site = await newSite({ tls: { ...server, ca } });
  const call = (url: string, pair = {}) =>
    new Promise((resolve) => {
      const socket = connect({
        host: "127.0.0.1",
        port: Number(new URL(url).port),
        ca,
        ...pair,
        servername: "localhost",
      });
      socket
        .on("error", () => {})
        .on("close", resolve)
        .resume();
    });
  const urls = { HTTPS: await site.address(), AMQPS: await site.listenAmqp({ port: 0 }) };
  for (const [protocol, url] of Object.entries(urls)) {
    for (const pair of [{}, {}, stranger.client]) await call(url, pair);
    const refused = `the ${protocol} listener refused a caller at 127.0.0.1: `;
    await eventually(() => site.logged).toEqual([
      expect.stringContaining(`${refused}it showed no certificate`),
      expect.stringContaining(`${refused}its certificate is not from the authority`),
    ]);
    site.logged.length = 0;
  }

  const [scanned, lines] = [new EventEmitter(), [] as string[]];
  logRefusals(scanned, "HTTPS", ({ message }) => lines.push(message));
  for (let n = 0; n < 200; n++)
    scanned.emit("tlsClientError", new Error(), {
      remoteAddress: `caller ${n}`,
      authorizationError: "CERT_HAS_EXPIRED",
    });
  expect(lines).toHaveLength(11);
  expect([lines[0], lines[10]]).toEqual([
    expect.stringContaining("CERT_HAS_EXPIRED"),
    expect.stringContaining("logs no more"),
  ]);
});

test("only the right authority, host name and caller get through", async () => {
  const [authority, stranger] = await Promise.all([createAuthority(1), createAuthority(1)]);
  const pairFor = async (name: string, signer = authority, host = "127.0.0.1") => {
    const { cert, key } = await issue(signer, { name, hosts: [host], days: 1 });
    return { cert, key };
  };
  const ca = authority.cert;
  const [near, far] = await Promise.all([newSite(), newSite()]);
  await far.start([worker]);
  const listen = async (tls: object) => (await openSite({ ...far.options, tls })).address();
  const open = await listen(await pairFor("far"));
  const mutual = await listen({ ...(await pairFor("far")), ca });
  const misnamed = await listen(await pairFor("far", authority, "elsewhere.example"));
  await near.rows("select soda.create_route('far', 'worker', $1, $2)", open, await addPeer(far, "near"));

  /** Dials with these settings until status shows the failure. */
  const fails = async (address: string, tls: object, reason: string, cause: RegExp) => {
    await near.rows(
      "select soda.alter_route('far', address => $1), soda.report_link(1, null, null)",
      address,
    );
    const host = await openSite({ ...near.options, tls });
    await host.start();
    await eventually(async () => (await near.status()).waiting).toMatchObject([
      { reason, count: 1, summary: expect.stringMatching(cause) },
    ]);
    await host.close();
  };
  const delivers = async (address: string, tls: object) => {
    await near.rows("select soda.alter_route('far', address => $1)", address);
    await (await openSite({ ...near.options, tls })).flush();
  };

  await near.post(worker, Step, { n: 1 });
  await fails(open, {}, "peer_unreachable", /verify.* with --ca\./);
  await fails(open, { ca: stranger.cert }, "peer_unreachable", /verify/);
  await fails((await far.address()).replace("http:", "https:"), { ca }, "peer_unreachable", /not speak TLS/);
  await fails(misnamed, { ca }, "peer_unreachable", /does not match/);
  await fails(
    mutual,
    { ca },
    "peer_unreachable",
    /: certificate required\. Give|hang up\. A listener|ECONNRESET|EPIPE/,
  );
  await fails(
    mutual,
    { ca, ...(await pairFor("near", stranger)) },
    "peer_unreachable",
    /unknown ca|hang up\. A listener|ECONNRESET|EPIPE/,
  );
  expect(await far.journal()).toEqual([]);
  await delivers(open, { ca });

  await far.rows("select soda.alter_peer('near', certificate => 'near')");
  await near.post(worker, Step, { n: 2 });
  await fails(open, { ca }, "credential_refused", /certificate for "near"/);
  await fails(mutual, { ca, ...(await pairFor("other")) }, "credential_refused", /certificate for "near"/);
  await delivers(mutual, { ca, ...(await pairFor("near")) });
  await eventually(async () => (await far.journal()).sort()).toEqual([1, 2]);
});
