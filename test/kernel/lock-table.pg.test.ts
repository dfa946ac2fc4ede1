import { expect, test } from "vitest";
import { unique } from "../support/lab.js";
import { ADVISORY_LOCKS, refused, useKernel } from "./kernel.js";

// The lock table is shared by every session of a server, so no transaction may fill it.
const db = useKernel();

test("one transaction cannot receive from so many keys that it fills the lock table", async () => {
  const name = await db.service();
  await db.rows("select soda.post_many($1, null, 'DEFAULT', array_fill('x'::text, '{5001}'))", name);
  await refused(
    db.rows(`do $$ begin loop perform soda.receive('${name}'); exit when not found; end loop; end $$`),
    "SB044",
  );
});

test("coming back to a key does not count as holding another", async () => {
  const name = await db.service();
  await db.rows(
    "select soda.post_many($1, array_agg((n % 2)::text), 'DEFAULT', array_agg(n::text)) from generate_series(1, 5100) n",
    name,
  );
  await db.rows(`do $$ begin loop perform soda.receive('${name}', 1); exit when not found; end loop; end $$`);
  expect(await db.peek(name)).toEqual([]);
});

test.each([
  ["ended", "null"],
  ["keyed", "n::text"],
])("a new service takes a bounded number of locks for the %s dialogs that await it", async (_, key) => {
  const [client, queue, server] = [await db.service(), await db.service(), unique("later")];
  await db.rows(
    `select soda.send(handle), soda.end_conversation(handle)
     from generate_series(1, 800) n, soda.begin_dialog($1, $2, key => ${key}, name => n::text) handle`,
    ...[client, server],
  );
  await db.transaction(async (tx) => {
    await tx.call("create_service", [server, queue, ["DEFAULT"]]);
    expect(await tx.value(ADVISORY_LOCKS)).toBeLessThan(600);
  });
  await db.call("upkeep", [null]);
  expect(await db.peek(queue)).toHaveLength(1600);
});
