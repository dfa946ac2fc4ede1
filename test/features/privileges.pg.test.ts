import { randomBytes } from "node:crypto";
import { expect, onTestFinished, test } from "vitest";
import { connect } from "../../dist/index.js";
import { execute } from "../support/cluster.js";
import { freshDatabase } from "../support/engine.js";

/** An empty database and a role. `before` runs as the owner, ahead of the install. */
async function installed(before: (role: string) => string = () => "") {
  const database = await freshDatabase();
  const role = `role_${randomBytes(4).toString("hex")}`;
  await execute(database.options.url, `create role ${role}; ${before(role)}`);
  const broker = await connect(database.options);
  onTestFinished(async () => {
    await broker.close();
    await database.drop();
  });
  const rows = async (sql: string) => (await broker.query(sql)).rows;
  const open = async () =>
    (
      await rows(`
        select relname as name from pg_class
        where relnamespace = 'soda'::regnamespace and has_table_privilege('${role}', oid, 'select, insert, update, delete')
        union all select proname from pg_proc
        where pronamespace = 'soda'::regnamespace and has_function_privilege('${role}', oid, 'execute')
        union all select 'the schema' where has_schema_privilege('${role}', 'soda', 'usage, create')`)
    ).map(({ name }) => name);
  return { database, role, rows, open };
}

test.each(["the role", "public"])("the owner's default privileges for %s open nothing", async (to) => {
  const { role, rows, open } = await installed((role) =>
    ["schemas", "tables", "sequences", "functions"]
      .map((kind) => `alter default privileges grant all on ${kind} to ${to === "public" ? to : role}`)
      .join(";"),
  );
  expect(await open()).toEqual([]);
  await rows(`select soda.grant_send('anything', '${role}')`);
  expect(await open()).toContain("post");
  expect(await open()).not.toContain("message");
});

test("an upgrade keeps what an administrator granted by hand", async () => {
  const { database, role, rows, open } = await installed(
    (role) => `alter default privileges grant select on tables to ${role}`,
  );
  await rows(`grant select on soda.queues to ${role}; update soda.broker set digest = 'old'`);
  await (await connect(database.options)).close();
  expect(await open()).toEqual(["queues"]);
});

test("after a restore without privileges, a grant opens no more than it says", async () => {
  const { role, rows, open } = await installed();
  // What pg_restore --no-acl leaves.
  await rows("grant execute on all functions in schema soda to public");
  await rows(`select soda.grant_send('anything', '${role}')`);
  expect(await open()).not.toContain("set_permission");
});

test("the grants of a dropped role go, so that no later role can come by its number", async () => {
  const { database, role, rows } = await installed();
  await rows(`select soda.grant_send('anything', '${role}')`);
  await execute(database.superuserUrl, `drop owned by ${role}; drop role ${role}`);
  await rows(`create role ${role}_next; select soda.grant_send('other', '${role}_next')`);
  expect(await rows("select object from soda.permissions")).toEqual([{ object: "other" }]);
});

test("an upgrade by a superuser leaves everything to the owner", async () => {
  const { database, rows } = await installed();
  await rows("drop function soda.check_name; update soda.broker set digest = 'old'");
  await (await connect({ url: database.superuserUrl })).close();
  await rows("select soda.create_queue('still mine')");
});
