import { describe, expect, test } from "vitest";
import { useLab } from "../support/lab.js";
import { EXPRESSIONS } from "./expressions.js";
import { openScript } from "./support.js";

const lab = useLab();
const open = () => openScript(lab.admin);

test("expressions mean what they do in T-SQL", async () => {
  const { attempt } = await open();
  for (const [expression, expected] of EXPRESSIONS) {
    const { rows, errors } = await attempt(`SELECT ${expression}`);
    const outcome = typeof expected === "number" ? errors[0]?.number : (errors[0]?.message ?? rows[0]);
    expect.soft(outcome, expression).toBe(expected);
  }
});

test("a condition decided in the process agrees with PostgreSQL", async () => {
  const { run } = await open();
  const values = ["'a'", "'A '", "' a'", "''", "N'é'", "N'É'", "NULL"];
  const cases = values.flatMap((a) =>
    values.map(
      (b) => `SELECT @a = ${a}, @b = ${b}
    IF NOT (@a = @b) OR @a <> @b SET @quick = 1 ELSE SET @quick = 0
    SELECT @quick - IIF(NOT (@a = @b) OR @a <> @b, 1, 0)`,
    ),
  );
  const differences = await run(`DECLARE @a nvarchar(9), @b nvarchar(9), @quick int ${cases.join("\n")}`);
  expect(differences).toEqual(Array(49).fill("0"));
});

describe("variables and control", () => {
  test("SELECT keeps a variable when there is no row, and assigns row by row", async () => {
    const { run } = await open();
    const rows = await run(`
      DECLARE @kept int = 5, @cleared int = 5, @list varchar(20), @short varchar(2) = 'abc', @a int, @b int
      SELECT @kept = 1 WHERE 1 = 0
      SET @cleared = (SELECT 1 WHERE 1 = 0)
      SELECT @list = COALESCE(@list + ',', '') + v FROM (VALUES ('b'), ('A'), ('c')) t (v) ORDER BY v
      SELECT @a = @@ROWCOUNT, @b = @a + 1
      SELECT @kept, @cleared, @list, @short, @a, @b`);
    expect(rows).toEqual(["5|NULL|A,b,c|ab|3|4"]);
  });

  test("loops, labels and GO with a count", async () => {
    const { attempt } = await open();
    const { messages } = await attempt(`
      DECLARE @i int = 0
      WHILE 1 = 1 BEGIN
        SET @i += 1
        IF @i % 2 = 0 CONTINUE ELSE IF @i > 3 BREAK
        PRINT @i
      END
      again: SET @i -= 1
      IF @i > 2 GOTO again
      PRINT @i
      GO
      PRINT 'twice' /* GO /* nested */
      GO */
      GO 2`);
    expect(messages).toEqual(["1", "3", "2", "twice", "twice"]);
  });

  test("a table variable outlives a rollback, and keeps its constraints", async () => {
    const { attempt } = await open();
    const { rows, numbers } = await attempt(`
      DECLARE @t TABLE (id int IDENTITY(10, 5), name varchar(3) PRIMARY KEY, n int DEFAULT 7)
      BEGIN TRAN INSERT @t (name) VALUES ('a'), ('b'), ('c') ROLLBACK
      INSERT @t (name) VALUES ('A')
      INSERT @t (name) VALUES ('long')
      UPDATE @t SET n += id WHERE name = 'B'
      DELETE t FROM @t t WHERE t.id = 20
      SELECT * FROM @t`);
    expect(numbers).toEqual([2627, 2628]);
    expect(rows).toEqual(["10|a|7", "15|b|22"]);
  });

  test("so does one in compiled code", async () => {
    const { attempt } = await open();
    const { rows, numbers } = await attempt(`
      CREATE FUNCTION dbo.Listed(@extra varchar(3)) RETURNS varchar(50) AS BEGIN
        DECLARE @t TABLE (id int IDENTITY(10, 5), name varchar(3) PRIMARY KEY, hot bit DEFAULT 1)
        DECLARE @all varchar(50) = ''
        INSERT @t (name) VALUES ('a'), ('b'), (@extra)
        DELETE @t WHERE name = 'A'
        UPDATE @t SET hot = NULL WHERE id = 20
        SELECT @all += CONCAT(id, name, hot, ' ') FROM @t ORDER BY id
        RETURN @all
      END
      GO
      SELECT dbo.Listed('c') SELECT dbo.Listed('B') SELECT dbo.Listed(NULL)`);
    expect([rows, numbers]).toEqual([["15b1 20c "], [2627, 515]]);
  });

  test("cursors", async () => {
    const { run } = await open();
    const rows = await run(`
      DECLARE @v varchar(5), @all varchar(20) = ''
      DECLARE c CURSOR LOCAL SCROLL FOR SELECT v FROM (VALUES (1), (2), (3)) t (v) ORDER BY v DESC
      OPEN c FETCH c INTO @v
      WHILE @@FETCH_STATUS = 0 BEGIN SET @all += @v FETCH NEXT FROM c INTO @v END
      FETCH ABSOLUTE -2 FROM c INTO @v CLOSE c DEALLOCATE c
      SELECT @all, @v`);
    expect(rows).toEqual(["321|2"]);
  });

  test("a cursor reads variables at DECLARE and tables at each OPEN, compiled or not", async () => {
    const { run, attempt } = await open();
    const body = `
      DECLARE @t TABLE (n int) DECLARE @v int, @least int = 2, @all varchar(20) = ''
      IF @up = 1 DECLARE c CURSOR LOCAL FOR SELECT n FROM @t WHERE n >= @least ORDER BY n
      ELSE DECLARE c CURSOR LOCAL FOR SELECT n FROM @t WHERE n >= @least ORDER BY n DESC
      SET @least = 0
      INSERT @t VALUES (1), (2), (3)
      OPEN c FETCH c INTO @v SET @all = CONCAT(@all, @v) CLOSE c
      DELETE @t WHERE n = @v
      OPEN c FETCH c INTO @v SET @all = CONCAT(@all, @v) CLOSE c DEALLOCATE c`;
    const create = `CREATE FUNCTION dbo.Walked(@up bit) RETURNS varchar(20) AS BEGIN ${body} RETURN @all END\nGO\n`;
    expect(
      await run(`${create} DECLARE @up bit = 1 ${body} SELECT @all, dbo.Walked(1), dbo.Walked(0)`),
    ).toEqual(["23|23|32"]);
    expect((await attempt(create)).errors).toMatchObject([
      { number: 2714, message: "There is already an object named 'walked' in the database." },
    ]);
  });

  test("a compiled FETCH goes by the columns of the declaration in force", async () => {
    const { run, attempt } = await open();
    await run(`
      CREATE FUNCTION dbo.Fetched(@n int) RETURNS varchar(9) AS BEGIN
        DECLARE @v varchar(9)
        IF @n = 1 DECLARE c CURSOR LOCAL FOR SELECT CAST(1 AS bit)
        ELSE IF @n = 2 DECLARE c CURSOR LOCAL FOR SELECT 1, 2
        ELSE DECLARE c CURSOR LOCAL FOR SELECT 'x'
        OPEN c FETCH c INTO @v DEALLOCATE c RETURN @v
      END`);
    const fetched = await attempt("SELECT dbo.Fetched(1), dbo.Fetched(3) SELECT dbo.Fetched(2)");
    expect(fetched).toMatchObject({ rows: ["1|x"], numbers: [16924] });
  });

  test("a trigger's CATCH may close a cursor that its TRY opened", async () => {
    const { attempt } = await open();
    const { numbers } = await attempt(`
      CREATE TABLE Walks (n int)\nGO
      CREATE TRIGGER Walk ON Walks AFTER INSERT AS
        DECLARE @n int DECLARE c CURSOR LOCAL FOR SELECT n FROM inserted
        BEGIN TRY OPEN c FETCH c INTO @n SET @n = 1 / @n END TRY
        BEGIN CATCH CLOSE c DEALLOCATE c; THROW 50001, 'Not zero.', 1 END CATCH\nGO
      INSERT Walks VALUES (0)`);
    expect(numbers).toEqual([50001]);
  });

  test("EXCEPT and INTERSECT match NULLs and ignore case, with no pairwise comparison", async () => {
    const { run } = await open();
    const sides = (operator: string) => `
      SELECT * FROM (VALUES ('a', 1), ('A', 1), ('b', NULL), ('c', NULL), ('c', NULL)) l (s, n)
      ${operator} SELECT * FROM (VALUES ('A ', 1), ('B', NULL), ('c', 3)) r (s, n)`;
    const rows = await run(`${sides("EXCEPT")}
      SELECT LOWER(s), n FROM (${sides("INTERSECT")}) t ORDER BY 1
      DECLARE @list varchar(max) = REPLICATE(CAST(',' AS varchar(max)), 29999)
      SELECT ROW_NUMBER() OVER (ORDER BY value) AS n INTO #many FROM STRING_SPLIT(@list, ',')
      SELECT n FROM #many EXCEPT SELECT n + 1 FROM #many`);
    expect(rows).toEqual(["c|NULL", "a|1", "b|NULL", "1"]);
  });

  test("procedures, functions, dynamic SQL and #tables", async () => {
    const { attempt } = await open();
    const { rows, numbers } = await attempt(`
      CREATE FUNCTION dbo.Twice(@n int) RETURNS int AS BEGIN IF @n > 9 RETURN -1 RETURN @n * 2 END
      GO
      CREATE PROC Work @n int, @m int = 3, @sum int OUTPUT AS
        CREATE TABLE #mine (n int) INSERT #mine VALUES (@n), (@m)
        SELECT @sum = dbo.Twice(SUM(n)) FROM #mine
        RETURN 9
      GO
      DECLARE @sum varchar(9), @status int, @out int
      EXEC @status = WORK 1, @sum = @sum OUTPUT
      EXEC sp_executesql N'SET @o = @i + 1', N'@i int, @o int OUTPUT', 4, @out OUT
      SELECT @sum, @status, @out, OBJECT_ID('tempdb..#mine'), IIF(OBJECT_ID('[dbo].[work]', 'P') > 0, 1, 0)
      EXEC Work  EXEC Missing  EXEC ('SELECT FROM')  EXEC ('SELECT ' + '''went on''')`);
    expect(rows).toEqual(["8|9|5|NULL|1", "went on"]);
    expect(numbers).toEqual([201, 2812, 102]);
    await expect(lab.rows("call work()")).rejects.toMatchObject({ code: "tsql_procedure" });
  });

  test("a batch that cannot be compiled runs not at all", async () => {
    const { attempt } = await open();
    const script =
      "SELECT 1 PRINT @typo\nGO\nSELECT 2 SELECT SOUNDEX('a')\nGO\nCREATE PROC Bad AS PRINT @typo\nGO\nSELECT OBJECT_ID('Bad')";
    expect(await attempt(script)).toMatchObject({ rows: ["NULL"], numbers: [137, 40517, 137] });
  });

  test("a script for two databases may define a contract in each", async () => {
    const { attempt } = await open();
    const define = "CREATE MESSAGE TYPE Both CREATE CONTRACT Both (Both SENT BY ANY)\nGO\n";
    const { numbers } = await attempt(
      `USE a ${define} USE b ${define} CREATE MESSAGE TYPE Both VALIDATION = EMPTY`,
    );
    expect(numbers).toEqual([2714]);
  });

  test("TRY cannot swallow a refusal", async () => {
    const { attempt } = await open();
    const { rows, numbers } = await attempt(
      "BEGIN TRY EXEC ('DBCC CHECKDB') END TRY BEGIN CATCH SELECT 1 END CATCH SELECT 2",
    );
    expect([rows, numbers]).toEqual([[], [40517]]);
  });
});

describe("errors and transactions", () => {
  const table = "DROP TABLE IF EXISTS Ledger CREATE TABLE Ledger (id int PRIMARY KEY)\nGO\n";
  const after = "\nGO\nSELECT @@TRANCOUNT, COUNT(*) FROM Ledger";
  test.each([
    [
      "a failed statement leaves the transaction open",
      "BEGIN TRAN INSERT Ledger VALUES (1) INSERT Ledger VALUES (2), (1) SELECT @@ERROR COMMIT",
      ["2627", "0|1"],
      [2627],
    ],
    [
      "XACT_ABORT rolls back and ends the batch",
      "SET XACT_ABORT ON BEGIN TRAN INSERT Ledger VALUES (1) SELECT 1 / 0 SELECT 5",
      ["0|0"],
      [8134],
    ],
    [
      "so does a failed conversion",
      "BEGIN TRAN INSERT Ledger VALUES (1) SELECT CAST('x' AS int) SELECT 5",
      ["0|0"],
      [245],
    ],
    [
      "THROW ends only the batch",
      "BEGIN TRAN INSERT Ledger VALUES (1); THROW 50001, 'no', 1; SELECT 5",
      ["1|1"],
      [50001],
    ],
    [
      "RAISERROR ends nothing",
      "SET XACT_ABORT ON BEGIN TRAN RAISERROR('no', 16, 1) INSERT Ledger VALUES (1) COMMIT",
      ["0|1"],
      [50000],
    ],
    [
      "only the outer COMMIT commits",
      "BEGIN TRAN BEGIN TRAN INSERT Ledger VALUES (1) COMMIT SELECT @@TRANCOUNT ROLLBACK COMMIT",
      ["1", "0|0"],
      [3902],
    ],
    [
      "savepoints",
      "BEGIN TRAN INSERT Ledger VALUES (1) SAVE TRAN s INSERT Ledger VALUES (2) ROLLBACK TRAN s ROLLBACK TRAN x COMMIT",
      ["0|1"],
      [6401],
    ],
    [
      "a caught error can commit",
      "BEGIN TRY BEGIN TRAN INSERT Ledger VALUES (1) INSERT Ledger VALUES (1) END TRY BEGIN CATCH SELECT XACT_STATE() COMMIT END CATCH",
      ["1", "0|1"],
      [],
    ],
    [
      "a doomed one cannot",
      "SET XACT_ABORT ON BEGIN TRY BEGIN TRAN INSERT Ledger VALUES (1) SELECT 1 / 0 END TRY BEGIN CATCH SELECT XACT_STATE() COMMIT END CATCH",
      ["-1", "0|0"],
      [3930],
    ],
    [
      "TRY does not catch its own missing table",
      "BEGIN TRY SELECT * FROM Nowhere END TRY BEGIN CATCH SELECT 5 END CATCH",
      ["0|0"],
      [208],
    ],
  ])("%s", async (_, script, rows, numbers) => {
    const { attempt } = await open();
    expect(await attempt(table + script + after)).toMatchObject({ rows, numbers });
  });

  test("CATCH sees where an error came from, and can throw it on", async () => {
    const { attempt } = await open();
    const { rows, numbers } = await attempt(`CREATE PROC Failing AS
      RAISERROR('%s is %d', 14, 3, 'n', 5)
      GO
      BEGIN TRY EXEC Failing END TRY
      BEGIN CATCH SELECT ERROR_NUMBER(), ERROR_SEVERITY(), ERROR_STATE(), ERROR_PROCEDURE(), ERROR_LINE(), ERROR_MESSAGE(); THROW END CATCH
      GO
      SELECT ERROR_NUMBER()`);
    expect([rows, numbers]).toEqual([["50000|14|3|Failing|2|n is 5", "NULL"], [50000]]);
  });
});

describe("tables", () => {
  test("keys, groups and order are case-blind, and NULL sorts first", async () => {
    const { attempt } = await open();
    const { rows, numbers, results } = await attempt(`
      CREATE TABLE dbo.Tag (Id int IDENTITY PRIMARY KEY CLUSTERED, Name nvarchar(9) UNIQUE, Kind varchar(9), Hot bit NOT NULL DEFAULT 0) ON [PRIMARY]
      INSERT Tag (Name, Kind) VALUES ('b', 'x'), ('A', 'X'), (NULL, 'y')
      SELECT SCOPE_IDENTITY()
      INSERT Tag (Name) VALUES ('B ')
      SELECT * FROM Tag WHERE Hot = 0 ORDER BY Name
      SELECT LOWER(Kind), COUNT(*), AVG(Id), MAX(Name) FROM Tag GROUP BY Kind ORDER BY 2 DESC
      SELECT COUNT(*) FROM (SELECT Kind FROM Tag UNION SELECT 'Y' EXCEPT SELECT 'x') u
      SELECT DISTINCT TOP 1 UPPER(Kind) k FROM Tag ORDER BY k DESC;
      WITH n AS (SELECT Name, ROW_NUMBER() OVER (ORDER BY Name DESC) AS r FROM Tag) SELECT STRING_AGG(Name, '') WITHIN GROUP (ORDER BY r) FROM n`);
    expect(numbers).toEqual([2627]);
    expect(rows).toEqual(["3", "3|NULL|y|0", "2|A|X|0", "1|b|x|0", "x|2|1|b", "y|1|3|NULL", "1", "Y", "bA"]);
    expect(results[1]?.columns[1]).toEqual({ name: "Name", type: "nvarchar(9)" });
  });

  test("UPDATE and DELETE with joins, TOP and OUTPUT", async () => {
    const { run } = await open();
    const rows = await run(`
      CREATE TABLE Stock (id int PRIMARY KEY, n int, v rowversion)  CREATE TABLE Moves (id int, n int)
      INSERT Stock (id, n) VALUES (1, 10), (2, 20)  INSERT Moves VALUES (1, 5), (1, 5)
      DECLARE @log TABLE (was int, now int)  DECLARE @n int
      UPDATE s SET n = s.n + ISNULL(m.n, 1) OUTPUT deleted.n, inserted.n INTO @log FROM Stock s LEFT JOIN Moves m ON m.id = s.id
      DELETE TOP (1) FROM Moves OUTPUT deleted.*
      UPDATE Stock SET @n = n = n * 2 WHERE id = 2
      INSERT Stock (id, n) OUTPUT inserted.id, inserted.n INTO Moves VALUES (3, DEFAULT)
      SELECT * INTO #copy FROM @log
      SELECT * FROM #copy ORDER BY was
      SELECT @n, COUNT(*) FROM Moves`);
    expect(rows).toEqual(["1|5", "10|15", "20|21", "42|2"]);
  });

  test("MERGE, views and changes to a table", async () => {
    const { run } = await open();
    const rows = await run(`
      CREATE SCHEMA Shop CREATE TABLE Shop.Item (code varchar(5) CONSTRAINT PK_Item PRIMARY KEY, n int)
      INSERT Shop.Item VALUES ('a', 1), ('b', 1);
      MERGE Shop.Item WITH (HOLDLOCK) AS t USING (VALUES ('A', 2), ('b', 0), ('c', 4)) s (code, n) ON t.code = s.code
      WHEN MATCHED AND s.n = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET n += s.n
      WHEN NOT MATCHED THEN INSERT VALUES (code, n);
      SELECT @@ROWCOUNT
      ALTER TABLE Shop.Item ADD note nvarchar(5) DEFAULT 'new'  ALTER TABLE Shop.Item DROP CONSTRAINT PK_Item
      CREATE INDEX ByNote ON Shop.Item (note) WHERE n > 0
      GO
      CREATE VIEW Shop.Items AS SELECT code + ISNULL(note, '-') AS Label, n FROM Shop.Item
      GO
      INSERT Shop.Item (code, n) SELECT value, 9 FROM STRING_SPLIT('C', ',')
      SELECT * FROM other.shop.items ORDER BY n`);
    expect(rows).toEqual(["3", "a-|3", "c-|4", "Cnew|9"]);
  });

  test("IDENTITY_INSERT is needed to give an identity, and later ones go on from it", async () => {
    const { attempt } = await open();
    const { rows, numbers } = await attempt(`CREATE TABLE Seeded (Id int IDENTITY, v varchar(3))
      INSERT Seeded (Id) VALUES (5) SELECT COUNT(*) FROM sys.messages WHERE message_id = 544
      SET IDENTITY_INSERT dbo.Seeded ON INSERT Seeded (Id, v) VALUES (7, 'ab') SET IDENTITY_INSERT Seeded OFF
      INSERT Seeded VALUES ('AB')
      SELECT UPPER(LEFT(v, 1)), MAX(Id) FROM Seeded GROUP BY LEFT(v, 1), v
      SELECT name FROM sys.columns WHERE object_id = OBJECT_ID('Seeded') AND is_identity = 1`);
    expect([rows, numbers]).toEqual([["1", "A|8", "Id"], [544]]);
  });

  test("a variable in a path is only ever a value", async () => {
    const { run } = await open();
    const rows = await run(`DECLARE @x xml = '<a><b k="x">1</b><b k="&quot;] | //b[&quot;''">2</b></a>'
      DECLARE @k varchar(20) = '"] | //b["''', @n int = 1, @none int
      SELECT @x.value('(/a/b[@k = sql:variable("@k")])[1]', 'int'), @x.exist('/a/b[. = sql:variable("@none")]'), b.value('.', 'int')
      FROM @x.nodes('/a/b[sql:variable("@n")]') t (b)`);
    expect(rows).toEqual(["2|0|1"]);
  });

  test("concurrent joined updates lose nothing", async () => {
    const scripts = await Promise.all([open(), open(), open()]);
    await scripts[0].run(
      "CREATE TABLE Keyed (id int PRIMARY KEY, n int) CREATE TABLE Heap (n int) INSERT Keyed VALUES (1, 0) INSERT Heap VALUES (0)",
    );
    const bump = (table: string) => `UPDATE t SET n = n + one FROM ${table} t CROSS JOIN (SELECT 1 AS one) o`;
    await Promise.all(scripts.map(({ run }) => run(`${bump("Keyed")} ${bump("Heap")}\nGO 20`)));
    expect(await scripts[0].run("SELECT k.n, h.n FROM Keyed k, Heap h")).toEqual(["60|60"]);
  });

  test("a table made in PostgreSQL keeps its names and types", async () => {
    await lab.admin.query(
      `create table "Native" (id serial primary key, "camelCase" text, doc jsonb, at timestamptz)`,
    );
    const { run } = await open();
    const rows = await run(`INSERT Native VALUES ('X', '{"a":1}', '2020-01-01 02:00 +02:00')
      SELECT id, JSON_VALUE(doc, '$.a'), DATEPART(hour, at) FROM Native WHERE camelcase = 'x'`);
    expect(rows).toEqual(["1|1|0"]);
  });

  test(".nodes() and namespaces", async () => {
    const { run } = await open();
    const rows = await run(`
      DECLARE @x xml = '<o xmlns="urn:o" id="7"><l n="1"><p>a</p><p>b</p></l><l n="2"/></o>';
      WITH XMLNAMESPACES (DEFAULT 'urn:o')
      SELECT l.value('../@id', 'int'), t.l.value('@n', 'int'), p.value('.', 'char(1)')
      FROM @x.nodes('/o/l') t (l) OUTER APPLY l.nodes('p') u (p);
      WITH XMLNAMESPACES ('urn:n' AS n) SELECT 1 AS [n:a] FOR XML PATH('r')`);
    expect(rows).toEqual(["7|1|a", "7|1|b", "7|2|NULL", '<r xmlns:n="urn:n"><n:a>1</n:a></r>']);
  });

  test("application locks exclude other sessions until the transaction ends", async () => {
    const [first, second] = [await open(), await open()];
    const take =
      "BEGIN TRAN DECLARE @s int EXEC @s = sp_getapplock 'books', 'Exclusive', @LockTimeout = 0 SELECT @s";
    expect([await first.run(take), await second.run(take)]).toEqual([["0"], ["-1"]]);
    await first.run("COMMIT");
    expect(await second.run(take)).toEqual(["0"]);
  });
});

describe("queries", () => {
  test("a table with no ORDER BY is read in its key's order", async () => {
    const { run } = await open();
    const rows = await run(`
      CREATE TABLE #work (id int PRIMARY KEY, v char(1))
      INSERT #work VALUES (3, 'c'), (1, 'a'), (2, 'b')
      DECLARE @all varchar(9) = '' DECLARE @t TABLE (name char(1) PRIMARY KEY)
      SELECT @all += v FROM #work
      INSERT @t VALUES ('B'), ('a')
      SELECT @all, (SELECT TOP 1 name FROM @t), (SELECT v + '' FROM #work FOR XML PATH(''))
      DELETE TOP (1) #work OUTPUT deleted.v`);
    expect(rows).toEqual(["abc|a|abc", "a"]);
  });

  test("TOP WITH TIES, and FOR XML AUTO's name for a table", async () => {
    const { run } = await open();
    const rows = await run(`
      CREATE TABLE [Tied Up] (v char(1)) INSERT [Tied Up] VALUES ('a'), ('b'), ('A')
      SELECT TOP (1) WITH TIES LOWER(v) FROM [Tied Up] ORDER BY v
      ;WITH [Tied Up] AS (SELECT 'x' AS v) SELECT v FROM dbo.[Tied Up] WHERE v = 'b' FOR XML AUTO`);
    expect(rows).toEqual(["a", "a", '<dbo.Tied_x0020_Up v="b"/>']);
  });

  test("a group's string may be qualified differently, or come from a star", async () => {
    const { run } = await open();
    const from = "FROM (VALUES ('ab'), ('ab')) t (v)";
    const rows = await run(
      `SELECT LEFT(t.v, 1), COUNT(*) ${from} GROUP BY LEFT(v, 1) SELECT * ${from} GROUP BY v`,
    );
    expect(rows).toEqual(["a|2", "ab"]);
  });

  test("a change may be to the optional side of a join, and OUTPUT reads the other tables", async () => {
    const { run } = await open();
    const rows = await run(`
      CREATE TABLE #due (id int PRIMARY KEY, n int) INSERT #due VALUES (1, 0), (3, 0)
      DECLARE @t TABLE (id int, n int) INSERT @t VALUES (1, 5), (2, 6)
      UPDATE d SET n = t.n OUTPUT t.id, deleted.n, inserted.n FROM @t t LEFT JOIN #due d ON d.id = t.id
      UPDATE t SET n = 9 FROM #due d LEFT JOIN @t t ON d.id = t.id
      SELECT @@ROWCOUNT, SUM(n) FROM @t`);
    expect(rows).toEqual(["1|0|5", "1|15"]);
  });

  test("DISTINCT is ordered by the column that ORDER BY means", async () => {
    const { run } = await open();
    const from = "FROM (VALUES (1, 'a'), (2, 'b')) t (n, v)";
    expect(await run(`SELECT DISTINCT t.*, -n ${from} ORDER BY -n`)).toEqual(["2|b|-2", "1|a|-1"]);
    expect(await run(`SELECT DISTINCT -n AS n, n AS m ${from} ORDER BY t.n`)).toEqual(["-1|1", "-2|2"]);
  });

  test("a table is used as a queue through a query with TOP", async () => {
    const { attempt, run } = await open();
    const rows = await run(`
      CREATE TABLE #jobs (id int PRIMARY KEY, rank int, due datetime, owner uniqueidentifier)
      CREATE INDEX late ON #jobs (id) WHERE due < '20200101' AND owner <> '00000000-0000-0000-0000-000000000000'
      INSERT #jobs (id, rank) VALUES (1, 5), (2, 9), (3, 7);
      WITH head AS (SELECT TOP (1) id, rank FROM #jobs WITH (READPAST) WHERE id > 1 ORDER BY rank)
      DELETE FROM head OUTPUT deleted.*
      UPDATE q SET rank += q.id FROM (SELECT TOP (1) * FROM #jobs j ORDER BY j.rank DESC) q
      SELECT id, rank FROM #jobs`);
    expect(rows).toEqual(["3|7", "1|5", "2|11"]);
    const filtered = "WITH head AS (SELECT TOP (1) * FROM #jobs) DELETE head WHERE id = 2";
    expect((await attempt(filtered)).numbers).toEqual([40517]);
    const correlated =
      "WITH q AS (SELECT * FROM #jobs) UPDATE q SET rank = (SELECT COUNT(*) FROM #jobs WHERE id > q.id)";
    expect((await attempt(correlated)).numbers).toEqual([40517]);
  });

  test("a recursive WITH stops at MAXRECURSION", async () => {
    const { attempt, run } = await open();
    const count = (to: number, option = "") =>
      `WITH n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < ${to}) SELECT MAX(i) FROM n ${option}`;
    const filled = "WITH n (i, was) AS (SELECT 1, NULL UNION ALL SELECT 2, i FROM n WHERE i = 1)";
    expect(await run(`${filled} SELECT was + 0 FROM n ORDER BY i`)).toEqual(["NULL", "1"]);
    expect(await run(count(100))).toEqual(["100"]);
    expect((await attempt(count(101))).numbers).toEqual([530]);
    expect(await run(count(500, "OPTION (MAXRECURSION 0)"))).toEqual(["500"]);
    const rows = await run(`
      CREATE TABLE #parts (name varchar(5), parent varchar(5), cost decimal(5,2))
      INSERT #parts VALUES ('a', NULL, 1), ('b', 'A', 2), ('c', 'b', 3);
      WITH tree AS (
        SELECT name, CAST(name AS varchar(50)) AS path, cost FROM #parts WHERE parent IS NULL
        UNION ALL
        SELECT p.name, CAST(path + '/' + p.name AS varchar(50)), CAST(t.cost + p.cost AS decimal(5,2))
        FROM #parts p JOIN tree t ON p.parent = t.name)
      SELECT path, cost FROM tree ORDER BY path`);
    expect(rows).toEqual(["a|1.00", "a/b|3.00", "a/b/c|6.00"]);
  });

  test("an UPDATE's variable gets what the column holds, and an unclear UPDATE is refused", async () => {
    const { attempt, run } = await open();
    const rows = await run(`
      CREATE TABLE #sums (id int PRIMARY KEY, total decimal(5,2)) INSERT #sums VALUES (1, 1)
      DECLARE @v decimal(9,4)
      UPDATE #sums SET @v = total = total / 3
      SELECT @v`);
    expect(rows).toEqual(["0.3300"]);
    expect((await attempt("DECLARE @v int UPDATE #sums SET @v = 5, total = @v")).numbers).toEqual([40517]);
    expect((await attempt("UPDATE #sums SET total = 0 FROM #sums a, #sums b")).numbers).toEqual([8154]);
  });
});

test("a row that needs the identity which SELECT INTO did not copy is refused", async () => {
  const { attempt } = await openScript(lab.admin);
  const { numbers, rows } = await attempt(`
    CREATE TABLE #source (id int IDENTITY, n int)  INSERT #source (n) VALUES (5)
    SELECT * INTO #whole FROM #source  INSERT #whole (n) VALUES (6)
    SELECT id, n FROM #whole`);
  expect([numbers, rows]).toEqual([[515], ["1|5"]]);
});

test("a key counts no trailing zeros, and NEWSEQUENTIALID() ascends", async () => {
  const { attempt } = await openScript(lab.admin);
  const { numbers, rows } = await attempt(`
    CREATE TABLE #bytes (b varbinary(4) PRIMARY KEY, id uniqueidentifier DEFAULT NEWSEQUENTIALID())
    INSERT #bytes (b) VALUES (0x01), (0x02), (0x03), (0x04), (0x05)  INSERT #bytes (b) VALUES (0x0100)
    DECLARE @bytes TABLE (b varbinary(4) UNIQUE)  INSERT @bytes VALUES (0x10), (0x1000)
    SELECT CAST(b AS int) FROM #bytes ORDER BY id`);
  expect([numbers, rows.join("")]).toEqual([[2627, 2627], "12345"]);
});

test("an offset or an identity that would be lost is refused, and no CATCH hides that", async () => {
  const { attempt, run } = await openScript(lab.admin);
  await run("CREATE TABLE #seen (id int IDENTITY, at datetimeoffset)  INSERT #seen VALUES ('2020-01-01')");
  for (const script of [
    "INSERT #seen VALUES ('2020-01-01 00:30 +02:00')",
    "MERGE #seen s USING (SELECT 0 AS id) n ON s.id = n.id WHEN NOT MATCHED THEN INSERT (at) VALUES (NULL); SELECT SCOPE_IDENTITY()",
  ])
    expect((await attempt(`BEGIN TRY ${script} END TRY BEGIN CATCH END CATCH`)).numbers).toEqual([40517]);
  expect(await run("INSERT #seen VALUES (NULL)  SELECT MAX(id) - SCOPE_IDENTITY() FROM #seen")).toEqual([
    "0",
  ]);
});
