import { expect, onTestFinished, test } from "vitest";
import { freshDatabase } from "../support/engine.js";
import { useLab } from "../support/lab.js";
import { heldKeys, park, plainService } from "./fixtures.js";
import { soda, start } from "./soda.js";

const lab = useLab();
const run = (...args: string[]) => soda([...args, ...lab.database.args]);

test("status installs no schema, and migrate does so once", async () => {
  const { args, drop } = await freshDatabase();
  onTestFinished(drop);
  expect(await soda(["status", ...args])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("soda migrate"),
  });
  expect(JSON.parse((await soda(["migrate", "--json", ...args])).stdout).outcome).toBe("installed");
  expect((await soda(["migrate", ...args])).stdout).toContain("up to date");
});

test("discard asks which groups, and retry takes them all", async () => {
  const queue = await park(lab, ["a", "b", "c", "d"]);
  expect(await run("discard")).toMatchObject({ code: 2, stderr: expect.stringContaining("no luck for d") });
  expect(await heldKeys(lab.admin, queue)).toHaveLength(4);

  const discarded = await run("discard", queue, "--key", "a", "--json");
  expect(JSON.parse(discarded.stdout)).toMatchObject({ discarded: 1, groups: [{ queue, key: "a" }] });
  expect((await run("peek", queue, "--discarded")).stdout).toContain("no luck for a");
  const group = String(await lab.value("select soda.group_of_key($1, 'b')", queue));
  expect((await run("retry", group)).stdout).toContain("Retrying 1 group.");
  expect((await run("retry")).stdout).toContain("Retrying 2 groups.");
  expect(await heldKeys(lab.admin, queue)).toEqual([]);
});

test("users' text cannot drive the terminal or forge a line", async () => {
  const key = "\x1b[2J\x9b\nforged";
  const queue = await park(lab, [key]);
  const json = await run("peek", queue, "--json");
  expect(JSON.parse(json.stdout)[0].key).toBe(key);
  for (const { code, stdout } of [
    json,
    await run("status"),
    await run("peek", queue),
    await run("retry", queue),
  ]) {
    expect(code).toBe(0);
    expect(stdout).toContain("forged");
    expect(stdout).not.toMatch(/^forged|(?!\n)\p{Cc}/mu);
  }
});

test("a long result arrives whole, and a closed pipe is no crash", async () => {
  const queue = await plainService(lab);
  await lab.rows("select soda.post($1, 'k', 'DEFAULT', decode(repeat('ff', 1000000), 'hex'))", queue);
  const [{ body }] = JSON.parse((await run("peek", queue, "--json")).stdout);
  expect(body).toBe(Buffer.alloc(1_000_000, 0xff).toString("base64"));
  expect((await run("peek", queue)).stdout).toMatch(/1000000 bytes: f{96}…\n$/);

  const { child, finished } = start(["peek", queue, "--json", ...lab.database.args]);
  child.stdout.destroy();
  expect(await finished).toMatchObject({ code: 0, stderr: "" });
});
