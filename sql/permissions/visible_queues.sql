-- The ids of the queues whose messages the caller may see. Null for the owner, who sees everything.
create or replace function soda.visible_queues()
returns int[] language plpgsql stable security definer as $$
begin
  if soda.is_owner() then
    return null;
  end if;
  return array(
    select q.id from soda.permission p join soda.queue q on q.name = p.object
    where p.verb = 'receive' and pg_has_role(soda.caller(), p.grantee::oid, 'usage'));
end $$;
