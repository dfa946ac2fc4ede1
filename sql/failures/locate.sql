-- The row of a ready message, in the given group if there is one. Stable, or a statement that
-- compares ctid with it would scan the table and call it for every row.
create or replace function soda.locate(q soda.queue_head, group_id uuid, message_id bigint)
returns tid language plpgsql stable as $$
#variable_conflict use_variable
begin
  return (
    select m.ctid from unnest(q.levels) level, lateral (
      select m.ctid, m.group_id from soda.message m
      -- A range and an order, which only message_ready can serve. Both ready indexes have the id.
      where m.queue_id = q.id and m.priority = level and m.hold is null and m.id >= message_id and m.id <= message_id
      order by m.id limit 1) m
    where coalesce(m.group_id = group_id, true));
end $$;
