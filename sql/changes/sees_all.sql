-- Whether the caller may read every row and column of a table, and so may know its changed keys. That
-- a table has changed at all, pg_stat_user_tables tells anyone.
create or replace function soda.sees_all(table_id oid)
returns boolean language plpgsql stable as $$
begin
  return (
    select has_table_privilege(r.oid, c.oid, 'select') and has_schema_privilege(r.oid, c.relnamespace, 'usage')
      and (not c.relrowsecurity or r.rolsuper or r.rolbypassrls or pg_has_role(r.oid, c.relowner, 'usage') and not c.relforcerowsecurity)
    from pg_class c, pg_roles r where c.oid = table_id and r.rolname = soda.caller());
end $$;
