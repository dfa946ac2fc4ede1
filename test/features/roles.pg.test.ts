import { randomBytes } from "node:crypto";
import pg from "pg";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { connect, service } from "../../dist/index.js";
import { Done, QUICK_RETRY, Step, Steps, steps } from "../support/definitions.js";
import { useJournal } from "../support/journal.js";
import { eventually, unique, useLab } from "../support/lab.js";

const lab = useLab();
const journal = useJournal(lab);

async function newRole() {
  const name = `Role ${randomBytes(4).toString("hex")}`;
  await lab.rows(
    `create role "${name}" login password 'secret'; grant all on journal, journal_id_seq to "${name}"`,
  );
  const url = new URL(lab.database.options.url);
  Object.assign(url, { username: name, password: "secret" });
  const client = new pg.Client(url.href);
  await client.connect();
  onTestFinished(() => client.end());
  return {
    name,
    url: url.href,
    rows: async (sql: string, ...values: unknown[]) => (await client.query(sql, values)).rows,
  };
}

/** A service with something secret in every place where a body, a key or state can be. */
async function vault() {
  const name = unique("vault");
  await lab.rows(`
    select soda.create_queue('${name}', retention => true), soda.create_service('${name}', '${name}', '{DEFAULT}');
    select soda.set_archive('${name}', '1 day');
    select soda.post_many('${name}', '{a,b,c,d}', 'DEFAULT', array['secret', 'secret', 'secret', 'secret']);
    select from soda.receive('${name}');
    select soda.hold_group('${name}', conversation_group_id, queuing_order, 'parked', null, 1, 0, 'secret')
      from soda.messages where queue_name = '${name}' and message_key in ('b', 'c');
    select soda.discard(soda.group_of_key('${name}', 'b'));
    select soda.post_later('${name}', 'secret', 'DEFAULT', 'secret', now() + '1 day');
    select soda.set_schedule('${name}', '0 0 1 1 *', '${name}', 'secret', 'DEFAULT', 'secret');
    select soda.set_group_state('${name}', soda.group_of_key('${name}', 'c'), '"secret"', 'c');
    select soda.set_group_timer('${name}', soda.group_of_key('${name}', 'c'), 'secret', '1 day');
    select soda.send(soda.begin_dialog('${name}', 'nobody', key => 'c', name => 'secret'), 'DEFAULT', 'secret')`);
  const [{ group, handle, delayed }] = await lab.rows(
    `select conversation_group_id as group, conversation_handle as handle,
      (select id from soda.delayed_posts where service_name = $1) as delayed
    from soda.conversation_endpoints where service_name = $1`,
    name,
  );
  return { name, group, handle, delayed };
}

const PRIVATE_VIEWS =
  `messages retained_messages archived_messages discarded_messages delayed_posts schedules held_groups
  transmission_queue conversation_groups conversation_endpoints group_timers`.split(/\s+/);

test("PRM-1: a role with no grant can do nothing and read nothing", async () => {
  const { name } = await vault();
  const role = await newRole();
  for (const sql of [
    "select * from soda.messages",
    "select * from soda.message",
    `select soda.post('${name}', null)`,
  ]) {
    await expect(role.rows(sql)).rejects.toMatchObject({ code: "42501" });
  }
  await expect(connect({ url: role.url })).rejects.toMatchObject({ code: "permission_denied" });
  const open =
    "select count(*)::int from pg_proc where pronamespace = 'soda'::regnamespace and has_function_privilege($1, oid, 'execute')";
  expect(await lab.value(open, role.name)).toBe(0);
});

test("PRM-1, PRM-2: a grant on one service and queue opens nothing of another", async () => {
  const [own, other] = [await vault(), await vault()];
  const role = await newRole();
  await lab.rows("select soda.grant_send($1, $2), soda.grant_receive($1, $2)", own.name, role.name);
  for (const view of PRIVATE_VIEWS) {
    const [seen, all] = [
      await role.rows(`select from soda.${view}`),
      await lab.rows(`select from soda.${view}`),
    ];
    expect([view, seen.length * 3]).toEqual([view, all.length]);
    expect(seen).not.toEqual([]);
  }

  const attempts = ({ name, group, handle, delayed }) => [
    `soda.post('${name}', 'k', 'DEFAULT', 'x')`,
    `soda.post_later('${name}', 'k', 'DEFAULT', 'x', now())`,
    `soda.first_use('${name}', 'x')`,
    `soda.cancel_post(${delayed})`,
    `soda.drop_schedule('${name}')`,
    `soda.begin_dialog('${own.name}', '${name}')`,
    `soda.begin_dialog('${name}', '${own.name}')`,
    `soda.send('${handle}', 'DEFAULT', 'x')`,
    `soda.begin_conversation_timer('${handle}', '1 hour')`,
    `soda.find_dialog('${group}', 'secret')`,
    `soda.group_state('${group}')`,
    `soda.set_group_state('${name}', '${group}', null)`,
    `soda.set_group_timer('${name}', '${group}', 't', null)`,
    `soda.get_conversation_group('${name}')`,
    `soda.receive('${name}')`,
    `soda.claim('${name}', 1, false, null)`,
    `soda.replay('${name}')`,
    `soda.survey('{${name}}')`,
    `soda.retry('${group}')`,
    `soda.end_conversation('${handle}')`,
  ];
  for (const call of attempts(other)) {
    expect([call, await role.rows(`select ${call}`).catch((error) => error.code)]).toEqual([call, "SB050"]);
  }
  // Nor can it lay state in wait for the other's keys and lone posts, under its own name.
  await lab.rows("select soda.post($1, null)", other.name);
  const lone = await lab.value(
    "select conversation_group_id from soda.messages where service_name = $1 and message_key is null",
    other.name,
  );
  for (const sql of [
    `select soda.set_group_state('${own.name}', soda.group_of_key('${other.name}', 'd'), '1')`,
    `select soda.set_group_state('${own.name}', '${lone}', '1')`,
    `select soda.report_host(gen_random_uuid(), 'pretender', '{${other.name}}')`,
  ]) {
    await expect(role.rows(sql)).rejects.toMatchObject({ code: "SB050" });
  }
  for (const call of attempts(own)) await role.rows(`select ${call}`);
  for (const sql of [
    "select from soda.message",
    "select from soda.taken",
    "select soda.create_queue('mine')",
    `select soda.grant_receive('${other.name}', '${role.name}')`,
  ]) {
    await expect(role.rows(sql)).rejects.toMatchObject({ code: "42501" });
  }

  // Of what was kept, it sees its own queue's, and nothing that never reached a queue.
  await lab.rows(
    `insert into soda.discarded_message (id, enqueued_at, queue_name, service_name, reason)
    values (-1, now(), $1, $1, 'invalid'), (-2, now(), null, $1, 'rejected'), (-3, now(), $2, $2, 'invalid')`,
    own.name,
    other.name,
  );
  for (const [source, ids] of [
    ["discarded_messages where queuing_order < 0", [{ id: -1 }]],
    [`peek_discarded('${own.name}', 9) where queuing_order < 0`, [{ id: -1 }]],
    [`peek_discarded('${other.name}', 9)`, []],
  ])
    expect(await role.rows(`select queuing_order::int as id from soda.${source}`)).toEqual(ids);
  await lab.rows("delete from soda.discarded_message where id < 0");

  for (const verb of ["send", "receive"])
    await expect(lab.rows(`select soda.revoke_${verb}('misspelt', $1)`, role.name)).rejects.toThrow(
      "does not exist",
    );
  await lab.rows("select soda.revoke_receive($1, $2)", own.name, role.name);
  expect(await role.rows("select from soda.messages")).toEqual([]);
  const sender = await connect({ url: role.url });
  onTestFinished(() => sender.close());
  for (const call of [
    () => sender.peek(own.name),
    () => sender.peek(own.name, { discarded: true }),
    () => sender.retry({ service: own.name }),
  ])
    await expect(call()).rejects.toMatchObject({ code: "permission_denied" });
  await role.rows(`select soda.post('${own.name}', null)`);
  await lab.rows("select soda.revoke_send($1, $2)", own.name, role.name);
  await expect(role.rows("select from soda.messages")).rejects.toMatchObject({ code: "42501" });
});

test("a sender and a host run on their own grants, held through a group role, and across an upgrade", async () => {
  const name = unique("worker");
  const worker = service(name, {
    contracts: [Steps],
    retry: QUICK_RETRY,
    state: z.number(),
    on: {
      async Step(message, ctx) {
        await journal.write(ctx, name, message);
        await ctx.setState(message.body.n);
        if (ctx.attempt === 1) throw new Error("once");
        if (message.dialog) await ctx.reply(Done, message.body);
      },
    },
  });
  const [senders, sender, host] = [await newRole(), await newRole(), await newRole()];
  await lab.admin.deploy([worker]);
  await lab.rows("select soda.grant_send($1, $2), soda.grant_receive($1, $3)", name, senders.name, host.name);
  await lab.rows(`grant "${senders.name}" to "${sender.name}"; update soda.broker set digest = 'old'`);
  await lab.connect();

  const [client, server] = [await lab.connect({ url: sender.url }), await lab.connect({ url: host.url })];
  await server.start([worker]);
  await client.postMany(
    worker,
    Step,
    steps(3, (n) => (n < 2 ? "k" : undefined)),
  );
  await sender.rows(`select soda.post($1, 'k', 'Step', '{"n": 2}')`, name);
  expect(await client.request(worker, Step, { n: 9 })).toEqual({ n: 9 });
  await eventually(() => journal.read(name, "k")).toEqual([0, 1, 2]);
  expect(server.logged.filter(({ message }) => !message.endsWith("once"))).toEqual([]);
  await lab.rows("select soda.create_queue($1)", unique("unseen"));
  expect((await server.status()).queues.map((queue) => queue.name)).toEqual([name]);
  await eventually(() =>
    lab.value("select handled::int from soda.queue_activity where queue_name = $1", name),
  ).toBeGreaterThanOrEqual(5);

  await expect(client.start([worker])).rejects.toMatchObject({ code: "permission_denied" });
  await expect(server.post(worker, Step, { n: 0 })).rejects.toMatchObject({
    code: "permission_denied",
    hint: expect.stringContaining("grant_send"),
  });
  await expect(server.deploy([service("new")])).rejects.toMatchObject({ code: "permission_denied" });
});

test("ACT-4: an activated procedure runs as its queue's role, and the host gets its own back", async () => {
  const name = unique("activated");
  const role = await newRole();
  await lab.rows(`
    create procedure ${name}() language sql as $$
      insert into journal (service, key) select '${name}', current_user from soda.receive('${name}') $$;
    select soda.create_queue('${name}', procedure => '${name}', execute_as => '${role.name}');
    select soda.create_service('${name}', '${name}', '{DEFAULT}');
    select soda.post('${name}', null)`);
  const users: string[] = [];
  const worker = service(unique("worker"), {
    contracts: [Steps],
    on: { Step: async (_, ctx) => users.push((await ctx.query("select current_user")).rows[0].current_user) },
  });
  const host = await lab.connect({ readerConnections: 1 });
  await host.start([worker]);
  await eventually(() =>
    lab.value("select error from soda.queue_monitors where queue_name = $1", name),
  ).toContain("may not set role");

  const owner = await lab.value("select current_user");
  await lab.rows(`grant "${role.name}" to ${owner}`);
  await lab.rows("select soda.alter_queue($1)", name);
  await eventually(() => lab.value("select key from journal where service = $1", name)).toBe(role.name);
  await host.post(worker, Step, { n: 0 });
  await eventually(() => users).toEqual([owner]);
});

test("a role sends on many of its own dialogs at once, and on nobody else's", async () => {
  const [own, other] = [await vault(), await vault()];
  const role = await newRole();
  await lab.rows("select soda.grant_receive($1, $2)", own.name, role.name);
  const sendAll = (handle) =>
    role.rows("select soda.send_all(array[$1::uuid], 'DEFAULT', 'x'::text)", handle);
  await sendAll(own.handle);
  await expect(sendAll(other.handle)).rejects.toMatchObject({ code: "SB050" });
});
