-- Releases a failed group for an operator, and returns the message that failed.
create or replace function soda.resolve_hold(conversation_group uuid, out message_row tid, out error text)
language plpgsql as $$
declare
  hold soda.group_hold;
begin
  perform soda.lock_group(conversation_group);
  hold := soda.release_group(conversation_group);
  if hold.reason is null or hold.reason = 'running' then
    raise exception 'conversation group % is not parked or waiting to retry', conversation_group
      using errcode = 'SB043', hint = 'See soda.held_groups, or run "soda status", for the groups that are.';
  end if;
  perform soda.authorize_service(hold.service_id);
  select soda.locate(q, conversation_group, hold.message_id), hold.error into message_row, error
  from soda.queue_head q where q.id = hold.queue_id;
end $$;
