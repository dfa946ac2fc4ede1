import { expect, test } from "vitest";
import { service } from "../../dist/index.js";
import { useLab } from "../support/lab.js";

const lab = useLab();

test("an old process that says null does not remove a new rate limit, or a new archive", async () => {
  const old = service("audited", { rateLimit: null, archive: null });
  const broker = await lab.connect();
  await broker.deploy([old]);
  expect(await broker.deploy([old], { check: true, revert: true })).toEqual([]);
  await broker.deploy([service("audited", { rateLimit: { messages: 5, per: "1s" }, archive: "30d" })]);
  expect(await broker.deploy([old])).toEqual([]);
});

test("services that share a queue must agree on its settings", async () => {
  const sharing = (...archives) =>
    archives.map((archive, n) => service(`sharer ${n}`, { queue: "shared", archive }));
  await lab.admin.deploy(sharing("30d", "30d", undefined));
  for (const clash of [sharing("30d", "1d"), sharing("30d", null)]) {
    await expect(lab.admin.deploy(clash)).rejects.toMatchObject({ code: "invalid_definition" });
  }
});
