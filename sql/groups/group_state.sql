create or replace function soda.group_state(conversation_group uuid)
returns jsonb language plpgsql stable security definer as $$
declare
  g soda.conversation_group;
begin
  select * into g from soda.conversation_group x where x.id = conversation_group;
  if found and not soda.is_owner() then
    perform soda.authorize_service(g.service_id);
  end if;
  return g.state;
end $$;
