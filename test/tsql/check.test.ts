import fc from "fast-check";
import { expect, test } from "vitest";
import { Checker } from "../../dist/tsql/check/check.js";
import { decodeScript } from "../../dist/tsql/decode.js";
import { EXPRESSIONS } from "./expressions.js";
import { pair } from "./support.js";

const check = (script: string) => new Checker().check(script);
const verdicts = (script: string) => check(script).map(({ line, verdict }) => `${line} ${verdict}`);

test("each statement gets a verdict, and the report goes on past a refusal", () => {
  const script = `CREATE MASTER KEY ENCRYPTION BY PASSWORD = 'x'
    ALTER DATABASE d SET ENABLE_BROKER WITH ROLLBACK IMMEDIATE
    CREATE QUEUE q ON [PRIMARY]
    IF EXISTS (SELECT * FROM OPENXML(1, '/a')) PRINT 1
    ELSE SELECT SOUNDEX('a')
    CREATE ASSEMBLY a FROM 'a.dll'
    DROP DATABASE d`;
  expect(verdicts(script)).toEqual([
    "1 skipped",
    "2 skipped",
    "3 supported",
    "4 unsupported",
    "4 supported",
    "5 unsupported",
    "6 unsupported",
    "7 skipped",
  ]);
});

test.each([
  ["CREATE ROUTE r WITH SERVICE_NAME = 's', ADDRESS = 'TCP://far:4022'", "skipped", "soda route add"],
  ["CREATE ENDPOINT e AS TCP (LISTENER_PORT = 4037) FOR SERVICE_BROKER", "skipped", "soda serve --port 4037"],
  ["CREATE CERTIFICATE c WITH SUBJECT = 's'", "skipped", "soda certificate"],
  ["SET ANSI_NULLS OFF", "unsupported", "default"],
  ["SELECT 1 WHERE 1 = $(Wanted)", "unsupported", "sqlcmd"],
  ["SELECT 1::text", "unsupported", "psql"],
  ["EXEC msdb.dbo.sp_purge_jobhistory", "unsupported", "PostgreSQL"],
  ["CREATE TABLE t (m nvarchar(99) DEFAULT ERROR_MESSAGE())", "unsupported", "INSERT"],
  ["DENY SELECT ON t TO u", "unsupported", "revoke"],
  ["EXEC ('DBCC CHECKDB')", "unsupported", "PostgreSQL"],
  ["DECLARE @x xml SELECT @x.query('for $a in /a return $a')", "unsupported", "XPath"],
  ["CREATE TRIGGER t ON a AFTER INSERT AS WAITFOR DELAY '00:01'", "unsupported", "activated procedure"],
  ["CREATE PROC p WITH EXECUTE AS 'clerk' AS PRINT 1", "unsupported", "activation"],
])("%s is %s, with what to do", (script, verdict, advice) => {
  expect(check(script).at(-1)).toMatchObject({ verdict, advice: expect.stringContaining(advice) });
});

test.each([
  ["parentheses", `SELECT ${"(".repeat(100_000)}1`],
  ["blocks", "BEGIN ".repeat(100_000)],
  ["operators", `SELECT 1${"+1".repeat(100_000)}`],
  ["columns", `SELECT 1${", 1".repeat(100_000)}`],
  ["joins", `SELECT 1 FROM a${", a".repeat(100_000)}`],
  ["functions that name an argument twice", `SELECT ${"NULLIF(".repeat(60)}1${", 2)".repeat(60)}`],
  [
    "tests that name an operand twice",
    `SELECT @v = ${"IIF(".repeat(60)}1${" BETWEEN 1 AND 2, 1, 2)".repeat(60)}`,
  ],
  [
    "CASEs that name an operand twice",
    `SELECT ${"CASE ".repeat(60)}1${" WHEN 1 THEN 1 WHEN 2 THEN 2 END".repeat(60)}`,
  ],
])("too many %s are refused", (_, script) => {
  expect(check(script)).toMatchObject([{ verdict: "unsupported", number: 191 }]);
});

test("every encoding and line end reads alike", () => {
  const text = "PRINT 'é €'\r\nGO\r\n";
  const wide = Buffer.from(`\ufeff${text}`, "utf16le");
  const files = [
    Buffer.from(text),
    Buffer.from(`\ufeff${text}`),
    wide,
    Buffer.from(wide).swap16(),
    Buffer.from(text.replace("€", "\x80"), "latin1"),
  ];
  expect(files.map(decodeScript)).toEqual(Array(5).fill(text));
  expect(check(text)).toEqual(check(text.replaceAll("\r", "")));
});

test("no mutation of a script crashes the parser or the translator", () => {
  const p = pair();
  const seeds = [
    `${p.create}${p.begin}${p.send("N'x'")} WAITFOR (RECEIVE TOP (1) @h = conversation_handle FROM q), TIMEOUT 5 END CONVERSATION @h`,
    "CREATE TABLE t (a int IDENTITY PRIMARY KEY, b varchar(5) DEFAULT 'x') UPDATE t SET b += 'y' OUTPUT deleted.* FROM t JOIN u ON t.a = u.a DELETE TOP (1) t",
    "CREATE TRIGGER g ON t AFTER UPDATE AS IF UPDATE(b) BEGIN TRY EXEC p 1, @x = 2 END TRY BEGIN CATCH THROW END CATCH",
    "DECLARE @t TABLE (a int) DECLARE @v int INSERT @t VALUES (1), (DEFAULT) SELECT @v += a FROM @t GROUP BY a ORDER BY 1 DECLARE c CURSOR FOR SELECT 1 UNION SELECT 2",
    "MERGE t USING u ON t.a = u.a WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT (a) VALUES (u.a); GRANT SEND ON SERVICE::s TO r",
    ...EXPRESSIONS.map(([expression]) => `SELECT ${expression}`),
  ].map((script) => script.match(/N?'[^']*'|[@\w]+|\n|\S/g) ?? []);
  const word = fc.oneof(
    fc.constantFrom(...new Set(seeds.flat()), "constructor", "__proto__", "/*", "\0"),
    fc.string({ unit: "binary", maxLength: 3 }),
  );
  const edit = fc.tuple(fc.nat(), fc.nat(2), fc.array(word, { maxLength: 2 }));
  const seed = fc.oneof(fc.constantFrom(...seeds.slice(0, 5)), fc.constantFrom(...seeds));
  const property = fc.property(seed, fc.array(edit, { minLength: 1, maxLength: 2 }), (tokens, edits) => {
    const script = edits
      .reduce((all, [at, drop, add]) => all.toSpliced(at % all.length, drop, ...add), [...tokens])
      .join(" ");
    for (const { line, what } of check(script)) expect(line > 0 && typeof what === "string").toBe(true);
  });
  fc.assert(property, { seed: 8, numRuns: Number(process.env.SODA_FUZZ_RUNS ?? 4_000) });
});
