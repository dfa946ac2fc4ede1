-- Filters a scan. What arrived for a held group is set aside, so that later scans do not meet it.
create or replace function soda.without_held(q soda.queue_head, entries uuid[], skip uuid[])
returns uuid[] language plpgsql as $$
declare
  held uuid[] := array(select h.group_id from soda.group_hold h where h.group_id = any(entries));
begin
  if held || skip = '{}' then
    return entries;
  end if;
  perform soda.set_aside(q, h) from unnest(held) h;
  return array(select e from unnest(entries) e where e <> all(held || skip));
end $$;
