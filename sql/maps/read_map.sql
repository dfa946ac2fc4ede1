-- The live entries among some keys, with the milliseconds that each has left. `locking` keeps them as they are.
-- One look-up for each key: planned for an empty table, `key = any(keys)` would filter the whole map.
create or replace function soda.read_map(map text, keys text[], locking boolean default false)
returns table (key text, value text, ttl_ms float8) language plpgsql security definer as $$
#variable_conflict use_variable
declare
  map_id int;
begin
  if locking or not soda.is_owner() then
    map_id := (soda.database_map(map, locking)).id;
  end if;
  if locking then
    perform from (select k from unnest(keys) k order by k collate "C") s,
      lateral (select from soda.map_entry e where e.map_id = map_id and e.key = s.k for update) locked;
  end if;
  return query
  select e.key::text, e.value::text, date_part('epoch', e.expires_at - clock_timestamp()) * 1000
  from unnest(keys) k, lateral (
    select x.key, x.value, x.expires_at from soda.map_entry x
    where x.map_id = (select m.id from soda.map m where m.name = map collate "C") and x.key = k offset 0
  ) e
  where e.expires_at is null or e.expires_at > clock_timestamp();
  -- Only a map that has shown no entry can be in another store.
  if not found and map_id is null then
    map_id := (soda.database_map(map, false)).id;
  end if;
end $$;
