-- Every entry point runs with a fixed search_path and a planner that can only use indexes. A queue
-- is empty one moment and holds a million the next, so its statistics are always wrong: a plan made
-- for the empty table scans and sorts the full one for each message.
do $$
declare
  entry regprocedure;
begin
  for entry in select p.oid from pg_proc p where p.pronamespace = 'soda'::regnamespace and p.prosecdef
    and not soda.is_generated(p.proname)
  loop
    execute format(
      'alter function %s set search_path = pg_catalog, pg_temp set plan_cache_mode = force_generic_plan '
      'set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off '
      'set enable_hashjoin = off set enable_mergejoin = off set jit = off',
      entry);
  end loop;
end $$;

revoke all on all functions in schema soda from public;
select soda.sync_privileges(p.grantee) from (select distinct grantee from soda.permission) p;
