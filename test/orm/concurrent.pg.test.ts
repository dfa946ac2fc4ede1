import { expect, test } from "vitest";
import { gate, useLab } from "../support/lab.js";
import { useEntries } from "./entries.js";
import { ORMS } from "./orms.js";

const lab = useLab();
const entries = useEntries(lab);
const HANDLERS = 4;

/** Lets every handler go on in the same tick, once all are there. */
function barrier() {
  const all = gate();
  let arrived = 0;
  return () => {
    if (++arrived === HANDLERS) all.open();
    return all.opened;
  };
}

test.each(Object.entries(ORMS))("%s: concurrent handlers do not cross", async (_, orm) => {
  const [beforeWrite, beforeRead] = [barrier(), barrier()];
  const seen: Record<string, unknown> = {};
  async function Step({ key }, { db }) {
    await beforeWrite();
    await orm.transaction(db, (tx) => orm.insert(tx, key));
    await beforeRead();
    // Uncommitted, so only its own transaction can find it.
    seen[key] = (await orm.find(db, key))?.id;
    await orm.insert(db, `${key} again`);
    if (key % 2) throw new Error("odd");
  }
  expect(await entries.handle({ db: orm.make, on: { Step } }, HANDLERS)).toHaveLength(2);
  expect(seen).toEqual({ 0: "0", 1: "1", 2: "2", 3: "3" });
  expect(await entries.ids()).toEqual(["0", "0 again", "2", "2 again"]);
});

test("Prisma's batch transactions stay with their handlers, through an extended client too", async () => {
  const { make, insert } = ORMS.Prisma;
  const together = barrier();
  async function Step({ key }, { db }) {
    await together();
    await db.$transaction([insert(db, `${key}a`), insert(db, `${key}b`)]);
    if (key % 2) throw new Error("odd");
  }
  expect(
    await entries.handle({ db: (client) => make(client).$extends({}), on: { Step } }, HANDLERS),
  ).toHaveLength(2);
  expect(await entries.ids()).toEqual(["0a", "0b", "2a", "2b"]);
});

test("one handler's ctx.db is refused in the code of another", async () => {
  const together = barrier();
  let first: { db: unknown };
  async function Step({ key }, ctx) {
    if (key === "0") first = ctx;
    await together();
    await ORMS.Drizzle.insert(first.db, key);
  }
  const errors = await entries.handle({ db: ORMS.Drizzle.make, on: { Step } }, HANDLERS);
  expect(errors).toEqual(Array(HANDLERS - 1).fill(expect.stringContaining("outside its handler")));
  expect(await entries.ids()).toEqual(["0"]);
});
