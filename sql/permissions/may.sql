create or replace function soda.may(verb text, object text)
returns boolean language plpgsql stable security definer as $$
#variable_conflict use_variable
begin
  return soda.is_owner() or exists (
    select from soda.permission p
    where p.verb = verb collate "C" and p.object = object collate "C" and pg_has_role(soda.caller(), p.grantee::oid, 'usage'));
end $$;
