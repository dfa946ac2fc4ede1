-- Live entries in key order: those with the prefix, after one key and up to another. It stops once it has `max_bytes`.
create or replace function soda.scan_map(map text, prefix text, after text, until text, top int, max_bytes int default null)
returns table (key text, value text) language plpgsql security definer as $$
#variable_conflict use_variable
declare
  map_id int := (soda.database_map(map, false)).id;
  first text collate "C" := greatest(prefix collate "C", after || chr(1));
  last text collate "C" := least(soda.map_keys_end(prefix) collate "C", until);
begin
  -- The assignment casts the value, so that a large one is not unpacked before its turn.
  for key, value in
    select e.key, e.value from soda.map_entry e
    where e.map_id = map_id and e.key between first and last and (e.expires_at is null or e.expires_at > clock_timestamp())
    order by e.key limit top
  loop
    return next;
    max_bytes := max_bytes - octet_length(value);
    exit when max_bytes <= 0;
  end loop;
end $$;
