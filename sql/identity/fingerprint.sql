-- Changes with a dump and restore, a copy from a template and a copied embedded directory. A standby
-- and a disk image keep it: the marks of their links tell whether they are behind.
create or replace function soda.fingerprint()
returns text language plpgsql stable security definer as $$
begin
  return concat_ws('/', (select c.system_identifier from pg_control_system() c),
    (select d.oid from pg_database d where d.datname = current_database()),
    'soda.broker'::regclass::oid, nullif(current_setting('soda.directory', true), ''));
end $$;
