import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { type Row, useKernel } from "./kernel.js";

const db = useKernel();

const page = readFileSync(new URL("../../docs/sql.md", import.meta.url), "utf8");

test("the example in docs/sql.md gives the result that it shows, and leaves no rows", async () => {
  const grown = await db.watchRows();
  const [, script = "", receipt] = /```sql\n([\s\S]*?)-- receipt: (.*)\n```/.exec(page) ?? [];
  let rows: Row[] = [];
  for (const statement of script.match(/(?:\$\$[\s\S]*?\$\$|[^;])+(?=;)/g) ?? [])
    rows = await db.rows(statement);
  expect(rows.map((row) => row.receipt)).toEqual([receipt]);
  expect(await grown()).toEqual({});
});

test("each function in docs/sql.md exists, with the parameters that it lists", async () => {
  const signatures = [...page.matchAll(/^\| `(\w+)\((.*?)\)`/gm)];
  expect(signatures.length).toBeGreaterThan(30);
  for (const [, name, list = ""] of signatures) {
    const overloads = await db.column(
      "select coalesce(array_to_string(proargnames[:pronargs], ' '), '') || ' ' from pg_proc where pronamespace = 'soda'::regnamespace and proname = $1",
      name,
    );
    const listed = list.split(", ").flatMap((parameter) => /^\w+/.exec(parameter) ?? []);
    expect(overloads, name).toContainEqual(expect.stringMatching(`^${listed.join(" ")} `));
  }
});

test("each view in docs/sql.md has the columns that it lists", async () => {
  const views = [...page.matchAll(/^\| `(\w+)` \|.*\| (`.*`) \|$/gm)];
  expect(views.length).toBeGreaterThan(15);
  for (const [, name, list = ""] of views) {
    const columns = await db.column(
      "select attname from pg_attribute where attrelid = $1::regclass",
      `soda.${name}`,
    );
    expect(columns, name).toEqual(expect.arrayContaining(list.replaceAll("`", "").split(", ")));
  }
});
