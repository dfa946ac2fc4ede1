create or replace function soda.group_state(conversation_group uuid)
returns jsonb language plpgsql stable security definer as $$
begin
  return (select g.state from soda.conversation_group g where g.id = conversation_group);
end $$;
