-- A watcher's heartbeat: it names its tables, each with its key columns, or with null signs off. Any
-- watcher or host also does the upkeep of all. `lapsed` says that its triggers may have been away.
create or replace function soda.tend_watches(
  watcher_id uuid, is_host boolean, tables jsonb, out armed jsonb, out lapsed boolean, out more boolean
) language plpgsql security definer as $$
#variable_conflict use_variable
begin
  perform pg_advisory_xact_lock(soda.lock_key('watchers', 0));
  delete from soda.watcher w where w.id = watcher_id and w.role = soda.caller();
  lapsed := not found;
  if tables is not null then
    perform soda.authorize_watch();
    -- Rebuilt, so that no watcher can leave what would trip the others.
    insert into soda.watcher
    select watcher_id, soda.caller(), is_host, coalesce(jsonb_object_agg(t.key::oid,
      array(select c::name from jsonb_array_elements_text(t.value) c where c <> '' limit 8)), '{}'), clock_timestamp() + interval '15 seconds'
    from jsonb_each(tables) t;
  end if;
  delete from soda.watcher w where w.expires_at < clock_timestamp();
  more := soda.adjust_triggers();
  perform soda.prune_changes();
  armed := (select coalesce(jsonb_object_agg(t, soda.armed(t::oid)), '{}') from jsonb_object_keys(tables) t);
end $$;
