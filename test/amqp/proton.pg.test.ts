import { execFile } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { certificates } from "../support/certificates.js";
import { scratchDirectory } from "../support/cluster.js";
import { findProton } from "./peers.js";
import { Note, usePort } from "./support.js";

const port = usePort();
const { lab } = port;

async function expectProtonToWork(given: object) {
  const desk = await port.service();
  const doubler = await port.service([Note], {
    replies: [Note],
    on: { Note: ({ body }, ctx) => ctx.reply(Note, body * 2) },
  });
  await (await lab.connect()).start([doubler.definition]);
  const { stdout } = await promisify(execFile)(findProton() as string, [
    fileURLToPath(new URL("proton_client.py", import.meta.url)),
    JSON.stringify({ ...given, address: desk.address, doubler: doubler.address }),
  ]);
  expect(JSON.parse(stdout)).toEqual({
    bad: [true, "amqp:invalid-field"],
    received: [
      [
        "Note",
        "k",
        '{"n":9223372036854775807,"u":18446744073709551615,"é":[1.5,null]}',
        "{'big': 9007199254740993, 'region': 'eu'}",
      ],
      ["Note", "k", '"text"', "None"],
      ["Note", "k", 200_002, "None"],
    ],
    settled: "7",
    reply: "42",
    unknown: "amqp:not-found",
    wrong: true,
    transaction: "amqp:not-implemented",
  });
  expect(await desk.bodies()).toEqual([]);
}

test("Qpid Proton sends, receives and asks, with a key as its password", () =>
  expectProtonToWork({ url: port.url, password: port.key }));

test("Qpid Proton does the same over TLS, known by its certificate", async () => {
  const { ca, server, client } = await certificates();
  const home = await scratchDirectory();
  onTestFinished(home.remove);
  const files = {};
  for (const [name, pem] of Object.entries({ ca, cert: client.cert, key: client.key })) {
    files[name] = join(home.path, name);
    await writeFile(files[name], pem);
  }
  await lab.rows("select soda.create_key('till', '{api}', certificate => 'till')");
  const url = await (await lab.connect({ tls: { ...server, ca } })).listenAmqp({ port: 0 });
  await expectProtonToWork({ url: url.replace("127.0.0.1", "localhost"), ...files });
});
