-- Creating a trigger waits for the table's writers, so none is left that ran without it.
create or replace function soda.arm(table_id oid, columns text[])
returns void language plpgsql as $$
declare
  function_name text := 'soda.watch_' || table_id;
  member pg_class;
  event text;
  trigger_name text;
begin
  execute format('create or replace function %s() returns trigger language plpgsql security definer '
    'set search_path = pg_catalog, pg_temp as %L', function_name, soda.watch_source(table_id, columns));
  execute format('revoke all on function %1$s() from public; comment on function %1$s() is %2$L', function_name, to_jsonb(columns));
  for member in select * from pg_class c where c.oid = any(soda.table_family(table_id)) order by c.oid <> table_id loop
    foreach event in array '{insert,update,delete,truncate}'::text[] loop
      trigger_name := format('soda_watch_%s_%s', table_id, event);
      execute format('create or replace trigger %s after %s on %s %s execute function %s()',
        trigger_name, event, member.oid::regclass,
        case when cardinality(columns) > 0 then 'referencing ' || case event
          when 'insert' then 'new table new_rows' when 'delete' then 'old table old_rows'
          when 'update' then 'old table old_rows new table new_rows'
        end end, function_name);
      if pg_has_role(member.relowner, 'usage') then
        execute format('alter table only %s enable always trigger %s', member.oid::regclass, trigger_name);
      end if;
    end loop;
  end loop;
end $$;
