-- The key columns of the family that a table is the root of. Null if it is no root, or cannot be watched.
create or replace function soda.watchable_columns(table_id oid)
returns jsonb language plpgsql stable as $$
declare
  family oid[] := soda.table_family(table_id);
begin
  if family[1] <> table_id or not exists (select from pg_class c where c.oid = table_id) then
    return null;
  end if;
  return soda.describe_family(family) -> 'columns';
exception when sqlstate 'SB070' then
  return null;
end $$;
