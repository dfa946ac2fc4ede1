-- Posts each change of a table's rows to a service, in the writer's transaction. The same call again
-- does nothing, and another under the same name replaces it. Not an entry point: the condition is the
-- caller's SQL, and is read with the caller's search path.
create or replace function soda.create_async_trigger(
  name text,
  on_table regclass,
  service text,
  events text[] default '{insert,update,delete}',
  columns text[] default null,
  condition text default null,
  key_columns text[] default null,
  message_type text default null
) returns void language plpgsql as $$
#variable_conflict use_variable
declare
  wanted soda.async_trigger;
  owner regrole := (select c.relowner from pg_class c where c.oid = 'soda.broker'::regclass);
  has_reader boolean;
  function_name text;
  part record;
  member regclass;
  problem text;
begin
  perform soda.check_name('trigger', name), soda.require_service(service), pg_advisory_xact_lock(soda.lock_key('catalog', 0));
  wanted := row(null, name, service, coalesce(message_type, name), array(select distinct lower(e) from unnest(events) e order by 1),
    coalesce(key_columns, array(
      select a.attname::text from pg_index i, unnest(i.indkey[:i.indnkeyatts - 1]) with ordinality k (attnum, n), pg_attribute a
      where i.indrelid = on_table and i.indisprimary and a.attrelid = on_table and a.attnum = k.attnum order by k.n)),
    columns, condition);
  problem := case
    when (select c.relkind in ('r', 'p') and c.relnamespace <> 'soda'::regnamespace from pg_class c where c.oid = on_table) is not true
      then format('%s is not a table of the application', on_table)
    when (cardinality(wanted.events) > 0 and wanted.events <@ '{insert,update,delete}') is not true
      then 'its events are not some of insert, update and delete'
    when exists (select from pg_inherits i join pg_class c on c.oid = i.inhparent where c.oid = on_table and c.relkind = 'r')
      then format('%s has inheritance children, whose rows would not fire it', on_table)
    when key_columns is null and exists (select from pg_index i where i.indrelid = on_table and i.indisprimary and not i.indimmediate)
      then format('the primary key of %s is deferrable, so two rows may share it for a moment', on_table)
    when cardinality(wanted.key_columns) = 0 then format('%s has no primary key, so give key_columns', on_table)
    else (
      select format('%s has no column "%s"', on_table, c) from unnest(wanted.key_columns || columns) c
      where not exists (select from pg_attribute a where a.attrelid = on_table and a.attname = c and a.attnum > 0 and not a.attisdropped)
      limit 1)
  end;
  if problem is not null then
    raise exception 'trigger "%" is not valid: %', name, problem using errcode = 'SB001', hint = 'See docs/watching.md.';
  end if;
  execute format(e'select from (select (null::%s).*) r where false and (%s\n)', on_table, coalesce(condition, 'true'));
  perform soda.accept_changes(service, wanted.message_type);

  has_reader := exists (
    select from pg_class c
    where (c.oid = on_table or c.oid in (select p.relid from pg_partition_tree(on_table) p)) and not pg_has_role(c.relowner, owner, 'member'));
  wanted.id := (select a.id from soda.async_trigger a where a.name = name collate "C");
  if exists (
    select from soda.async_triggers v, pg_proc p
    where v.name = name collate "C" and v.table_name = on_table::text and p.oid = to_regproc('soda.async_trigger_' || wanted.id)
      and p.prosrc = (soda.async_trigger_sources(wanted, on_table, has_reader)).poster)
  then
    return;
  end if;
  perform soda.drop_async_trigger(a.name) from soda.async_trigger a where a.name = name collate "C";
  insert into soda.async_trigger as a overriding user value select (wanted).* returning a.id into wanted.id;

  function_name := 'soda.async_trigger_' || wanted.id;
  for part in
    select p.* from soda.async_trigger_sources(wanted, on_table, has_reader) s, lateral (values
      -- The names sort first, so that a change that another trigger makes in answer is posted after it.
      (function_name || '_reader', 'invoker', s.reader, '!soda_async!' || wanted.id),
      (function_name, 'definer', s.poster, '!soda_async_' || wanted.id)
    ) p (routine, rights, source, trigger_name) where p.source is not null
  loop
    execute format('create function %1$s() returns trigger language plpgsql security %5$s set search_path = %2$s '
      'set timezone = ''UTC'' set extra_float_digits = 1 set intervalstyle = iso_8601 set datestyle = iso set bytea_output = hex '
      'as %3$L; revoke all on function %1$s() from public; alter function %1$s() owner to %4$s',
      part.routine, (select string_agg(quote_ident(s), ', ') from unnest(current_schemas(false) || 'pg_temp'::name) s),
      part.source, owner, part.rights);
    -- A new partition gets its copy of the trigger with the rights of whoever creates it.
    execute format('grant execute on function %s() to %s', part.routine, (select c.relowner::regrole from pg_class c where c.oid = on_table));
    execute format('create trigger %I after insert or update or delete on %s for each row execute function %s()',
      part.trigger_name, on_table, part.routine);
  end loop;
  grant select on sequence soda.lastval to public;
  function_name := function_name || '_counter';
  execute format('create function %1$s() returns trigger language plpgsql security definer as %2$L; '
    'revoke all on function %1$s() from public; alter function %1$s() owner to %3$s',
    function_name, soda.counter_source(wanted), owner);
  for member in select on_table union select p.relid from pg_partition_tree(on_table) p loop
    execute format('create trigger %I before insert or update or delete %5$s on %3$s execute function %4$s(); '
      'create trigger %2$I after insert or update or delete on %3$s execute function %4$s()',
      '!soda_async_' || wanted.id || '_begin', '!soda_async_' || wanted.id || '_end', member, function_name,
      -- A foreign table takes no trigger on TRUNCATE before PostgreSQL 16.
      (select 'or truncate' from pg_class c where c.oid = member and c.relkind <> 'f' and 'delete' = any(wanted.events)));
  end loop;
end $$;
