-- The usual case, in two statements: one of the next few messages after a start is in a free group,
-- and nothing stands in its way. Null if the queue is empty, and one null entry if the group that it
-- locked had nothing to give. If it locks no group, soda.next_group must search.
create or replace function soda.take_next(q soda.queue_head, starts bigint[], top int, max_bytes bigint)
returns soda.taken[] language plpgsql as $$
declare
  level smallint;
  start bigint;
  groups uuid[];
  streams uuid[];
  taken soda.taken[];
begin
  <<levels>>
  foreach level in array q.levels loop
    foreach start in array starts loop
      select array_agg(m.group_id), array_agg(coalesce(m.handle, m.group_id)) into groups, streams
      from (
        select m.group_id, m.handle from soda.message m
        where m.queue_id = q.id and m.priority = level and m.hold is null and m.id > start
        order by m.id limit 12) m;
      continue levels when groups is null and start = q.floor_id;
      for i in 1 .. coalesce(cardinality(groups), 0) loop
        continue when groups[i] = groups[i - 1];
        -- A held group's lock must stay free, for whoever ends the hold.
        if q.has_holds then
          continue when exists (select from soda.group_hold h where h.group_id = groups[i]);
        end if;
        if soda.try_lock_group(groups[i]) then
          taken := soda.take(q, groups[i], streams[i:i], top, max_bytes);
          return case when cardinality(taken) > 0 then taken else '{null}' end;
        end if;
      end loop;
    end loop;
    return '{}';
  end loop;
  return null;
end $$;
