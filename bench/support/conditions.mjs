// What can lie around in a database. Each is built on an empty queue, and returns the size it reached.
import { entry } from "./ledger.mjs";
import { connectClient, count, slices, together } from "./tools.mjs";

// Negative accounts do not exist, and their messages must never be handled.
async function postStrays({ queue }, size, accountOf) {
  const bodies = Array.from({ length: size }, (_, n) => entry(accountOf(n), 1));
  for (const slice of slices(bodies, 1000)) await queue.sendMany(slice);
}

/** A transaction for each step, to stay within the lock table. */
async function inSteps(db, size, step, select) {
  await together(2, async (worker) => {
    for (let first = 1 + worker * step; first <= size; first += 2 * step) {
      const sql = `select count(*) from (select ${select} from generate_series($1::int, $2::int) n) made`;
      await db.query(sql, [first, Math.min(first + step - 1, size)]);
    }
  });
}

/** Each must be alone in its group. Returns the number of parked groups. */
export async function parkEveryMessage(db, queue) {
  const { rows } = await db.query("select conversation_group_id, queuing_order from soda.messages");
  for (const slice of slices(rows, 500)) {
    await db.query(
      `select soda.hold_group($1, g, id, 'parked', null, 5, 0, 'parked on purpose')
      from unnest($2::uuid[], $3::bigint[]) as m (g, id)`,
      [queue, slice.map((row) => row.conversation_group_id), slice.map((row) => row.queuing_order)],
    );
  }
  return count(db, "soda.held_groups where reason = 'parked'");
}

async function backlog(rig, size) {
  await rig.fill(size);
  return rig.waiting();
}

export const CONDITIONS = {
  backlog: { size: 1_000_000, build: backlog },

  "backlog after ANALYZE of the emptied table": {
    size: 1_000_000,
    staleStatistics: true,
    async build(rig, size) {
      // Autovacuum would put the statistics right.
      await rig.db.query("alter table soda.message set (autovacuum_enabled = off)");
      await rig.db.query("vacuum analyze soda.message");
      return backlog(rig, size);
    },
  },

  "locked group at the head": {
    size: 200_000,
    async build(rig, size, { url }) {
      await postStrays(rig, size, () => -1);
      const holder = await connectClient(url);
      await holder.query("begin");
      const { rows } = await holder.query("select soda.get_conversation_group('ledger') as id");
      return rows[0].id ? rig.waiting() : 0;
    },
  },

  "parked groups": {
    size: 10_000,
    async build(rig, size) {
      await postStrays(rig, size, (n) => -1 - n);
      return parkEveryMessage(rig.db, "ledger");
    },
  },

  "idle dialogs": {
    size: 1_000_000,
    // Posts never look at the dialogs' tables, so they would prove nothing here.
    settings: { dialogs: true },
    async build({ db }, size) {
      await inSteps(db, size, 2000, "soda.begin_dialog('ledger', 'teller', 'Entries')");
      return count(db, "soda.conversation_endpoints where service_name = 'ledger' and is_initiator");
    },
  },

  queues: {
    size: 1000,
    async build({ db }, size) {
      await inSteps(db, size, 100, "soda.create_queue('other' || n)");
      await inSteps(db, size, 100, "soda.create_service('other' || n, 'other' || n, '{DEFAULT}')");
      await inSteps(db, size, 100, "soda.post('other' || n, 'key', 'DEFAULT', 'waiting')");
      return count(db, "soda.messages where queue_name like 'other%'");
    },
  },
};
