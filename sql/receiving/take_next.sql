-- The usual case, in two statements: one of the next few messages after `after_id` is in a free
-- group, and nothing stands in its way. If not, it takes nothing, and soda.next_group must search.
create or replace function soda.take_next(q soda.queue_head, after_id bigint, top int, max_bytes bigint)
returns soda.taken[] language plpgsql as $$
declare
  level smallint;
  groups uuid[];
  streams uuid[];
begin
  -- One place cannot serve several priorities.
  after_id := greatest(q.floor_id, case when q.levels = '{5}' then after_id end);
  foreach level in array q.levels loop
    select array_agg(m.group_id), array_agg(coalesce(m.handle, m.group_id)) into groups, streams
    from (
      select m.group_id, m.handle from soda.message m
      where m.queue_id = q.id and m.priority = level and m.hold is null and m.id > after_id
      order by m.id limit 12) m;
    continue when groups is null;
    for i in 1 .. cardinality(groups) loop
      continue when groups[i] = groups[i - 1];
      if soda.try_lock_group(groups[i]) then
        return soda.take(q, groups[i], streams[i:i], top, max_bytes);
      end if;
    end loop;
    return '{}';
  end loop;
  -- Null says that the queue is empty.
  return case when after_id > q.floor_id then '{}'::soda.taken[] end;
end $$;
