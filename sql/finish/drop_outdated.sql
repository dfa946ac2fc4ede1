-- A function that this install did not write has been removed or has new parameters. Left in place,
-- its old signature would make calls ambiguous.
do $$
declare
  outdated regprocedure;
begin
  for outdated in
    select p.oid from pg_proc p where p.pronamespace = 'soda'::regnamespace and not p.xmin = pg_current_xact_id()::xid
      and not soda.is_generated(p.proname)
  loop
    execute format('drop function %s', outdated);
  end loop;
end $$;
