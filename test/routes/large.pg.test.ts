import { randomBytes } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { expect, test } from "vitest";
import { z } from "zod";
import { contract, messageType, service } from "../../dist/index.js";
import { eventually, gate } from "../support/lab.js";
import { leavesNoRows, pair, take } from "./support/sites.js";
import { wiredPair } from "./support/wired.js";

const MIB = 1024 * 1024;
const File = messageType("File", "stream");
const Note = messageType("Note", z.object({ text: z.string() }));
const Files = contract("Files", { initiator: [File, Note], target: [File] });
const files = service("worker", { contracts: [Files] });
const client = service("client", { uses: [Files] });

test("TXQ-2: a large body resumes after a cut, and holds up only its own key", async () => {
  const { near, far, wire } = await wiredPair([files]);
  const [stalled, resume] = [gate(), gate()];
  let carried = 0;
  wire.meddle = async (request, pass) => {
    const before = carried;
    carried += request.body.length;
    if (before < 8 * MIB && carried >= 8 * MIB) {
      stalled.open();
      await resume.opened;
      throw new Error("cut");
    }
    return pass(request);
  };
  const bytes = randomBytes(24 * MIB + 5);
  await near.post(files, File, bytes, { key: "big" });
  await near.post(files, Note, { text: "behind" }, { key: "big" });
  await stalled.opened;
  await near.post(files, Note, { text: "beside" }, { key: "small" });
  // Parts of a body may lie there for days, with no message to hold them.
  await far.query(
    "select soda.expire(0); update soda.large_body set unreferenced_at = unreferenced_at - interval '1 hour'; select soda.expire(0)",
  );
  resume.open();

  const [beside, file, behind] = await take(far, files, 3);
  expect([beside.body, behind.body]).toEqual([{ text: "beside" }, { text: "behind" }]);
  expect((await buffer(file.body)).equals(bytes)).toBe(true);
  expect(carried).toBeLessThan(30 * MIB);
  await leavesNoRows(near, far);
});

test("streams go both ways on a dialog, an empty one too", async () => {
  const { near, far } = await pair([files]);
  await near.deploy([client]);
  const dialog = await near.beginDialog(client, files, Files);
  const bytes = randomBytes(3 * MIB);
  await dialog.sendMany(File, [Buffer.alloc(0), bytes]);
  const [empty, full] = await take(far, files, 2);
  expect(await buffer(empty.body)).toHaveLength(0);
  await full.dialog.send(File, full.body);
  await full.dialog.end();
  const [back, end] = await take(near, client, 2);
  expect((await buffer(back.body)).equals(bytes)).toBe(true);
  await end.dialog.end();
  await leavesNoRows(near, far);
});

test("an ordinary body larger than an envelope arrives whole, or if it breaks its schema is kept whole", async () => {
  const { near, far } = await pair([files]);
  const text = "é".repeat(10 * MIB);
  await near.post(files, Note, { text });
  const bad = JSON.stringify({ text: [text.slice(0, MIB)] });
  await near.rows("select soda.post('worker', null, 'Note', $1::text)", bad);
  expect(await near.flush()).toEqual({ rejected: 1 });
  expect((await take(far, files, 1))[0].body.text === text).toBe(true);
  expect((await near.kept())[0].body === bad).toBe(true);
  await eventually(() => far.count("message")).toBe(0);
});
