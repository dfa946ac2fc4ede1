-- A watcher's heartbeat: it names its tables, each with its key columns, or with null signs off. Any
-- watcher or host also does the upkeep of all. `lapsed` says that its triggers may have been away.
create or replace function soda.tend_watches(
  watcher_id uuid, is_host boolean, tables jsonb, patient boolean, out armed jsonb, out lapsed boolean, out more boolean
) language plpgsql security definer as $$
#variable_conflict use_variable
begin
  perform pg_advisory_xact_lock(soda.lock_key('watchers', 0));
  delete from soda.watcher w where w.id = watcher_id and w.role = soda.caller();
  lapsed := not found;
  if tables is not null then
    perform soda.authorize_watch();
    -- Only under a root's id, since soda.sees_all goes by that.
    insert into soda.watcher
    select watcher_id, soda.caller(), is_host, coalesce(jsonb_object_agg(t.key::oid,
      array(select c from jsonb_array_elements_text(t.value) c where known ? c limit 8)), '{}'), clock_timestamp() + interval '15 seconds'
    from jsonb_each(tables) t, soda.watchable_columns(t.key::oid) known where known is not null;
  end if;
  delete from soda.watcher w where w.expires_at < clock_timestamp();
  more := soda.adjust_triggers(patient);
  perform soda.prune_changes();
  armed := (select coalesce(jsonb_object_agg(t, soda.armed(t::oid)), '{}') from jsonb_object_keys(tables) t);
end $$;
