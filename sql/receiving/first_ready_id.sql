create or replace function soda.first_ready_id(q soda.queue_head)
returns bigint language plpgsql stable as $$
begin
  return (
    select min(m.id) from unnest(q.levels) level, lateral (
      select m.id from soda.message m
      where m.queue_id = q.id and m.priority = level and m.hold is null and m.id > q.floor_id
      order by m.id limit 1) m);
end $$;
