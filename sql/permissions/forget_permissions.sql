-- A later object of the same name must not inherit them.
create or replace function soda.forget_permissions(verb text, object text)
returns void language plpgsql as $$
#variable_conflict use_variable
declare
  grantee regrole;
begin
  for grantee in delete from soda.permission p where p.verb = verb collate "C" and p.object = object collate "C" returning p.grantee loop
    perform soda.sync_privileges(grantee);
  end loop;
end $$;
