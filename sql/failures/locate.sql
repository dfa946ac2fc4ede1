-- The row of a ready message, in the given group if there is one.
create or replace function soda.locate(q soda.queue_head, group_id uuid, message_id bigint)
returns tid language plpgsql as $$
#variable_conflict use_variable
begin
  return (
    select m.ctid from unnest(q.levels) level, lateral (
      select m.ctid, m.group_id from soda.message m
      where m.queue_id = q.id and m.priority = level and m.hold is null and m.id = message_id offset 0) m
    where coalesce(m.group_id = group_id, true));
end $$;
