-- The functions made for users' tables call the kernel's, which an upgrade may change. So it rewrites their bodies,
-- and leaves their settings, owners and triggers as they are. It locks none of those tables.
do $$
declare
  made record;
begin
  for made in
    select p.oid, p.prosrc as stored, wanted.source
    from pg_proc p join (
      select w.proname::text, soda.watch_source(
        substr(w.proname, 7)::oid, array(select jsonb_array_elements_text(obj_description(w.oid, 'pg_proc')::jsonb)))
      from pg_proc w where w.pronamespace = 'soda'::regnamespace and w.proname ~ '^watch_\d+$'
      union all
      select 'async_trigger_' || a.id || part.suffix, part.source
      -- A detached partition keeps its counter, even once the table has been dropped.
      from soda.async_trigger a left join pg_trigger t
          on t.tgfoid = to_regproc('soda.async_trigger_' || a.id) and t.tgname = '!soda_async_' || a.id and t.tgparentid = 0,
        soda.async_trigger_sources(a, t.tgrelid, to_regproc('soda.async_trigger_' || a.id || '_reader') is not null) s,
        lateral (values ('', s.poster), ('_reader', s.reader), ('_counter', soda.counter_source(a))) part (suffix, source)
    ) wanted (name, source) on wanted.name = p.proname
    where p.pronamespace = 'soda'::regnamespace and p.prosrc <> wanted.source
  loop
    execute substring(pg_get_functiondef(made.oid) from '^.*?\nAS ') || quote_literal(made.source);
  end loop;
end $$;
