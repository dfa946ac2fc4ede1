import { expect, test } from "vitest";
import { contract, rowChange, service } from "../../dist/index.js";
import { eventually, unique, useLab } from "../support/lab.js";
import { outdateKernel, products, triggersOn } from "./support.js";

const lab = useLab();

async function sink() {
  const name = unique("sink");
  await lab.admin.deploy([service(name)]);
  const sent = async () =>
    (await lab.admin.peek(name, { limit: 100 })).map(({ key, body }) => [
      key,
      body.operation,
      body.old,
      body.new,
    ]);
  return { name, sent };
}

test("a table's changes reach a service in order for each row, and only if they commit", async () => {
  const [broker, table] = [await lab.connect(), await products(lab)];
  const Changed = rowChange()("Changed");
  const seen: unknown[] = [];
  const mirror = service("mirror", {
    contracts: [contract("Changes", { initiator: [Changed] })],
    on: { Changed: ({ key, body }) => seen.push([key, body]) },
  });
  await broker.start([mirror]);
  await broker.createAsyncTrigger(mirror, Changed, { table });
  await lab.rows(`begin; delete from ${table}; rollback`);
  await lab.rows(
    `insert into ${table} values (4, 'c'); update ${table} set stock = 1 where id = 4; update ${table} set stock = stock; delete from ${table} where id = 4`,
  );
  const row = (stock: number) => ({ id: 4, category: "c", stock, note: null });
  const change = (operation: string, old, next) => [
    "4",
    { operation, table: `public.${table}`, old, new: next },
  ];
  await eventually(() => seen).toEqual([
    change("insert", null, row(0)),
    change("update", row(0), row(1)),
    change("delete", row(1), null),
  ]);

  const version = () => lab.value("select oid from pg_trigger where tgrelid = $1::regclass", table);
  const before = await version();
  await broker.createAsyncTrigger(mirror, Changed, { table });
  await outdateKernel(lab);
  await lab.connect();
  expect(await version()).toBe(before);
  await lab.rows(`insert into ${table} values (4, 'c')`);
  await eventually(() => seen.slice(3)).toEqual([change("insert", null, row(0))]);
  await broker.dropAsyncTrigger("Changed");
  expect(await triggersOn(lab, table)).toBe(0);
});

test("one call in SQL sets it all up, with filters on columns, rows and events", async () => {
  const [{ name, sent }, table] = [await sink(), await products(lab)];
  const create = (more: string) =>
    lab.rows(`select soda.create_async_trigger('StockChanged', $1, $2, ${more})`, table, name);
  await create("columns => '{stock}', condition => 'category = ''a'' -- only these'");
  await lab.rows(`
    update ${table} set note = 'x';
    update ${table} set stock = 1 where id in (1, 3);
    update ${table} set category = case id when 2 then 'b' else 'a' end where id = 2;
    update ${table} set category = 'a' where id = 3;
    update ${table} set id = 9 where id = 1`);
  await create("events => '{DELETE}', columns => '{}'");
  await lab.rows(`insert into ${table} values (5, 'z'); delete from ${table} where id = 5`);
  expect(await sent()).toEqual([
    ["1", "update", { id: 1, stock: 0 }, { id: 1, stock: 1 }],
    ["2", "delete", { id: 2, stock: 0 }, null],
    ["3", "insert", null, { id: 3, stock: 1 }],
    ["1", "delete", { id: 1, stock: 1 }, null],
    ["9", "insert", null, { id: 9, stock: 1 }],
    ["5", "delete", { id: 5 }, null],
  ]);
  expect(
    await lab.rows("select table_name, events from soda.async_triggers where name = 'StockChanged'"),
  ).toEqual([{ table_name: table, events: ["delete"] }]);
});

test("odd names, composite keys, partitions and large numbers come through unchanged", async () => {
  const { name, sent } = await sink();
  await lab.rows(`
    create table "Odd 'table" ("a ""b" text, "new" bigint, "old" numeric, at timestamptz, primary key ("a ""b", "new")) partition by list ("a ""b");
    create table odd_part partition of "Odd 'table" default`);
  await lab.rows("select soda.create_async_trigger('it''s $$ odd', $1, $2)", `"Odd 'table"`, name);
  await lab.rows(
    `set timezone = 'Asia/Tokyo'; insert into odd_part values ('x', 9007199254740993, 0.10000000000000000001, 'epoch'); reset timezone`,
  );
  const row = {
    'a "b': "x",
    new: "9007199254740993",
    old: "0.10000000000000000001",
    at: "1970-01-01T00:00:00+00:00",
  };
  expect(await sent()).toEqual([['["x", 9007199254740993]', "insert", null, row]]);
});

test("a change that another trigger makes in answer is posted after its cause", async () => {
  const [{ name, sent }, table] = [await sink(), await products(lab)];
  await lab.rows(`
    create function ${table}_bump() returns trigger language plpgsql as 'begin update ${table} set stock = 2 where id = new.id; return null; end';
    create trigger "A" after update on ${table} for each row when (new.stock = 1) execute function ${table}_bump();
    select soda.create_async_trigger('Bumped', '${table}', '${name}');
    update ${table} set stock = 1 where id = 1`);
  expect((await sent()).map(([, , , row]) => row.stock)).toEqual([1, 2]);
});

test.each(["after", "before"])(
  "each row's changes keep their order when a trigger %s one row changes others of its statement",
  async (when) => {
    const [{ name, sent }, table] = [await sink(), await products(lab)];
    // Either way, the statement has changed row 2 already, and its own row triggers have yet to fire.
    await lab.rows(`
      create function ${table}_meddle() returns trigger language plpgsql as $$ begin
        update ${table} set stock = stock where id = 2;
        update ${table} set stock = 0 where id = 2;
        delete from ${table} where id = 2;
        insert into ${table} (id, stock) values (2, 7);
        return coalesce(new, old);
      end $$;
      create trigger meddle ${when} update or delete on ${table} for each row when (old.id = ${when === "after" ? 1 : 3})
        execute function ${table}_meddle();
      select soda.create_async_trigger('${name}', '${table}', '${name}', columns => '{stock}')`);
    await lab.rows(`
      set constraints all immediate;
      update ${table} set stock = 1;
      select soda.post('${name}', '2', '${name}', '{"new": {"stock": "mark"}}');
      delete from ${table}`);
    const ofRow = (await sent()).filter(([key]) => key === "2");
    expect(ofRow.map(([, , old, row]) => `${old?.stock ?? ""}>${row?.stock ?? ""}`).join(" ")).toBe(
      "0>1 1>0 0> >7 >mark 7> >7",
    );
    expect(await lab.value("select count(*)::int from soda.held_change")).toBe(0);
  },
);

test("random statements inside statements leave each row an unbroken history that ends as the row is", async () => {
  const [{ name }, table] = [await sink(), unique("tangled")];
  await lab.rows(`
    create table ${table} (id int primary key, n int) partition by hash (id);
    create table ${table}_0 partition of ${table} for values with (modulus 2, remainder 0);
    create table ${table}_1 partition of ${table} for values with (modulus 2, remainder 1);
    create function ${table}_write(k int = floor(random() * 8)) returns void language plpgsql as $$ begin
      case floor(random() * 5)
        when 0 then update ${table} set n = floor(random() * 3) where id between k and k + 3;
        when 1 then delete from ${table} where id between k and k + 2;
        when 2 then update ${table} set id = floor(random() * 8) where id = k;
        when 3 then update ${table}_0 set n = (n + 1) % 3;
        else insert into ${table} as t select generate_series(k, k + 3), 0 on conflict (id) do update set n = (t.n + 1) % 3;
      end case;
    exception when unique_violation or triggered_data_change_violation or cardinality_violation then null;
    end $$;
    create function ${table}_meddle() returns trigger language plpgsql as $$ begin
      perform ${table}_write() where pg_trigger_depth() < 4 and random() < 0.2;
      return coalesce(new, old);
    end $$;
    create trigger early before insert or delete on ${table} for each row execute function ${table}_meddle();
    create trigger late after insert or update or delete on ${table} for each row execute function ${table}_meddle();
    select soda.create_async_trigger('${name}', '${table}', '${name}', condition => 'n < 2');
    select setseed(0.5); select ${table}_write() from generate_series(1, 100)`);
  const changes = await lab.rows(
    "select message_key as key, convert_from(message_body, 'UTF8')::json as body from soda.messages where queue_name = $1 order by queuing_order",
    name,
  );
  expect(changes.length).toBeGreaterThan(100);
  const mirror = new Map();
  for (const { key, body } of changes) {
    expect(body.old).toEqual(mirror.get(key) ?? null);
    mirror.set(key, body.new);
  }
  const rows = [...mirror.values()].filter(Boolean).sort((a, b) => a.id - b.id);
  expect(rows).toEqual(await lab.rows(`select * from ${table} where n < 2 order by id`));
});

test("a write leaves lastval() alone, and a change that is held past its statement is sent at commit", async () => {
  const [{ name, sent }, table] = [await sink(), unique("serial")];
  await lab.rows(`
    create table ${table} (id int generated always as identity (start 77) primary key);
    select soda.create_async_trigger('${name}', '${table}', '${name}')`);
  expect(await lab.value(`insert into ${table} default values; select lastval()::int`)).toBe(77);
  await lab.rows(`
    select set_config('soda.statements_' || id, '1,', true) from soda.async_trigger;
    insert into ${table} default values`);
  expect((await sent()).map(([key]) => key)).toEqual(["77", "78"]);
});

test("a change waits for a host where its type has a schema", async () => {
  const [{ name }, table] = [await sink(), await products(lab)];
  await lab.rows(`
    select soda.create_message_type('${name}', json_schema => '{"required": ["missing"]}');
    select soda.create_async_trigger('${name}', '${table}', '${name}');
    delete from ${table} where id = 1`);
  const holds = "select m.hold from soda.message m join soda.queue q on q.id = m.queue_id where q.name = $1";
  expect(await lab.rows(holds, name)).toEqual([{ hold: "u" }]);
});

test("TRUNCATE is refused while a trigger sends deletes", async () => {
  const [{ name }, table] = [await sink(), unique("parted")];
  await lab.rows(`
    create table ${table} (id int primary key) partition by list (id);
    create table ${table}_all partition of ${table} default;
    select soda.create_async_trigger('${name}', '${table}', '${name}')`);
  for (const target of [table, `${table}_all`])
    await expect(lab.rows(`truncate ${target}`)).rejects.toMatchObject({ code: "write_refused" });
  await lab.rows(`
    select soda.create_async_trigger('${name}', '${table}', '${name}', events => '{insert}');
    truncate ${table}`);
});

test("json with escapes that jsonb refuses is written, and sent as it is", async () => {
  const [{ name, sent }, table] = [await sink(), unique("escapes")];
  await lab.rows(`
    create table ${table} (id bigint primary key, doc json, note text);
    select soda.create_async_trigger('${name}', '${table}', '${name}')`);
  const note = "\\u0000";
  const docs = [{ "a\0": "\0\0\\\0\\u0000" }, ["\ud800", "😀"]];
  await lab.rows(`insert into ${table} values (1, $1, $2)`, JSON.stringify(docs[0]), note);
  await lab.rows(`update ${table} set doc = $1`, JSON.stringify(docs[1]));
  await lab.rows(`update ${table} set doc = doc`);
  const [first, second] = docs.map((doc) => ({ id: "1", doc, note }));
  expect(await sent()).toEqual([
    ["1", "insert", null, first],
    ["1", "update", first, second],
  ]);
});

test("a trigger that could not work is refused, and no write is harmed", async () => {
  const [{ name }, table] = [await sink(), await products(lab)];
  await lab.rows(
    `create table ${table}_heap (n int); create table ${table}_heir () inherits (${table}_heap); create table ${table}_late (n int primary key deferrable)`,
  );
  for (const [args, message] of [
    [`'${table}_heir', '${name}'`, /no primary key/],
    [`'${table}_heap', '${name}'`, /inheritance children/],
    [`'${table}_late', '${name}'`, /deferrable/],
    [`'${table}', 'nobody'`, /service "nobody" does not exist/],
    [`'${table}', '${name}', events => '{truncate}'`, /events/],
    [`'${table}', '${name}', columns => '{Stock}'`, /no column "Stock"/],
    [`'${table}', '${name}', condition => 'stok > 1'`, /"stok" does not exist/],
    [`'soda.message', '${name}'`, /not a table of the application/],
  ] as const) {
    await expect(lab.rows(`select soda.create_async_trigger('Refused', ${args})`)).rejects.toThrow(message);
  }
  expect(await triggersOn(lab, table)).toBe(0);
});
