import { randomBytes } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { expect, test } from "vitest";
import { contract, messageType, service } from "../../dist/index.js";
import { range, Step, steps } from "../support/definitions.js";
import { eventually } from "../support/lab.js";
import { leavesNoRows, pair, take, worker } from "./support/sites.js";

const File = messageType("File", "stream");
const files = service("files", { contracts: [contract("Files", { initiator: [File] })] });

test("TXQ-1: posts, requests and streams cross between two databases, and leave no rows", async () => {
  const { near, far } = await pair([worker, files]);
  await near.postMany(
    worker,
    Step,
    steps(500, (n) => `k${n % 5}`),
  );
  expect(await near.request(worker, Step, { n: 500 })).toEqual({ n: 500 });
  expect(await near.flush()).toEqual({ rejected: 0 });
  await eventually(() => far.journal()).toHaveLength(501);
  expect(await far.journal("k3")).toEqual(range(100).map((n) => n * 5 + 3));
  expect(await far.rows("select distinct peer from journal")).toEqual([{ peer: "near" }]);

  await far.rows("select soda.alter_peer('near', allow => '{worker,files}')");
  await near.rows("select soda.create_route('files', 'files', $1)", await far.address());
  const bytes = randomBytes(2_500_000);
  await near.post(files, File, bytes);
  const [file] = await take(far, files, 1);
  expect((await buffer(file.body)).equals(bytes)).toBe(true);
  await leavesNoRows(near, far);
});
