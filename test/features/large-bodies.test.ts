import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { z } from "zod";
import { contract, external, messageType, service } from "../../dist/index.js";
import { QUICK_RETRY, range } from "../support/definitions.js";
import { eventually, unique, useLab } from "../support/lab.js";

const lab = useLab();
const File = messageType("File", "stream");
const Digest = messageType("Digest", z.string());
const Files = contract("Files", { initiator: [File], target: [Digest] });

/** Pieces of uneven sizes, which straddle the stored chunks. */
async function* pieces(count: number) {
  for (const n of range(count)) yield Buffer.alloc(700_001 + n, n);
}

async function digest(source: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of source) hash.update(chunk);
  return hash.digest("hex");
}

test("a stream arrives whole, also after a retry, and is passed on without a copy", async () => {
  const digests: string[] = [];
  const last = service(unique("last"), {
    contracts: [Files],
    on: { File: external({ run: async ({ body }) => digests.push(await digest(body)) }) },
  });
  const first = service(unique("first"), {
    contracts: [Files],
    retry: QUICK_RETRY,
    on: {
      async File({ body }, ctx) {
        await ctx.reply(Digest, await digest(body));
        await ctx.post(last, File, body);
        if (ctx.attempt === 1) throw new Error("once");
      },
    },
  });
  const broker = await lab.connect();
  await broker.start([first, last]);
  const expected = [await digest(pieces(9)), await digest([])];
  expect([
    await broker.request(first, File, pieces(9)),
    await broker.request(first, File, Buffer.alloc(0)),
  ]).toEqual(expected);
  await eventually(() => digests.toSorted()).toEqual(expected.toSorted());
  expect(await lab.value("select count(*)::int from soda.large_body")).toBe(2);
});

test("SQL builds, sends and reads a large body, which cannot change once it is sent", async () => {
  const inbox = service(unique("inbox"), { contracts: [Files] });
  await lab.admin.deploy([inbox]);
  const ticket = await lab.value(
    "select soda.append_body(soda.append_body(null, 'ab'), convert_to(repeat('c', 1500000), 'UTF8'))",
  );
  await lab.rows("select soda.post($1, null, 'File', $2::bytea)", inbox.name, ticket);
  await expect(lab.rows("select soda.append_body($1, 'more')", ticket)).rejects.toMatchObject({
    code: "invalid_body",
  });
  const sizes =
    "select array(select octet_length(soda.read_body(message_body, n)) from generate_series(0, 3) n) from soda.receive($1)";
  expect(await lab.value(sizes, inbox.name)).toEqual([2, 1048576, 451424, null]);
});

test("what is too large, or is not bytes, is refused with the reason", async () => {
  const Small = messageType("Small", "bytes");
  const inbox = service(unique("inbox"), { contracts: [Files, contract("Smalls", { initiator: [Small] })] });
  await lab.admin.deploy([inbox]);
  await expect(lab.admin.post(inbox, Small, Buffer.alloc((64 << 20) + 1))).rejects.toMatchObject({
    code: "body_too_large",
    hint: expect.stringContaining("stream"),
  });
  await expect(lab.admin.post(inbox, File, "text")).rejects.toMatchObject({ code: "invalid_body" });
  await expect(lab.rows("select soda.post($1, null, 'File', 'no ticket')", inbox.name)).rejects.toMatchObject(
    { code: "invalid_body" },
  );

  // Stands in for the first two gibibytes.
  const ticket = await lab.value("select soda.append_body(null, 'a')");
  await lab.rows(
    "update soda.body_chunk set total = 2::bigint * 1024 * 1024 * 1024 - 1 where ticket = $1",
    ticket,
  );
  await lab.rows("select soda.append_body($1, 'b')", ticket);
  await expect(lab.rows("select soda.append_body($1, 'c')", ticket)).rejects.toMatchObject({
    code: "body_too_large",
  });
});

test("a source that fails sends nothing", async () => {
  const inbox = service(unique("inbox"), { contracts: [Files] });
  await lab.admin.deploy([inbox]);
  async function* failing() {
    yield* pieces(3);
    throw new Error("disk gone");
  }
  await expect(lab.admin.post(inbox, File, failing())).rejects.toThrow("disk gone");
  expect(await lab.admin.receive(inbox)).toEqual([]);
});

test("a host goes straight on while there are large bodies to collect, and rests when there are none", async () => {
  const sweep = async () => {
    let [more, after] = [true, null];
    while (more) [{ more, last_id: after }] = await lab.rows("select * from soda.expire($1)", after);
  };
  await lab.rows("select soda.append_body(null, 'unsent') from generate_series(1, 350)");
  const unsent = "select count(*)::int from soda.body_chunk where bytes = 'unsent'";
  await sweep();
  expect(await lab.value("select more from soda.expire(null)")).toBe(false);
  expect(await lab.value(unsent)).toBe(350);
  await lab.rows("update soda.large_body set unreferenced_at = unreferenced_at - interval '11 minutes'");
  await sweep();
  expect(await lab.value(unsent)).toBe(0);
});
