-- The owner's default privileges are meant for its own tables, and would open these to everyone they
-- name. What was there before this install keeps its grants, which someone made on purpose.
do $$
declare
  known oid[] := coalesce(nullif(current_setting('soda.known_objects', true), ''), '{}');
  statement text;
begin
  for statement in
    select distinct format('revoke all on %s from %s', o.name, coalesce(nullif(a.grantee, 0)::regrole::text, 'public'))
    from (
      select oid, 'schema soda' as name, nspowner as owner, nspacl as acl from pg_namespace where nspname = 'soda'
      union all
      select oid, oid::regclass::text, relowner, relacl from pg_class where relnamespace = 'soda'::regnamespace
      union all
      select oid, 'function ' || oid::regprocedure, proowner, proacl from pg_proc where pronamespace = 'soda'::regnamespace
    ) o, aclexplode(o.acl) a
    where o.oid <> all(known) and a.grantee <> o.owner
  loop
    execute statement;
  end loop;
end $$;
