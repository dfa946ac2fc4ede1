-- A family's members, and the columns that it can be watched by: those whose equal values have equal text.
create or replace function soda.describe_family(family oid[])
returns jsonb language plpgsql stable as $$
declare
  owner oid := (select c.relowner from pg_class c where c.oid = 'soda.broker'::regclass);
  member pg_class;
begin
  for member in select * from pg_class c where c.oid = any(family) loop
    if member.relkind not in ('r', 'p') or member.relpersistence = 't' or member.oid < 16384
      or member.relnamespace = 'soda'::regnamespace
    then
      perform soda.refuse_query(format('%s is %s', member.oid::regclass, case
        when member.relkind = 'm' then 'a materialized view' when member.relkind = 'f' then 'a foreign table'
        when member.relkind = 'S' then 'a sequence' when member.relpersistence = 't' then 'temporary'
        else 'a system table' end), 'Read only ordinary and partitioned tables, and views of them.');
    elsif not has_table_privilege(owner, member.oid, 'trigger') then
      perform soda.refuse_query(format('Soda''s owner may not put a trigger on %s', member.oid::regclass),
        format('As the table''s owner, run: grant trigger on %s to %s.', member.oid::regclass, owner::regrole));
    end if;
  end loop;
  return jsonb_build_object(
    'id', family[1],
    'members', array(
      select jsonb_build_array(n.nspname, c.relname) from pg_class c join pg_namespace n on n.oid = c.relnamespace
      where c.oid = any(family)),
    'columns', (
      select coalesce(jsonb_object_agg(a.attname, case
        when t.typname in ('int2', 'int4', 'int8') then 'integer' when t.typname in ('uuid', 'bool') then t.typname else 'text'
      end), '{}')
      from pg_attribute a join pg_type t on t.oid = a.atttypid
      where a.attrelid = family[1] and a.attnum > 0 and not a.attisdropped
        and (t.typtype = 'e' or t.oid = any('{int2,int4,int8,uuid,bool,text,varchar}'::regtype[]))
        and not exists (select from pg_collation c where c.oid = a.attcollation and not c.collisdeterministic)
        -- With a second root, the right to read the first would not cover all the keys.
        and (cardinality(family) = 1 or exists (select from pg_inherits i where i.inhrelid = family[2]))));
end $$;
