-- Takes a few more of a family's triggers away, and with the last its function.
create or replace function soda.disarm(table_id oid)
returns void language plpgsql as $$
declare
  function_id oid := to_regproc('soda.watch_' || table_id);
  drops text[] := array(
    select format('drop trigger %I on %s', t.tgname, t.tgrelid::regclass) from pg_trigger t join pg_class c on c.oid = t.tgrelid
    where t.tgfoid = function_id and pg_has_role(c.relowner, 'usage') order by t.tgrelid limit 41);
begin
  if cardinality(drops) > 40 then
    execute array_to_string(drops[:40], ';');
  else
    -- This needs no table's owner.
    execute format('drop function soda.watch_%s() cascade', table_id);
    delete from soda.change c where c.table_id = disarm.table_id;
  end if;
end $$;
