create or replace function soda.get_conversation_group(queue text, timeout interval default null)
returns uuid language plpgsql security definer as $$
begin
  return (soda.await_group(queue, 1, null, null, timeout)).group_id;
end $$;
