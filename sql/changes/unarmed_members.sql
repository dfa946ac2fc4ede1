-- The members of a family that lack a trigger of its function as that now is.
create or replace function soda.unarmed_members(table_id oid)
returns oid[] language plpgsql stable as $$
declare
  function_id oid := to_regproc('soda.watch_' || table_id);
  version bytea := convert_to(md5(obj_description(function_id, 'pg_proc')), 'UTF8');
begin
  return array(
    select m from unnest(soda.table_family(table_id)) m
    where 4 > (
      select count(*) from pg_trigger t
      where t.tgrelid = m and t.tgfoid = function_id and t.tgenabled in ('O', 'A') and substr(t.tgargs, 1, 32) = version));
end $$;
