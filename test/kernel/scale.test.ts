import { expect, test } from "vitest";
import { engine } from "../support/engine.js";
import { ADVISORY_LOCKS, useKernel } from "./kernel.js";

const db = useKernel();

/** On PostgreSQL, more than the lock table holds. */
const DIALOGS = engine === "postgres" ? 20_000 : 300;

/** Ends each dialog that has messages in the queue, all in one transaction. */
const endAll = (queue: string) =>
  db.rows(`do $$
    declare handle uuid;
    begin
      loop
        select conversation_handle into handle from soda.receive('${queue}');
        exit when not found;
        perform soda.end_conversation(handle);
      end loop;
    end $$`);

test("one transaction begins and sends on many dialogs, and once ended they leave no rows", async () => {
  const grown = await db.watchRows();
  const [client, server] = [await db.service(), await db.service()];
  await db.transaction(async (tx) => {
    await tx.rows(
      "select count(soda.send(soda.begin_dialog($1, $2), 'DEFAULT', n::text)) from generate_series(1, $3) n",
      ...[client, server, DIALOGS],
    );
    expect(await tx.value(ADVISORY_LOCKS)).toBeLessThan(10);
  });
  expect(await grown()).toMatchObject({ message: DIALOGS, endpoint: 2 * DIALOGS });
  await endAll(server);
  expect(await grown()).toMatchObject({ message: DIALOGS, conversation_group: DIALOGS });
  await endAll(client);
  expect(await grown()).toEqual({});
}, 180_000);
