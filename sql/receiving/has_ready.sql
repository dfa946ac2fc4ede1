-- Whether a group, or one dialog of it, seems to have a message to give. Takes no lock.
create or replace function soda.has_ready(q soda.queue_head, group_id uuid, handle uuid)
returns boolean language plpgsql stable as $$
#variable_conflict use_variable
begin
  if exists (select from soda.group_hold h where h.group_id = group_id) then
    return false;
  end if;
  -- A dialog that has moved may have messages filed under its old group.
  return exists (
    select from (
      select handle where handle is not null
      union all
      select e.handle from soda.endpoint e where handle is null and e.group_id = group_id and not e.ended and e.moved
    ) d (handle), unnest('{-2,-1,0}'::bigint[]) rank, lateral (
      select m.hold from soda.message m
      where m.handle = d.handle and least(m.sequence, 0) = rank and m.id > q.floor_id order by m.id limit 1) m
    where m.hold is null
  ) or handle is null and exists (
    select from unnest(q.levels) level, lateral (
      select from soda.message m
      where soda.lane(m.queue_id, m.priority) = soda.lane(q.id, level) and m.group_id = group_id
        and m.hold is null and m.id > q.floor_id
        and (q.first_unchecked_id is null or not soda.is_behind_unchecked(m.handle, m.group_id, m.sequence, m.id))
      order by m.id limit 1) m);
end $$;
