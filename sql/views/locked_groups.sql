-- Groups whose messages wait for a transaction that is over two seconds old. PostgreSQL hides the start of
-- another role's transaction, and then the messages must be a minute old.
create or replace view soda.locked_groups with (security_barrier) as
with granted as materialized (
  select * from pg_locks l
  where l.granted and l.mode = 'ExclusiveLock' and (l.locktype = 'transactionid' or l.locktype = 'advisory' and l.objsubid = 1)
), lock as materialized (
  select l.classid::bigint << 32 | l.objid::bigint as hash, l.transactionid::text as xid,
    a.pid, a.usename, a.application_name, a.state, a.xact_start, null as gid
  from granted l join pg_stat_activity a on a.pid = l.pid
  where a.datname = current_database() and a.pid <> pg_backend_pid()
    and (a.xact_start < now() - interval '2 seconds' or a.state is null)
  union all
  -- A prepared transaction has no session, and is known by the lock on its own id.
  select l.classid::bigint << 32 | l.objid::bigint, l.transactionid::text, null, p.owner, null, null, p.prepared, p.gid
  from pg_prepared_xacts p join granted own on own.transactionid = p.transaction and own.pid is null
  join granted l on l.virtualtransaction = own.virtualtransaction and l.pid is null
  where p.database = current_database() and p.prepared < now() - interval '2 seconds'
), row_locker as materialized (
  select distinct a.pid, a.backend_xid::text as xid, age(a.backend_xid) as age
  from pg_locks l join pg_stat_activity a on a.pid = l.pid
  where l.relation = 'soda.conversation_group'::regclass and l.mode = 'RowShareLock' and a.datname = current_database()
), group_lock as materialized (
  select g.id, g.xmax::text as xid from soda.conversation_group g
  union all
  -- Locked, and then changed behind a savepoint, a row has a multixact. Asking for one that does not exist is an error.
  select g.id, m.xid::text
  from soda.conversation_group g, pg_get_multixact_members(case
    when mxid_age(g.xmax) between 1 and (select mxid_age(c.relminmxid) from pg_class c where c.oid = 'soda.conversation_group'::regclass)
    then g.xmax end) m
  where exists (select from row_locker r join lock using (pid)) and m.xid::text in (select r.xid from row_locker r)
  union all
  -- Nothing shows whose a released savepoint's id is. It is known if only one transaction that locks groups is older.
  select g.id, (select min(r.xid) from row_locker r where r.age > age(g.xmax) having count(*) = 1)
  from soda.conversation_group g, pg_snapshot_xmin(pg_current_snapshot()) known
  where exists (select from row_locker r join lock using (pid)) and case
    when age(g.xmax) between 1 and (select max(r.age) from row_locker r)
    then pg_xact_status((known::text::bigint + age(known::xid) - age(g.xmax))::text::xid8) = 'in progress'
      and g.xmax::text not in (select l.transactionid::text from granted l where l.locktype = 'transactionid')
  end
), holder as materialized (
  -- Both kinds of lock by their group's hash, so that the messages are read once.
  select l.hash, l.pid, l.usename, l.application_name, l.state, l.xact_start, l.gid from lock l where l.hash is not null
  union
  select uuid_hash_extended(g.id, 0), l.pid, l.usename, l.application_name, l.state, l.xact_start, l.gid
  from group_lock g join lock l on l.xid = g.xid
), waiting as (
  select m.service_id, m.queue_id, m.group_id, m.key, m.enqueued_at, h.*
  from soda.message m join holder h on h.hash = uuid_hash_extended(m.group_id, 0)
)
select
  (select q.name from soda.queue q where q.id = w.queue_id) as queue_name,
  (select s.name from soda.service s where s.id = w.service_id) as service_name,
  w.group_id as conversation_group_id, w.key as message_key, count(*) as messages, min(w.enqueued_at) as waiting_since,
  w.pid, w.usename::text as role, w.application_name, w.state, w.xact_start as transaction_start,
  w.gid as prepared_transaction
from waiting w
where exists (select from lock) and exists (select from holder) and (w.queue_id = any((select soda.visible_queues())::int[])) is not false
-- An xid cannot be sorted, so a long group's messages are counted as they come.
group by w.queue_id, w.service_id, w.group_id, w.key, w.pid, w.usename, w.application_name, w.state, w.xact_start, w.gid, null::xid
having w.xact_start is not null or min(w.enqueued_at) < now() - interval '1 minute';
