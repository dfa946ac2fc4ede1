import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project, soda } from "../cli/soda.js";
import { eventually, useLab } from "../support/lab.js";
import { openScript, pair } from "./support.js";

const lab = useLab();

test("the example in the manual prints what it says, with no other host", async () => {
  const page = readFileSync("docs/from-sql-server.md", "utf8");
  const [script = "", shown] = ["sql", "text"].map(
    (language) => page.split(`\`\`\`${language}\n`)[1]?.split("```")[0],
  );
  const cwd = await project({
    "hello.sql": Buffer.from(`\ufeff${script.replaceAll("\n", "\r\n")}`, "utf16le"),
  });
  const { code, stdout, stderr } = await soda(
    ["sql", "hello.sql", "--url", lab.database.options.url as string],
    { cwd },
  );
  expect({ code, stderr, stdout: stdout.trim() }).toEqual({ code: 0, stderr: "", stdout: shown?.trim() });
});

test("a script with an error exits 1, and one with a refusal runs nothing", async () => {
  const cwd = await project({
    "a.sql": "SELECT 1 / 0\nGO\nPRINT 'on'",
    "b.sql": "CREATE QUEUE Never\nGO\nDBCC CHECKDB",
  });
  const url = ["--url", lab.database.options.url as string];
  const [failed, refused, checked, listed] = await Promise.all([
    soda(["sql", "a.sql", "--json", ...url], { cwd }),
    soda(["sql", "b.sql", ...url], { cwd }),
    soda(["sql", "--check", "a.sql", "b.sql"], { cwd }),
    soda(["sql", "--all", "a.sql"], { cwd }),
  ]);
  expect([failed.code, refused.code, checked.code]).toEqual([1, 1, 1]);
  expect(JSON.parse(failed.stdout)).toMatchObject({
    messages: ["on"],
    errors: [{ file: "a.sql", line: 1, number: 8134 }],
  });
  expect(await lab.rows("select from soda.queues where name = 'Never'")).toEqual([]);
  expect(checked.stdout).toMatch(/^b\.sql:3: unsupported: DBCC.*\n1 of 2 files pass/);
  expect(listed.stdout).toMatch(/^a\.sql:1: supported/);
  expect(() => readFileSync(join(cwd, ".soda"))).toThrow(/ENOENT/);
});

test("an activated procedure has only the rights of its EXECUTE AS role", async () => {
  const [{ run }, p, role] = [await openScript(lab.admin), pair(), `clerk_${randomBytes(4).toString("hex")}`];
  await lab.admin.query(`create role ${role}; grant ${role} to current_user;
    create table seen (who text, error int); create table secret (n int); grant insert on seen to ${role}`);
  await run(`${p.create}
    CREATE PROC Nosy AS BEGIN
      DECLARE @h uniqueidentifier; RECEIVE TOP (1) @h = conversation_handle FROM ${p.server}
      BEGIN TRY DELETE secret END TRY BEGIN CATCH INSERT seen VALUES (USER_NAME(), ERROR_NUMBER()) END CATCH
    END
    GO
    ALTER QUEUE ${p.server} WITH ACTIVATION (PROCEDURE_NAME = Nosy, MAX_QUEUE_READERS = 1, EXECUTE AS '${role}')
    ${p.begin} ${p.send("'x'")}`);
  await (await lab.connect()).start();
  await eventually(() => lab.rows("select * from seen")).toEqual([{ who: role, error: 229 }]);
});

test("competing readers apply each message once and in order, through rollbacks", async () => {
  const [{ run }, p] = [await openScript(lab.admin), pair()];
  await run(`${p.create} CREATE TABLE Applied (id int IDENTITY PRIMARY KEY, dialog uniqueidentifier, n int)
    GO
    CREATE PROC Apply AS BEGIN
      DECLARE @h uniqueidentifier, @n int, @turn int = 0
      WHILE 1 = 1 BEGIN
        BEGIN TRAN
        WAITFOR (RECEIVE TOP (1) @h = conversation_handle, @n = CAST(message_body AS varchar) FROM ${p.server}), TIMEOUT 50
        IF @@ROWCOUNT = 0 BEGIN ROLLBACK BREAK END
        INSERT Applied VALUES (@h, @n)
        SET @turn += 1
        IF @turn % 7 = 0 ROLLBACK ELSE COMMIT
      END
    END
    GO
    ALTER QUEUE ${p.server} WITH POISON_MESSAGE_HANDLING (STATUS = OFF), ACTIVATION (PROCEDURE_NAME = Apply, MAX_QUEUE_READERS = 4, EXECUTE AS OWNER)`);
  for (const host of [await lab.connect(), await lab.connect()]) await host.start();
  await run(
    `${p.begin} DECLARE @n int = 0 WHILE @n < 25 BEGIN SET @n += 1; ${p.send("CAST(@n AS varchar)")} END\nGO 8`,
  );
  const expected = Array.from({ length: 25 }, (_, i) => i + 1);
  await eventually(() =>
    lab.rows("select array_agg(n order by id) as ns from applied group by dialog"),
  ).toEqual(Array(8).fill({ ns: expected }));
});

test("a signal stops a wait, and rolls the transaction back", async () => {
  const [{ run, session }, p] = [await openScript(lab.admin), pair()];
  await run(`${p.create} BEGIN TRAN ${p.begin} ${p.send("'x'")}`);
  const signal = AbortSignal.timeout(50);
  await expect(session.run(`WAITFOR (RECEIVE * FROM ${p.client})`, { signal })).rejects.toThrow(/timeout/);
  expect(await run(`SELECT @@TRANCOUNT, COUNT(*) FROM ${p.server}`)).toEqual(["0|0"]);
});
