import { expect, test } from "vitest";
import { takeCensus } from "../../dist/broker/administration/census.js";
import { inSnapshot } from "../../dist/broker/administration/snapshot.js";
import { NO_SUCH_ID as ID, useKernel } from "./kernel.js";
import { workOf } from "./work.js";

const db = useKernel();

const MANY = 3000;
const LITTLE = 400;
const EACH = `from generate_series(1, ${MANY}) n`;

test("plans cached while the features' tables were empty hold once they have grown", async () => {
  const name = await db.service();
  const live = await db.service();
  await db.rows("select soda.set_at_most_once($1, true), soda.create_web_endpoint('api')", live);
  await db.rows("select soda.map_put('m', 'k', '1'), soda.map_delete('m', 'k')");
  const archived = await db.service();
  await db.call("set_archive", [archived, "1 day"]);
  await db.rows("vacuum analyze");
  await db.post(archived, "k", "x");
  const session = await db.session(null);
  const operations = {
    get: "select soda.map_get('m', '7')",
    "get for update": "select soda.map_get('m', '7', true)",
    "get many": "select from soda.read_map('m', '{7,8,9}')",
    expiry: "select soda.write_map('m', '{brief}', '{1}', null, '{-1000}'), soda.tend_maps()",
    refusals: "select soda.forget_refusals(1, '{7,8}')",
    lease: `select soda.settle_lease('${ID}', '{${ID}}', '{1}')`,
    sequence: `select from soda.visit_sequence('${ID}', 'owner', 1)`,
    turn: `select from soda.begin_turn('${ID}', 1, false)`,
    "at most once": `select soda.post('${live}', 'k', 'DEFAULT', 'x')`,
    "put back": `select soda.put_back(json_agg(m), array_agg(m.body)) from soda.claim('${archived}', 1, false, null) m`,
    peek: `select from soda.peek('${live}', 20)`,
  };
  for (const sql of Object.values(operations)) await session.rows(sql);

  await db.rows(`insert into soda.map_entry select m.id, n, '1' ${EACH}, soda.map m`);
  await db.rows(
    `insert into soda.archived_message (id, enqueued_at, group_id, queue_id, service_id, message_type_id, attempts)
     select -n, now(), m.group_id, m.queue_id, m.service_id, m.message_type_id, 0 ${EACH}, soda.message m`,
  );
  await db.rows(`insert into soda.map_refusal select 1, n, '1', 'no', now(), now() ${EACH}`);
  await db.rows(`insert into soda.follower (channel, number, anchor, levels, literals)
    select gen_random_uuid(), 1, n, '{}', '{}' ${EACH}`);
  await db.rows(`insert into soda.web_sequence (endpoint_id, owner, caller, expires_at)
    select e.id, 'owner', 'caller', now() + '1 day' ${EACH}, soda.web_endpoint e`);
  await db.rows(`select soda.post_many($1, array_agg(n::text), 'DEFAULT', array_agg(n::text)) ${EACH}`, name);
  await db.rows(
    `select soda.hold_group($1, group_id, id, 'parked', null, 5, 0, 'broken') from soda.message limit 1000`,
    name,
  );
  for (const [operation, sql] of Object.entries(operations))
    expect.soft(await workOf(session, () => session.rows(sql)), operation).toBeLessThan(LITTLE);
  expect(await db.value("select count(*)::int from soda.map_refusal")).toBe(MANY - 2);
});

test("setting a group aside reads no other dialog's messages", async () => {
  const { server, initiator } = await db.dialog();
  const session = await db.session(null);
  const park = async (key: string) => {
    await db.post(server, key, key);
    const id = await db.value("select max(id) from soda.message");
    const sql = "select soda.hold_group($1, soda.group_of_key($1, $2), $3, 'parked', null, 5, 0, 'broken')";
    return workOf(session, () => session.rows(sql, server, key, id));
  };
  await db.rows("truncate soda.message, soda.group_hold");
  await db.rows("vacuum analyze soda.message");
  await park("first");
  await db.rows(`select soda.send_many($1, 'DEFAULT', array_fill('x'::text, '{${MANY}}'))`, initiator);
  expect(await park("second")).toBeLessThan(LITTLE);
});

test("a peek reads about what it shows, and shows what soda.messages does", async () => {
  const { client, server, initiator } = await db.dialog();
  const Checked = await db.typed({ validation: "json" });
  await db.call("alter_service", [server], { add_contracts: [Checked] });
  await db.post(server, "parked", "a", "b");
  await db.hold(server, "a");
  await db.send(initiator, "c");
  const ended = await db.open(client, server);
  await db.call("create_priority", [server], { level: 9, local_service: server });
  const urgent = await db.open(client, server);
  const sender = await db.session();
  await sender.send(ended.initiator, "too late");
  await db.end(ended.target);
  await sender.commit();
  await db.post(server, "unchecked", "d", "e");
  await db.rows("update soda.message set hold = 'u' where body = 'd'");
  for (const key of ["parked", "ready"])
    await db.rows(
      `select soda.post_many($1, array_agg($2::text), 'DEFAULT', array_agg(n::text)) ${EACH}`,
      server,
      key,
    );
  await db.rows("update soda.message set hold = 's' where key = 'parked'");
  await db.send(urgent.initiator, "first");

  const columns = `queuing_order, service_name, message_type_name, message_key, conversation_group_id,
    conversation_handle, attempts, validation, convert_from(message_body, 'UTF8') as body, hold_reason`;
  const session = await db.session(null);
  const peek = () => session.rows(`select ${columns} from soda.peek($1, 20)`, server);
  const shown = await peek();
  expect(shown.slice(0, 7).map(({ body }) => body)).toEqual(["first", "a", "b", "c", "d", "e", "1"]);
  expect(shown).toEqual(
    await db.rows(
      `select ${columns} from soda.messages where queue_name = $1 order by priority desc, queuing_order limit 20`,
      server,
    ),
  );
  await db.rows("vacuum soda.message");
  await peek();
  expect(await workOf(session, peek)).toBeLessThan(2 * LITTLE);
});

test("of kept and unsent messages, a peek reads what it shows, and a status reads each once and sorts none", async () => {
  const name = await db.service();
  await db.rows("select soda.create_peer('far'), soda.create_route('far', 'remote', 'peer:far')");
  await db.rows(`select soda.post_many('remote', array_agg(n::text), 'DEFAULT', array_agg(n::text)) ${EACH}`);
  await db.rows(
    `insert into soda.discarded_message (id, enqueued_at, queue_name, service_name, body, reason)
    select n, now(), $1, $1, 'x', 'invalid' ${EACH}`,
    name,
  );
  const session = await db.session(null);
  const peek = () => session.rows("select queuing_order::int as id from soda.peek_discarded($1, 2)", name);
  expect(await peek()).toEqual([{ id: MANY }, { id: MANY - 1 }]);
  expect(await workOf(session, peek)).toBeLessThan(LITTLE);

  const steps = [];
  const visit = (step) => {
    steps.push(step);
    step.Plans?.forEach(visit);
  };
  const explaining = {
    script: (sql: string) => session.rows(sql),
    async call(sql: string) {
      visit((await session.value(`explain (analyze, timing off, format json) ${sql}`))[0].Plan);
      return { rows: [["[]"]] };
    },
  };
  await inSnapshot({ use: (read) => read(explaining) }, takeCensus);
  await session.rows("rollback");
  const large = steps.filter((step) => step["Actual Rows"] * step["Actual Loops"] >= MANY);
  expect(large.filter((step) => step["Actual Loops"] >= MANY)).toEqual([]);
  expect(large.map((step) => step["Node Type"])).not.toContain("Sort");
  const tables = large.flatMap((step) => step["Relation Name"] ?? []);
  expect(tables).toEqual([...new Set(tables)]);
  expect(tables).toEqual(expect.arrayContaining(["discarded_message", "outgoing"]));
});
