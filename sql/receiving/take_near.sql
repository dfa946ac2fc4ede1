-- A short cut for a busy queue that sets its readers no limits: one statement reads the queue and locks a free
-- group just past `after_id`. Null if it locks none or the floor is due, and otherwise as soda.take_next.
create or replace function soda.take_near(queue text, after_id bigint, top int, max_bytes bigint)
returns soda.taken[] language plpgsql as $$
declare
  q soda.queue_head;
  locked uuid;
  stream uuid;
  taken soda.taken[];
begin
  if current_setting('transaction_isolation') <> 'read committed' then
    return null;
  elsif not soda.is_owner() then
    perform soda.authorize('receive', queue);
  end if;
  -- Its LIMIT keeps the lock out of the subquery, and the bound on the id spares reading the rest of an index page.
  select x.id, x.retention, x.archive, m.group_id, coalesce(m.handle, m.group_id)
  into q.id, q.retention, q.archive, locked, stream
  from soda.queue x, lateral (
    select m.group_id, m.handle from soda.message m
    where m.queue_id = x.id and m.priority = 5::smallint and m.hold is null and m.id > after_id and m.id <= after_id + 64
      and (select true from soda.group_hold h where h.group_id = m.group_id) is null
    order by m.id limit 8
  ) m
  where x.name = queue collate "C" and x.levels = '{5}' and x.disabled_at is null and not x.disable_on_poison
    and x.max_readers is null and x.rate_period is null
    and (select f.raised_at from soda.queue_floor f where f.queue_id = x.id order by f.raised_at desc limit 1)
      >= clock_timestamp() - interval '100 ms'
    and soda.try_lock_group(m.group_id)
  limit 1;
  if not found then
    return null;
  end if;
  taken := soda.take(q, locked, array[stream], top, max_bytes);
  return case when cardinality(taken) > 0 then taken else '{null}' end;
end $$;
