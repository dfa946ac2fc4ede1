-- Removes some expired entries, as changes, and prunes the log. Returns whether there may be more.
create or replace function soda.tend_maps()
returns boolean language plpgsql security definer as $$
declare
  target soda.map;
  changes soda.map_change[];
  more boolean := false;
begin
  for target in
    select * from soda.map m where m.id = any(array(
      select e.map_id from soda.map_entry e where e.expires_at <= now() order by e.expires_at limit 1000))
  loop
    continue when not pg_try_advisory_xact_lock_shared(soda.lock_key('map', hashtext(target.name)));
    select * into target from soda.map m where m.id = target.id;
    with gone as (
      delete from soda.map_entry e where e.ctid = any(array(
        select x.ctid from soda.map_entry x where x.expires_at <= now() and x.map_id + 0 = target.id
        order by x.expires_at limit 1000 for update skip locked))
      returning e.key, e.value
    )
    select array_agg((null, null, target.name, g.key, 'expire', g.value, null)::soda.map_change) into changes from gone g;
    if changes is not null then
      perform soda.log_map_changes(target, changes);
      more := true;
    end if;
  end loop;
  if exists (select from soda.map m where m.id > 0) then
    perform soda.prune_map_changes('5 seconds');
  end if;
  return more;
end $$;
