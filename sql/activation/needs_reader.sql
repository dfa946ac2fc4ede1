-- The id of a message that no reader has, if the queue's monitor should act on it. After acting, the
-- monitor is silent until that message is received or `patience` has passed.
create or replace function soda.needs_reader(queue_id int, patience interval)
returns bigint language plpgsql as $$
#variable_conflict use_variable
declare
  q soda.queue_head;
  monitor soda.queue_monitor;
  chosen record;
begin
  select * into q from soda.queue_head h where h.id = queue_id and h.disabled_at is null;
  if not found or q.disable_on_poison and soda.rollbacks(queue_id) >= 5 then
    return null;
  end if;
  select * into monitor from soda.queue_monitor m where m.queue_id = queue_id;
  if found then
    if soda.locate(q, null, monitor.message_id) is not null
      and (clock_timestamp() >= monitor.notified_at + case when monitor.error is null then patience else '5 s' end) is not true
    then
      return null;
    end if;
    delete from soda.queue_monitor m where m.queue_id = queue_id;
  end if;

  chosen := soda.next_group(q, 1, null);
  return (
    select m.id from unnest(q.levels) level, lateral (
      select m.id from soda.message m
      where soda.lane(m.queue_id, m.priority) = soda.lane(q.id, level) and m.group_id = chosen.group_id
        and m.hold is null and m.id > chosen.floor_id
      order by m.id limit 1) m
    limit 1);
end $$;
