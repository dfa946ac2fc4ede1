import { expect, test } from "vitest";
import { unique } from "../support/lab.js";
import { refused, useKernel } from "./kernel.js";

const db = useKernel();

test("a key is a group that delivers in order, and leaves no rows", async () => {
  const grown = await db.watchRows();
  const name = await db.service();
  for (const n of [1, 2]) for (const key of ["a", "A", ""]) await db.post(name, key, `${key}${n}`);
  await db.transaction(async (tx) => {
    for (const key of ["a", "A", ""]) {
      const group = await tx.call("group_of_key", [name, key]);
      expect(await tx.receive(name)).toMatchObject(
        [1, 2].map((n) => ({
          message_body: Buffer.from(`${key}${n}`),
          message_key: key,
          conversation_group_id: group,
          conversation_handle: null,
          message_sequence_number: null,
        })),
      );
      expect([await tx.call("current_group"), await tx.call("current_key")]).toEqual([group, key]);
    }
  });
  expect(await grown()).toEqual({});
});

test("each post with no key is a group of its own", async () => {
  const name = await db.service();
  await db.rows("select soda.post_many($1, null, 'DEFAULT', array['1', '2'])", name);
  await db.post(name, null, "3");
  for (const body of ["1", "2", "3"]) expect(await db.take(name)).toEqual([body]);
});

test("two services on one queue do not share a key", async () => {
  const [name, lodger] = [await db.service(), unique("lodger")];
  await db.call("create_service", [lodger, name, ["DEFAULT"]]);
  await db.post(name, "k", "mine");
  await db.post(lodger, "k", "yours");
  const conversation_group = await db.call("group_of_key", [lodger, "k"]);
  expect(await db.take(name, { conversation_group })).toEqual(["yours"]);
  expect(await db.take(name, { conversation_group })).toEqual([]);
});

test.each(["array['1', '2', '3']", "'{1,2,3}'::jsonb[]", "'{1,2,3}'::bytea[]"])(
  "post_many pairs keys with the bodies %s",
  async (bodies) => {
    const name = await db.service();
    await db.rows(`select soda.post_many($1, '{a,b,a}', 'DEFAULT', ${bodies})`, name);
    await refused(db.rows(`select soda.post_many($1, '{a,b}', 'DEFAULT', ${bodies})`, name), "SB001");
    expect([await db.take(name), await db.drain(name)]).toEqual([["1", "3"], ["2"]]);
  },
);

test("a post needs a type that an initiator may send to the service, and a key of up to 4096 bytes", async () => {
  const [answer, contract] = [await db.typed({}), unique("Contract")];
  await db.call("create_contract", [contract, ["DEFAULT"], [answer]]);
  const name = await db.service([contract]);
  await refused(db.call("post", [name, "k", answer, "x"]), "SB020");
  await refused(db.post(name, "é".repeat(2049), "x"), "SB001");
  await db.post(name, "é".repeat(2048), "x");
  expect(await db.receive(name)).toMatchObject([{ service_contract_name: contract }]);
});

test("a trigger posts with no host, and its posts share the fate of the rows", async () => {
  const name = await db.service();
  await db.rows(`
    create table payment (account int, amount int);
    create function announce() returns trigger language plpgsql as $$
    begin
      perform soda.post('${name}', new.account::text, 'DEFAULT', to_jsonb(new.amount));
      return null;
    end $$;
    create trigger announce after insert on payment for each row execute function announce();`);
  await db.rows("insert into payment values (1, 10), (2, 20), (1, 30)");
  await db.rolledBack((tx) => tx.rows("insert into payment values (1, 40)"));
  expect(await db.drain(name)).toEqual(["10", "30", "20"]);
});

test("a dialog begun for a key shares the key's group", async () => {
  const grown = await db.watchRows();
  const { client, initiator, target } = await db.dialog({ key: "k" });
  await db.post(client, "k", "post");
  await db.send(target, "reply");
  expect(await db.take(client)).toEqual(["post", "reply"]);
  await db.end(initiator);
  await db.end(target);
  expect(await grown()).toEqual({});
});

test("a sender that quotes the type's fingerprint needs no host", async () => {
  const type = await db.typed({ json_schema: '{"type": "number"}', fingerprint: "v2" });
  const name = await db.service([type]);
  for (const version of ["v1", "v2"])
    await db.rows("select soda.post_many($1, array[$3], $2, '{1}'::bytea[], $3)", name, type, version);
  expect(await db.receive(name)).toMatchObject([{ message_key: "v2" }]);
  expect(await db.receive(name)).toEqual([]);
});
