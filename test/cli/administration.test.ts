import { describe, expect, test } from "vitest";
import { contract, type GroupSelector, messageType, service } from "../../dist/index.js";
import { eventually, unique, useLab } from "../support/lab.js";
import { heldKeys, Note, Notes, park, plainService } from "./fixtures.js";

const lab = useLab();

describe("peek", () => {
  test("shows each kind of body as it was stored, and removes nothing", async () => {
    const [Raw, Ping] = [messageType("Raw", "bytes"), messageType("Ping")];
    const inbox = service(unique("inbox"), {
      contracts: [contract("Mixed", { initiator: [Note, Raw, Ping] })],
    });
    await lab.admin.deploy([inbox]);
    await lab.admin.post(inbox, Note, { cents: 5 }, { key: "k" });
    await lab.admin.post(inbox, Raw, Buffer.from("héllo"));
    await lab.admin.post(inbox, Raw, Buffer.from([0xff, 1]));
    await lab.admin.post(inbox, Ping);
    await lab.rows("select soda.post($1, 'k', 'Note', '[12345678901234567891]'::text)", inbox.name);

    const messages = await lab.admin.peek(inbox.name);
    expect(messages).toMatchObject([
      { type: "Note", key: "k", state: "ready", format: "json", body: { cents: 5 } },
      { format: "text", body: "héllo" },
      { format: "bytes", body: Buffer.from([0xff, 1]) },
      { format: "empty", body: null },
      { format: "text", body: "[12345678901234567891]" },
    ]);
    expect(await lab.admin.peek(inbox.name, { limit: 2 })).toEqual(messages.slice(0, 2));
    expect(await lab.admin.receive(inbox.name, { top: 1 })).toMatchObject([{ id: messages[0]?.id }]);
  });

  test("tells an empty queue from an unknown one", async () => {
    expect(await lab.admin.peek(await plainService(lab))).toEqual([]);
    await expect(lab.admin.peek("nowhere")).rejects.toMatchObject({ code: "unknown_queue" });
  });
});

describe("retry and discard", () => {
  test("each selector takes only its own groups", async () => {
    const [first, second] = [await park(lab, ["a", "b", "c", "d"]), await park(lab, ["a"])];
    const keysOf = async (selector: GroupSelector) => (await lab.admin.retry(selector)).map(({ key }) => key);
    const group = String(await lab.value("select soda.group_of_key($1, 'c')", first));

    expect(await keysOf({ queue: first, key: "a" })).toEqual(["a"]);
    expect(await keysOf({ service: first, key: "b" })).toEqual(["b"]);
    expect(await keysOf({ group })).toEqual(["c"]);
    expect(await keysOf({ queue: first })).toEqual(["d"]);
    expect(await heldKeys(lab.admin, second)).toEqual(["a"]);
    expect(await keysOf({ all: true })).toEqual(["a"]);
    expect(await keysOf({ all: true })).toEqual([]);
  });

  test("a retried message keeps its place, and a discarded one is kept", async () => {
    const queue = await park(lab, ["retried", "discarded"]);
    await lab.admin.retry({ queue, key: "retried" });
    await lab.admin.discard({ queue, key: "discarded" });

    const seen: Record<string, unknown[]> = { retried: [], discarded: [] };
    const mended = service(queue, {
      contracts: [Notes],
      on: { Note: ({ key = "", body }) => seen[key]?.push(body) },
    });
    await (await lab.connect()).start([mended]);
    await eventually(() => seen).toEqual({ retried: [{ n: 1 }, { n: 2 }], discarded: [{ n: 2 }] });
    expect(await lab.admin.peek(queue, { discarded: true })).toMatchObject([
      { state: "discarded", error: "no luck for discarded", body: { n: 1 } },
    ]);
  });

  test("two operators at once discard one message of each group between them", async () => {
    const queue = await park(
      lab,
      Array.from({ length: 150 }, (_, i) => `k${i}`),
    );
    const other = await lab.connect();
    const results = await Promise.all([lab.admin, other].map((broker) => broker.discard({ queue })));
    expect(results.flat()).toHaveLength(150);
    const left = await lab.admin.peek(queue, { limit: 1000 });
    expect(left.map(({ body }) => body)).toEqual(Array(150).fill({ n: 2 }));
  });

  test("a group that is backing off is taken only by name", async () => {
    const flaky = service(unique("flaky"), {
      contracts: [Notes],
      retry: { delay: "1h" },
      on: { Note: () => Promise.reject(new Error("later")) },
    });
    await (await lab.connect()).start([flaky]);
    await lab.admin.post(flaky, Note, 1, { key: "k" });
    await eventually(() => heldKeys(lab.admin, flaky.name)).toEqual(["k"]);
    expect(await lab.admin.discard({ service: flaky })).toEqual([]);
    expect(await lab.admin.discard({ service: flaky, key: "k" })).toHaveLength(1);
  });

  test("a selector that is wrong touches nothing", async () => {
    const queue = await park(lab, ["a"]);
    const wrong: [unknown, string][] = [
      [undefined, "invalid_argument"],
      [{}, "invalid_argument"],
      [{ all: false }, "invalid_argument"],
      [{ queue, key: undefined }, "invalid_argument"],
      [{ key: "a" }, "invalid_argument"],
      [{ group: "a" }, "invalid_argument"],
      [{ queue, key: "b" }, "not_held"],
      [{ queue: "nowhere" }, "unknown_queue"],
      [{ service: "nobody" }, "unknown_service"],
    ];
    for (const [selector, code] of wrong) {
      await expect(lab.admin.discard(selector as GroupSelector)).rejects.toMatchObject({ code });
    }
    expect(await heldKeys(lab.admin, queue)).toEqual(["a"]);
  });
});
