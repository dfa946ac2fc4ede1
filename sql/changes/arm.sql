-- Gives a few more members of a family their triggers, since each stays locked until commit. Creating a
-- trigger waits for the table's writers, so none is left that ran without it, or with other key columns.
create or replace function soda.arm(table_id oid, columns text[])
returns void language plpgsql as $$
declare
  function_name text := 'soda.watch_' || table_id;
  member pg_class;
  event text;
  trigger_name text;
  is_keyed boolean;
begin
  if (obj_description(to_regproc(function_name), 'pg_proc')::jsonb @> to_jsonb(columns)) is not true then
    execute format('create or replace function %s() returns trigger language plpgsql security definer '
      'set search_path = pg_catalog, pg_temp as %L', function_name, soda.watch_source(table_id, columns));
    execute format('revoke all on function %1$s() from public; comment on function %1$s() is %2$L', function_name, to_jsonb(columns));
  end if;
  columns := array(select jsonb_array_elements_text(obj_description(to_regproc(function_name), 'pg_proc')::jsonb));

  for member in select c.* from unnest((soda.unarmed_members(table_id))[:10]) m join pg_class c on c.oid = m loop
    foreach event in array '{insert,update,delete,truncate}'::text[] loop
      trigger_name := format('soda_watch_%s_%s', table_id, event);
      -- A row that MERGE moves to another partition is in no transition table.
      is_keyed := columns <> '{}' and event <> 'truncate' and not (event = 'update' and member.relkind = 'p');
      execute format('create or replace trigger %s after %s on %s %s execute function %s(%L%s)',
        trigger_name, event, member.oid::regclass,
        case when is_keyed then 'referencing ' || case event
          when 'insert' then 'new table new_rows' when 'delete' then 'old table old_rows' else 'old table old_rows new table new_rows'
        end end,
        function_name, md5(to_jsonb(columns)::text), case when not is_keyed then ', whole' end);
      if pg_has_role(member.relowner, 'usage') then
        execute format('alter table only %s enable always trigger %s', member.oid::regclass, trigger_name);
      end if;
    end loop;
  end loop;
end $$;
