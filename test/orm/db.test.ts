import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { external, service } from "../../dist/index.js";
import { Step, Steps } from "../support/definitions.js";
import { gate, unique, useLab } from "../support/lab.js";
import { useEntries } from "./entries.js";
import { ORMS } from "./orms.js";

const lab = useLab();
const entries = useEntries(lab);

describe.each(Object.entries(ORMS))("ctx.db with %s", (_, { make, insert, find, transaction, nested }) => {
  const handle = (handler: (ctx) => unknown, settings = {}) =>
    entries.handle({ ...settings, db: make, on: { Step: (_, ctx) => handler(ctx) } });
  const insertThenThrow = (id: string) => async (tx) => {
    await insert(tx, id);
    throw new Error("undo");
  };

  test("writes commit with the receive, and the ORM is made once", async () => {
    const db = vi.fn(make);
    expect(await entries.handle({ db, on: { Step: ({ key }, ctx) => insert(ctx.db, key) } }, 3)).toEqual([]);
    expect(await entries.ids()).toEqual(["0", "1", "2"]);
    expect(db).toHaveBeenCalledOnce();
  });

  test("writes share the handler's transaction, and roll back with its failure", async () => {
    const errors = await handle(async (ctx) => {
      await ctx.query("insert into entry values ('plain', '')");
      await transaction(ctx.db, (tx) => insert(tx, "committed inside"));
      await insert(ctx.db, "orm");
      throw new Error(`saw ${(await find(ctx.db, "plain"))?.id}`);
    });
    expect(errors).toEqual([expect.stringContaining("saw plain")]);
    expect(await entries.ids()).toEqual([]);
  });

  test("onBatch has it, and a split batch keeps the writes of its good messages", async () => {
    async function onBatch(messages, ctx) {
      for (const { key } of messages) await insert(ctx.db, key);
      if (messages.some(({ key }) => key === "2")) throw new Error("bad");
    }
    expect(await entries.handle({ db: make, onBatch }, 4)).toHaveLength(1);
    expect(await entries.ids()).toEqual(["0", "1", "3"]);
  });

  test("an external's commit has it", async () => {
    const on = { Step: external({ run: () => "sent", commit: (result, ctx) => insert(ctx.db, result) }) };
    expect(await entries.handle({ db: make, on })).toEqual([]);
    expect(await entries.ids()).toEqual(["sent"]);
  });

  test("its transactions are savepoints, at any depth", async () => {
    const errors = await handle(async ({ db }) => {
      await insert(db, "a");
      await expect(transaction(db, insertThenThrow("x"))).rejects.toThrow("undo");
      await expect(transaction(db, (tx) => insert(tx, "a"))).rejects.toThrow();
      await transaction(db, async (tx) => {
        await insert(tx, "b");
        await expect(nested(tx, insertThenThrow("y"))).rejects.toThrow("undo");
        await expect(transaction(db, insertThenThrow("z"))).rejects.toThrow("undo");
        await transaction(db, (inner) => insert(inner, "c"));
        await insert(db, "d");
      });
    });
    expect(errors).toEqual([]);
    expect(await entries.ids()).toEqual(["a", "b", "c", "d"]);
  });

  test("a transaction that swallows a failed statement does not commit, and the handler goes on", async () => {
    const errors = await handle(async ({ db }) => {
      const swallowing = transaction(db, async (tx) => {
        await insert(tx, "x");
        await expect(Promise.resolve(insert(tx, "x"))).rejects.toThrow();
      });
      await expect(swallowing).rejects.toThrow();
      await insert(db, "a");
    });
    expect(errors).toEqual([]);
    expect(await entries.ids()).toEqual(["a"]);
  });

  test("transactions begun together do not undo each other", async () => {
    const errors = await handle(({ db }) =>
      Promise.allSettled([
        transaction(db, insertThenThrow("x")),
        transaction(db, (tx) => insert(tx, "a")),
        insert(db, "b"),
        transaction(db, insertThenThrow("y")),
      ]),
    );
    expect(errors).toEqual([]);
    expect(await entries.ids()).toEqual(["a", "b"]);
  });

  test("a rollback that takes other statements with it fails the handler", async () => {
    const errors = await handle(({ db }) => transaction(db, () => insertThenThrow("x")(db)).catch(() => {}));
    expect(errors).toEqual([expect.stringContaining("rolled back statements made outside it")]);
  });

  test("a transaction left open fails the handler", async () => {
    const errors = await handle(({ db }) => {
      const halfDone = gate();
      const never = gate();
      const work = (tx) =>
        Promise.resolve(insert(tx, "half"))
          .then(halfDone.open)
          .then(() => never.opened);
      transaction(db, work).catch(() => {});
      return halfDone.opened;
    });
    expect(errors).toEqual([expect.stringContaining("while a transaction of ctx.db was open")]);
    expect(await entries.ids()).toEqual([]);
  });

  test("an isolation level that a savepoint cannot have is refused", async () => {
    const errors = await handle(async ({ db }) => {
      await expect(transaction(db, (tx) => insert(tx, "x"), "serializable")).rejects.toThrow();
      await transaction(db, (tx) => insert(tx, "a"), "read committed");
    });
    expect(errors).toEqual([]);
    expect(await entries.ids()).toEqual(["a"]);
  });

  test("the handler's verbs roll back with a savepoint, and so does ctx.state", async () => {
    const other = service(unique("other"), { contracts: [Steps] });
    await lab.admin.deploy([other]);
    const errors = await handle(
      async (ctx) => {
        await ctx.setState(1);
        const undone = async () => {
          await ctx.setState(2);
          await ctx.post(other, Step, { n: 2 });
          throw new Error("undo");
        };
        await expect(transaction(ctx.db, undone)).rejects.toThrow("undo");
        expect(ctx.state).toBe(1);
        await transaction(ctx.db, async (tx) => {
          await expect(nested(tx, undone)).rejects.toThrow("undo");
          await ctx.post(other, Step, { n: ctx.state }, { tx });
        });
      },
      { state: z.number() },
    );
    expect(errors).toEqual([]);
    expect(await lab.rows("select from soda.messages where service_name = $1", other.name)).toHaveLength(1);
    expect(await lab.admin.receive(other)).toMatchObject([{ body: { n: 1 } }]);
  });

  test("it is refused outside a handler, and after the handler has returned", async () => {
    const later = gate();
    let db: unknown;
    let late: Promise<unknown> | undefined;
    await handle((ctx) => {
      db = ctx.db;
      late = later.opened.then(() => insert(db, "late"));
    });
    later.open();
    for (const attempt of [() => late, () => insert(db, "outside")]) {
      const error = await Promise.resolve(attempt()).catch((thrown) => thrown);
      // Drizzle wraps what its driver throws.
      expect(error.cause ?? error).toMatchObject({ code: "transaction_ended" });
    }
    expect(await entries.ids()).toEqual([]);
  });
});
